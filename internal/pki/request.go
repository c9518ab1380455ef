package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ReadSigningRequest returns a certificate signing request, once its signature proves that the sender has the
// private key. Only its public key is used, so it cannot ask for a name or for the rights of a CA.
func ReadSigningRequest(text string) (*x509.CertificateRequest, error) {
	request, err := readSigningRequest(text)
	if err != nil {
		return nil, describe("the signing request", err)
	}
	return request, nil
}

func readSigningRequest(text string) (*x509.CertificateRequest, error) {
	blocks, err := readBlocks(text)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(blocks, isKey):
		return nil, errors.New("holds a private key, which would be shown in plans and kept in state. " +
			"Pass the request alone")
	case len(blocks) > 1:
		return nil, fmt.Errorf("holds %d PEM blocks. Pass one CERTIFICATE REQUEST", len(blocks))
	case !strings.HasSuffix(blocks[0].Type, "CERTIFICATE REQUEST"):
		return nil, fmt.Errorf("holds a block of type %s and no CERTIFICATE REQUEST. Make one with `openssl req -new`",
			blocks[0].Type)
	}
	request, err := x509.ParseCertificateRequest(blocks[0].Bytes)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	if !usableInTLS(request.PublicKey) {
		return nil, fmt.Errorf("has a key that is too weak, or that etcd cannot use. "+
			"Use ECDSA P-256, P-384 or P-521, Ed25519, or RSA of %d to %d bits",
			minRSABits, maxRSABits)
	}
	if err := request.CheckSignature(); err != nil {
		return nil, fmt.Errorf("is not signed by its own key (%w). Make it again with `openssl req -new`", err)
	}
	return request, nil
}

// maxRSABits is the most that Go's TLS, and so etcd, accepts of a client.
const maxRSABits = 8192

func usableInTLS(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() >= minRSABits && key.N.BitLen() <= maxRSABits
	case *ecdsa.PublicKey:
		return key.Curve != elliptic.P224()
	case ed25519.PublicKey:
		return true
	default:
		return false
	}
}

// withThrownAwayKey gives a request that asks for the same names, with a key that nobody has.
func withThrownAwayKey(request *x509.CertificateRequest) (*x509.CertificateRequest, error) {
	key, err := generateKey()
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificateRequest(rand.Reader,
		&x509.CertificateRequest{RawSubject: request.RawSubject, ExtraExtensions: request.Extensions}, key)
	if err != nil {
		return nil, fmt.Errorf("copying the signing request: %w", err)
	}
	return x509.ParseCertificateRequest(der)
}
