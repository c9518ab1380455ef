package pki

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"strings"
	"testing"
	"time"
)

var testNow = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that says %q", err, text)
	}
}

// testCA stands for a CA made by other software.
type testCA struct {
	cert *x509.Certificate
	key  crypto.Signer
}

// newTestCA makes a root if parent is nil, and a key if key is nil.
func newTestCA(name string, parent *testCA, key crypto.Signer, edits ...func(*x509.Certificate)) *testCA {
	if key == nil {
		key = must(generateKey())
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: testNow.Add(-day), NotAfter: testNow.Add(100 * day),
		KeyUsage: x509.KeyUsageCertSign, BasicConstraintsValid: true, IsCA: true,
	}
	for _, edit := range edits {
		edit(template)
	}
	if parent == nil {
		parent = &testCA{template, key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key))
	return &testCA{must(x509.ParseCertificate(der)), key}
}

func pathLength(n int) func(*x509.Certificate) {
	return func(c *x509.Certificate) { c.MaxPathLen, c.MaxPathLenZero = n, n == 0 }
}

func (c *testCA) certPEM() string { return encodeCertificates(c.cert) }
func (c *testCA) keyPEM() string  { return must(encodeKey(c.key)) }

func (c *testCA) own(parents ...*testCA) *OwnCA {
	text := c.certPEM()
	for _, parent := range parents {
		text += parent.certPEM()
	}
	return must(must(ParseOwnCA(text)).WithKey(c.keyPEM()))
}

// update applies spec by way of the stored form, and holds Update to the forecast.
func update(t *testing.T, before *Authority, spec Spec) (*Authority, Change) {
	t.Helper()
	material := must(before.Seal(Keys{}))
	change := must(PlanChange(material, spec, testNow))
	after := must(Open(must(must(must(Open(material, Keys{})).Update(context.Background(), spec, testNow)).Seal(Keys{})), Keys{}))
	was, is := before.Public(), after.Public()
	if changed := was.Signer != is.Signer || was.ClientBundle != is.ClientBundle; changed != change.Certificates {
		t.Errorf("forecast a change of certificates: %t, saw one: %t", change.Certificates, changed)
	}
	if was.ID != is.ID {
		t.Errorf("the ID changed from %s to %s", was.ID, is.ID)
	}
	return after, change
}

// party is one end of a connection.
type party struct{ file, trust string }

func memberFiles(a *Authority) MemberFiles {
	names := []string{"etcd.example.com", "127.0.0.1"}
	return must(a.IssueMember(context.Background(), MemberRequest{ServerNames: names, PeerNames: names, Validity: day, Now: testNow}))
}

func memberOf(a *Authority) party {
	return party{string(memberFiles(a).Server), a.Public().TrustedPEM()}
}

func clientOf(a *Authority) party {
	client := must(a.IssueClient(context.Background(), ClientRequest{CommonName: "app", Validity: day, Now: testNow}))
	return party{client.CertPEM + client.KeyPEM, a.Public().ClientBundle}
}

func (p party) trusting(bundle string) party { return party{p.file, bundle} }

func (p party) tlsConfig() *tls.Config {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(p.trust))
	pair := must(tls.X509KeyPair([]byte(p.file), []byte(p.file)))
	return &tls.Config{
		Certificates: []tls.Certificate{pair},
		// Offer the certificate even to a server that does not list its issuer.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil },
		RootCAs:              pool,
		ClientCAs:            pool,
		ClientAuth:           tls.RequireAndVerifyClientCert,
		ServerName:           "etcd.example.com",
		Time:                 func() time.Time { return testNow },
	}
}

// handshake runs mutual TLS over loopback and returns what either end objected to.
func handshake(server, client party) error {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	clientEnd := must(net.Dial("tcp", listener.Addr().String()))
	serverEnd := must(listener.Accept())
	served := make(chan error)
	go func() { served <- tls.Server(serverEnd, server.tlsConfig()).Handshake() }()
	dialed := tls.Client(clientEnd, client.tlsConfig()).Handshake()
	return errors.Join(dialed, <-served, serverEnd.Close(), clientEnd.Close(), listener.Close())
}

// wantAllConnect checks every member against every client and every member, as they meet in a roll.
func wantAllConnect(t *testing.T, stages ...*Authority) {
	t.Helper()
	for i, server := range stages {
		for j, other := range stages {
			if err := handshake(memberOf(server), clientOf(other)); err != nil {
				t.Errorf("member of stage %d, client of stage %d: %v", i, j, err)
			}
			if err := handshake(memberOf(server), party{string(memberFiles(other).Peer), other.Public().TrustedPEM()}); err != nil {
				t.Errorf("member of stage %d, peer of stage %d: %v", i, j, err)
			}
		}
	}
}
