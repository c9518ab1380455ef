// Package pkitest makes certificates for tests that Go's x509 package will not.
package pkitest

import (
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"testing"
)

// AsVersion1 restates a certificate as old releases of OpenSSL wrote it by default: with no version and no extensions.
// The issuer's key must be ECDSA P-256.
func AsVersion1(t testing.TB, cert *x509.Certificate, issuerKey crypto.Signer) *x509.Certificate {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var signed struct {
		Fields    []asn1.RawValue
		Algorithm asn1.RawValue
		Signature asn1.BitString
	}
	_, err := asn1.Unmarshal(cert.Raw, &signed)
	must(err)
	signed.Fields = signed.Fields[1 : len(signed.Fields)-1] // the version is first, and the extensions are last
	body, err := asn1.Marshal(signed.Fields)
	must(err)
	digest := sha256.Sum256(body)
	signature, err := issuerKey.Sign(rand.Reader, digest[:], crypto.SHA256)
	must(err)
	signed.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	der, err := asn1.Marshal(signed)
	must(err)
	restated, err := x509.ParseCertificate(der)
	must(err)
	if restated.Version != 1 {
		t.Fatalf("made a certificate of version %d", restated.Version)
	}
	return restated
}
