package pki

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// extras are the CAs that a cluster has besides its line of signers. They come with clusters that another tool set up.
type extras struct {
	// peer signs the certificates of the peer port. It is nil when the signer does.
	peer *issuer
	// clientCAs are trusted on the client port alone, and sign nothing here.
	clientCAs []*x509.Certificate
}

// ClientCAs are CAs whose keys are elsewhere.
type ClientCAs struct{ certs []*x509.Certificate }

// ParseClientCAs reads a bundle of CA certificates.
func ParseClientCAs(pem string) (ClientCAs, error) {
	certs, hasKey, err := readCertificates(pem)
	if err == nil && hasKey {
		err = errors.New("also holds a private key, which would be shown in plans. Pass the certificates alone")
	}
	if err != nil {
		return ClientCAs{}, describe("the bundle", err)
	}
	for _, cert := range certs {
		if err := checkIsCA(cert); err != nil {
			return ClientCAs{}, fmt.Errorf("%q %w", cert.Subject, err)
		}
	}
	slices.SortFunc(certs, func(a, b *x509.Certificate) int { return bytes.Compare(a.Raw, b.Raw) })
	return ClientCAs{certs}, nil
}

func (e extras) arrange(spec Spec, now time.Time) (extras, error) {
	next := extras{clientCAs: spec.ClientCAs.certs}
	if spec.Peer == nil {
		return next, nil
	}
	if spec.Own != nil && sameCA(spec.Own.issuer.cert, spec.Peer.issuer.cert) {
		return next, errors.New("the peer CA is the same as the CA. " +
			"Leave peer_ca_cert_pem out: one CA then serves both ports")
	}
	next.peer = &spec.Peer.issuer
	if e.peer != nil && sameLineage(*e.peer, *next.peer) {
		return next, nil // an expired CA that stays as it is must not block plans
	}
	return next, checkCurrent(*next.peer, now)
}

func (e extras) equal(other extras) bool {
	bothHaveOne := e.peer != nil && other.peer != nil
	samePeer := e.peer == other.peer || bothHaveOne && sameLineage(*e.peer, *other.peer)
	return samePeer && slices.EqualFunc(e.clientCAs, other.clientCAs, (*x509.Certificate).Equal)
}

// forPeers is the authority that issues the certificates of the peer port.
func (a *Authority) forPeers() *Authority {
	if a.peer == nil {
		return a
	}
	intermediates := slices.DeleteFunc(a.peer.lineage(), func(cert *x509.Certificate) bool {
		return bytes.Equal(cert.RawSubject, cert.RawIssuer)
	})
	return &Authority{id: a.id, issuers: []issuer{*a.peer}, chain: intermediates}
}

// Untrusted names the unexpired CAs of a bundle whose clients the members would refuse.
func (a *Authority) Untrusted(bundle []byte, now time.Time) ([]string, error) {
	certs, _, err := readCertificates(string(bundle))
	if err != nil {
		return nil, describe("the CA bundle", err)
	}
	trusted := slices.Clone(a.clientCAs)
	for _, issuer := range a.issuers {
		trusted = append(trusted, issuer.cert)
	}
	var subjects []string
	for _, cert := range certs {
		if now.Before(cert.NotAfter) && !slices.ContainsFunc(trusted,
			func(ours *x509.Certificate) bool { return sameCA(ours, cert) }) {
			subjects = append(subjects, cert.Subject.String())
		}
	}
	return subjects, nil
}

// IssueVisitor issues a short-lived certificate with which to try another member's peer port. It may have no names.
func (a *Authority) IssueVisitor(ctx context.Context, commonName string, names []string) (Client, error) {
	const validity = 10 * time.Minute
	template := clientTemplate(commonName, nil)
	if len(names) > 0 {
		var err error
		if template, err = memberTemplate(commonName, names); err != nil {
			return Client{}, err
		}
	}
	return a.forPeers().issue(ctx, template, nil, term{validity: validity, mayBeShorter: true})
}
