package pki

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Errors in this file are predicates: describe supplies the subject. None quotes its input.
var (
	errEncryptedKey = errors.New("is encrypted. Decrypt it first, for example with `openssl pkey` or `ssh-keygen -p`")
	errUnusableKey  = errors.New("is not an RSA, ECDSA or Ed25519 private key in PKCS#1, SEC 1, PKCS#8 or OpenSSH form")
	errDamagedPEM   = errors.New("holds a PEM block that is cut short or damaged. " +
		"Copy it again, from its BEGIN line to its END line")
	errNoPEM = errors.New("holds no PEM block. Pass the text itself: read a path with file(), " +
		"and unwrap base64 with base64decode()")
)

func describe(subject string, predicate error) error {
	return fmt.Errorf("%s %w", subject, predicate)
}

var (
	blockPattern   = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END ([A-Z0-9 ]+)-----`)
	markerPattern  = regexp.MustCompile(`--(BEGIN|END) `)
	pasteArtifacts = strings.NewReplacer(`\r`, "", `\n`, "", "\ufeff", "", "\u200b", "", "\u00a0", " ")
)

// maxPEMSize holds hundreds of certificates.
const maxPEMSize = 1 << 20

// readBlocks is used instead of pem.Decode, which silently skips a block that is
// indented or damaged.
func readBlocks(text string) ([]pem.Block, error) {
	if len(text) > maxPEMSize {
		return nil, fmt.Errorf("is larger than %d bytes. Check that it is the right file", maxPEMSize)
	}
	text = pasteArtifacts.Replace(text)
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("is empty")
	}
	matches := blockPattern.FindAllStringSubmatch(text, -1)
	if len(markerPattern.FindAllString(text, -1)) != 2*len(matches) {
		return nil, errDamagedPEM
	}
	if len(matches) == 0 {
		return nil, errNoPEM
	}
	blocks := make([]pem.Block, len(matches))
	for i, match := range matches {
		begin, body, end := match[1], match[2], match[3]
		if strings.Contains(body, "Proc-Type:") {
			blocks[i] = pem.Block{Type: "ENCRYPTED PRIVATE KEY"}
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if err != nil || begin != end {
			return nil, errDamagedPEM
		}
		blocks[i] = pem.Block{Type: begin, Bytes: der}
	}
	return blocks, nil
}

func isKey(block pem.Block) bool         { return strings.HasSuffix(block.Type, "PRIVATE KEY") }
func isCertificate(block pem.Block) bool { return block.Type == "CERTIFICATE" }

// readCertificates returns at least one certificate, in the order given and without repeats.
func readCertificates(text string) (certs []*x509.Certificate, hasKey bool, err error) {
	blocks, err := readBlocks(text)
	if err != nil {
		return nil, false, err
	}
	for _, block := range blocks {
		if !isCertificate(block) {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, false, fmt.Errorf("holds a certificate that cannot be read: %w", err)
		}
		if !slices.ContainsFunc(certs, cert.Equal) {
			certs = append(certs, cert)
		}
	}
	hasKey = slices.ContainsFunc(blocks, isKey)
	switch {
	case len(certs) > 0:
		return certs, hasKey, nil
	case hasKey:
		return nil, false, errors.New("holds a private key and no certificate. Are the certificate and the key swapped?")
	default:
		return nil, false, fmt.Errorf("holds a block of type %s and no CERTIFICATE", blocks[0].Type)
	}
}

func readKey(text string) (crypto.Signer, error) {
	blocks, err := readBlocks(text)
	if err != nil {
		return nil, err
	}
	keys := slices.DeleteFunc(slices.Clone(blocks), func(block pem.Block) bool { return !isKey(block) })
	switch {
	case len(keys) == 1:
		return parseKey(keys[0])
	case len(keys) > 1:
		return nil, fmt.Errorf("holds %d private keys. Keep only the one that belongs to the certificate", len(keys))
	case slices.ContainsFunc(blocks, isCertificate):
		return nil, errors.New("holds a certificate and no private key. Are the certificate and the key swapped?")
	default:
		return nil, fmt.Errorf("holds a block of type %s and no PRIVATE KEY", blocks[0].Type)
	}
}

func parseKey(block pem.Block) (crypto.Signer, error) {
	if block.Type == "ENCRYPTED PRIVATE KEY" {
		return nil, errEncryptedKey
	}
	key, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(&block))
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		return nil, errEncryptedKey
	}
	if err != nil {
		return nil, errUnusableKey
	}
	switch key := key.(type) {
	case *ed25519.PrivateKey:
		// The x509 package knows this key only by value.
		return *key, nil
	case crypto.Signer:
		return key, nil
	default:
		return nil, errUnusableKey
	}
}

func encodeCertificates(certs ...*x509.Certificate) string {
	var text []byte
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return string(text)
}

func encodeKey(key crypto.Signer) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", fmt.Errorf("encoding a private key: %w", err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), nil
}
