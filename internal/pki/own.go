package pki

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

const minRSABits = 2048

// OwnCA is a CA or intermediate that the user brought, or that a signer has.
type OwnCA struct{ issuer issuer }

// ParseOwnCA reads a CA certificate and, in any order, its parents. The result
// can be planned with; to sign, it needs WithKey.
func ParseOwnCA(certPEM string) (*OwnCA, error) {
	lineage, err := readLineage(certPEM)
	if err != nil {
		return nil, describe("the CA certificate", err)
	}
	return &OwnCA{issuer{cert: lineage[0], parents: lineage[1:]}}, nil
}

// WithKey returns the CA together with its private key.
func (o *OwnCA) WithKey(keyPEM string) (*OwnCA, error) {
	key, err := readKey(keyPEM)
	if err != nil {
		return nil, describe("the CA key", err)
	}
	if !keyMatches(key, o.issuer.cert) {
		for _, parent := range o.issuer.parents {
			if keyMatches(key, parent) {
				return nil, fmt.Errorf("the CA key does not match %q, but its parent %q. "+
					"Pass the intermediate's key, or leave its certificate out",
					o.issuer.cert.Subject, parent.Subject)
			}
		}
		return nil, fmt.Errorf("the CA key does not match the certificate %q. Pass the key that it was issued for",
			o.issuer.cert.Subject)
	}
	keyed := *o
	keyed.issuer.key = key
	return &keyed, nil
}

func readLineage(text string) ([]*x509.Certificate, error) {
	certs, hasKey, err := readCertificates(text)
	if err != nil {
		return nil, err
	}
	if hasKey {
		return nil, errors.New("also holds a private key, which would be shown in plans. " +
			"Pass the certificates alone, and the key in its own argument")
	}
	lineage, ok := orderLineage(certs)
	if !ok {
		return nil, fmt.Errorf("holds %d certificates that do not form one chain. "+
			"Pass one CA, with its parents if it is an intermediate", len(certs))
	}
	for _, cert := range lineage {
		if err := checkCanSign(cert); err != nil {
			return nil, fmt.Errorf("%q %w", cert.Subject, err)
		}
	}
	// Members trust the CA itself, so they never read its parents.
	if unknown := lineage[0].UnhandledCriticalExtensions; len(unknown) > 0 {
		return nil, fmt.Errorf("%q has the critical extension %s in a form that etcd cannot check, "+
			"such as a name constraint on directory names, so etcd would refuse all that it signs. "+
			"Have it reissued without that", lineage[0].Subject, unknown[0])
	}
	return lineage, nil
}

// orderLineage arranges certs so that each is signed by the next.
func orderLineage(certs []*x509.Certificate) ([]*x509.Certificate, bool) {
	for _, bottom := range certs {
		if lineage := lineageAbove(bottom, certs); len(lineage) == len(certs) {
			return lineage, true
		}
	}
	return nil, false
}

// lineageAbove follows signatures upwards from a certificate, which comes first.
func lineageAbove(bottom *x509.Certificate, certs []*x509.Certificate) []*x509.Certificate {
	lineage := []*x509.Certificate{bottom}
	for {
		next := slices.IndexFunc(certs, func(parent *x509.Certificate) bool {
			return !slices.ContainsFunc(lineage, parent.Equal) && signedBy(lineage[len(lineage)-1], parent)
		})
		if next < 0 {
			return lineage
		}
		lineage = append(lineage, certs[next])
	}
}

// restateCommand makes a version 3 root with the same key and subject, which verifies all that the old one signed.
const restateCommand = `printf 'basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign,cRLSign\n' ` +
	`> ca.ext && openssl x509 -in ca.pem -signkey ca.key -preserve_dates -extfile ca.ext -out ca-v3.pem`

// checkIsCA allows for X.509 version 1, which has no extensions and so cannot say whether it is a CA.
// Go and OpenSSL both take such a certificate for one if it is a root. Below a root, it is as likely a client's.
func checkIsCA(cert *x509.Certificate) error {
	switch {
	case cert.IsCA:
		return nil
	case cert.Version >= 3:
		return errors.New("is not a CA: its basic constraints lack CA:TRUE. " +
			"Pass the certificate of a CA or an intermediate")
	case !bytes.Equal(cert.RawSubject, cert.RawIssuer):
		return fmt.Errorf("is an X.509 version %d certificate that another CA signed, "+
			"and clients accept that version as a CA only if it is a root. "+
			"If it is a CA, restate it as a root with the same key and subject:\n\n  %s\n\n"+
			"Then pass ca-v3.pem without its former parents", cert.Version, restateCommand)
	}
	return nil
}

func checkCanSign(cert *x509.Certificate) error {
	if err := checkIsCA(cert); err != nil {
		return err
	}
	if cert.KeyUsage != 0 && cert.KeyUsage&x509.KeyUsageCertSign == 0 {
		return errors.New("may not sign certificates: its key usage lacks keyCertSign. Have it reissued with that usage")
	}
	if !allowsUsage(cert, x509.ExtKeyUsageServerAuth) || !allowsUsage(cert, x509.ExtKeyUsageClientAuth) {
		return errors.New("has an extended key usage without both serverAuth and clientAuth, which members need. " +
			"Have it reissued with both")
	}
	if key, ok := cert.PublicKey.(*rsa.PublicKey); ok && key.N.BitLen() < minRSABits {
		return fmt.Errorf("has a %d-bit RSA key. Use a CA with at least %d bits", key.N.BitLen(), minRSABits)
	}
	return nil
}

func allowsUsage(cert *x509.Certificate, usage x509.ExtKeyUsage) bool {
	unrestricted := len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) == 0
	return unrestricted || slices.Contains(cert.ExtKeyUsage, usage) ||
		slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageAny)
}

func checkCurrent(candidate issuer, now time.Time) error {
	for _, cert := range candidate.lineage() {
		if !now.Before(cert.NotAfter) {
			return fmt.Errorf("the CA certificate %q expired at %s. Use a CA that is still valid", cert.Subject,
				formatTime(cert.NotAfter))
		}
		if now.Before(cert.NotBefore) {
			return fmt.Errorf("the CA certificate %q is not valid until %s. Wait until then, or check this machine's clock",
				cert.Subject, formatTime(cert.NotBefore))
		}
	}
	return nil
}
