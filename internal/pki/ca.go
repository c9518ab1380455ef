package pki

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"time"
)

const (
	caYears = 10
	// backdating allows for hosts whose clocks are behind.
	backdating = time.Hour
)

func generateKey() (*ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating a private key: %w", err)
	}
	return key, nil
}

func generateCA(authorityID string, generation int64, now time.Time) (issuer, error) {
	key, err := generateKey()
	if err != nil {
		return issuer{}, err
	}
	template := caTemplate(generation, now)
	template.Subject.OrganizationalUnit = []string{authorityID}
	cert, err := issuer{cert: template, key: key}.signHere(Order{Template: template, SubjectKey: key.Public()})
	return issuer{cert: cert, key: key, generation: generation}, err
}

// generatedName has the generation and a random part.
// A generation can recur after a revert, and some clients choose issuers by subject alone.
const generatedName = "etcd CA %d %s"

func caTemplate(generation int64, now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprintf(generatedName, generation, rand.Text()[:8])},
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.AddDate(caYears, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
}

// sign completes the order's template, ending it no later than the issuer.
func (i issuer) sign(ctx context.Context, order Order) (*x509.Certificate, error) {
	if order.Template.NotAfter.After(i.cert.NotAfter) {
		order.Template.NotAfter = i.cert.NotAfter
	}
	// The x509 package leaves this out when the two subjects are equal, as for a CA with a new key.
	order.Template.AuthorityKeyId, order.Issuer = i.cert.SubjectKeyId, i.cert
	if i.kept == nil {
		return i.signHere(order)
	}
	certs, err := i.kept.sign(ctx, order)
	if err != nil {
		return nil, err
	}
	return certs[0], nil
}

func (i issuer) signHere(order Order) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, order.Template, i.cert, order.SubjectKey, i.key)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate with %q: %w", i.cert.Subject, err)
	}
	return x509.ParseCertificate(der)
}

// planLinks picks the older issuers that leaves can be chained to, and warns of the rest.
// Each vouches for the one before it, in a single line, because OpenSSL does not
// backtrack among several cross-certificates for one subject.
func planLinks(issuers []issuer, now time.Time) (links []int, warnings []string) {
	for i := 1; i < len(issuers); i++ {
		old := issuers[i]
		var obstacle string
		switch {
		case !now.Before(old.cert.NotAfter):
			obstacle = "it has expired"
		case old.hasOwnRules():
			obstacle = "its signer signs no other CA"
		case !old.allowsCAsBelow(len(links) + 1):
			obstacle = "a path length constraint forbids it"
		default:
			links = append(links, i)
			continue
		}
		warnings = append(warnings, fmt.Sprintf(
			"%q cannot cross-sign its successor, because %s. "+
				"A client that trusts only that CA will refuse the new certificates: "+
				"give clients the new ca_pem.", old.cert.Subject, obstacle))
	}
	return links, warnings
}

func (i issuer) allowsCAsBelow(count int) bool {
	for depth, cert := range i.lineage() {
		limited := cert.MaxPathLen > 0 || cert.MaxPathLenZero
		if limited && cert.MaxPathLen < count+depth {
			return false
		}
	}
	return true
}

// buildChain works out what follows every leaf: the cross-certificates, then any
// intermediates, for clients that know only a root above them.
func (a *Authority) buildChain(ctx context.Context, now time.Time) error {
	links, _ := planLinks(a.issuers, now)
	a.chain = nil
	subject := a.signer()
	lineages := subject.lineage()
	for _, link := range links {
		voucher := &a.issuers[link]
		cross, err := voucher.sign(ctx, Order{Template: crossTemplate(subject.cert), SubjectKey: subject.cert.PublicKey})
		if err != nil {
			return fmt.Errorf("the earlier CA %q has to cross-sign its successor, but %w", voucher.cert.Subject, err)
		}
		voucher.vouched.standing = append(slices.Clip(voucher.vouched.standing), formatSerial(cross.SerialNumber))
		a.chain = append(a.chain, cross)
		lineages = append(lineages, voucher.lineage()...)
		subject = *voucher
	}
	for _, cert := range lineages {
		if !bytes.Equal(cert.RawSubject, cert.RawIssuer) && !slices.ContainsFunc(a.chain, cert.Equal) {
			a.chain = append(a.chain, cert)
		}
	}
	return nil
}

// crossTemplate restates a CA's certificate, constraints included, for another CA to sign.
func crossTemplate(ca *x509.Certificate) *x509.Certificate {
	template := &x509.Certificate{
		RawSubject:            ca.RawSubject,
		SubjectKeyId:          ca.SubjectKeyId,
		NotBefore:             ca.NotBefore,
		NotAfter:              ca.NotAfter,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLen:            ca.MaxPathLen,
		MaxPathLenZero:        ca.MaxPathLenZero,
	}
	nameConstraints := []int{2, 5, 29, 30}
	for _, extension := range ca.Extensions {
		if extension.Id.Equal(nameConstraints) {
			template.ExtraExtensions = append(template.ExtraExtensions, extension)
		}
	}
	return template
}
