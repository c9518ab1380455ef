package pki

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

// ReadRoots reads the CAs by which a client verifies a cluster.
func ReadRoots(caPEM string) (*x509.CertPool, error) {
	certs, _, err := readCertificates(caPEM)
	if err != nil {
		return nil, describe("the CA certificate", err)
	}
	roots := x509.NewCertPool()
	for _, cert := range certs {
		roots.AddCert(cert)
	}
	return roots, nil
}

// ReadLogin reads a client's certificate, with its chain in any order, and its key.
func ReadLogin(certPEM, keyPEM string, now time.Time) (tls.Certificate, error) {
	certs, _, err := readCertificates(certPEM)
	if err != nil {
		return tls.Certificate{}, describe("the client certificate", err)
	}
	key, err := readKey(keyPEM)
	if err != nil {
		return tls.Certificate{}, describe("the client key", err)
	}
	i := slices.IndexFunc(certs, func(cert *x509.Certificate) bool { return keyMatches(key, cert) })
	if i < 0 {
		return tls.Certificate{}, fmt.Errorf("the client key does not match the certificate %q. "+
			"Pass the key that it was issued for", certs[0].Subject)
	}
	login := tls.Certificate{Leaf: certs[i], PrivateKey: key, Certificate: [][]byte{certs[i].Raw}}
	if now.After(login.Leaf.NotAfter) {
		return tls.Certificate{}, fmt.Errorf("the client certificate %q expired at %s", login.Leaf.Subject,
			formatTime(login.Leaf.NotAfter))
	}
	for _, parent := range slices.Delete(certs, i, i+1) {
		login.Certificate = append(login.Certificate, parent.Raw)
	}
	return login, nil
}
