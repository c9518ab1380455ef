package remote

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

const contactTimeout = 10 * time.Second

// Diagnose implements engine.Adoption.
func (s *Session) Diagnose(ctx context.Context, at cluster.Endpoint) cluster.Contact {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	conn, err := s.Dial(ctx, at)
	if err != nil {
		return cluster.Contact{Address: at.Address, Barrier: cluster.NoAnswer, Problem: err.Error()}
	}
	if askVersion(ctx, conn) == nil {
		return cluster.Contact{Address: at.Address, Barrier: cluster.Plaintext}
	}
	return contact(ctx, at.Address, s.TLS(at), func() (net.Conn, error) { return s.Dial(ctx, at) })
}

// Knock implements engine.Adoption.
func (s *Session) Knock(ctx context.Context, at cluster.Endpoint, commonName string, names []string) cluster.Contact {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	config, err := s.visitorTLS(ctx, cmp.Or(commonName, pki.PeerCommonName), names)
	if err != nil {
		return cluster.Contact{
			Address: at.Address, From: at.Via.Address, Barrier: cluster.TurnedAway, Problem: err.Error(),
		}
	}
	direct := false
	outcome := contact(ctx, at.Address, config, func() (net.Conn, error) {
		m, err := s.config.Machines.Connect(ctx, at.Via)
		if err != nil {
			return nil, err
		}
		conn, err := m.Dial(ctx, at.Address)
		if direct = errors.Is(err, machine.ErrForwardingDisabled); direct {
			return machine.Local().Dial(ctx, at.Address)
		}
		return conn, err
	})
	outcome.From, outcome.Direct = at.Via.Address, direct
	return outcome
}

// visitorTLS shows and trusts what a member of ours would on its peer port.
func (s *Session) visitorTLS(ctx context.Context, commonName string, names []string) (*tls.Config, error) {
	if s.authority == nil {
		return nil, errNoCAKey
	}
	visitor, err := s.authority.IssueVisitor(ctx, commonName, s.allowedForPeers(names))
	if err != nil {
		return nil, err
	}
	public, roots := s.authority.Public(), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(cmp.Or(public.PeerSigner.PEM, public.TrustedPEM())))
	pair := keyPair([]byte(visitor.CertPEM + visitor.KeyPEM))
	return &tls.Config{
		RootCAs: roots, MinVersion: tls.VersionTLS12,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair, nil },
	}, nil
}

// contact makes a request, since a member may turn a certificate away only after the handshake.
func contact(ctx context.Context, address string, config *tls.Config, dial func() (net.Conn, error)) cluster.Contact {
	outcome, verified := cluster.Contact{Address: address}, false
	config.ServerName, _, _ = net.SplitHostPort(address)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		outcome.CommonName, verified = state.PeerCertificates[0].Subject.CommonName, true
		return nil
	}
	conn, err := dial()
	if err == nil {
		err = askVersion(ctx, tls.Client(conn, config))
	}
	if err == nil {
		return outcome
	}
	outcome.Barrier, outcome.Problem = cluster.NoAnswer, err.Error()
	rejected, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch _, unknown := errors.AsType[x509.UnknownAuthorityError](err); {
	case unverified && unknown:
		outcome.Barrier, outcome.Problem = cluster.UnknownCA,
			fmt.Sprintf("shows a certificate from %q", rejected.UnverifiedCertificates[0].Issuer)
	case unverified:
		outcome.Barrier, outcome.Problem = cluster.BadCertificate, rejected.Err.Error()
	case verified && ctx.Err() == nil:
		outcome.Barrier = cluster.TurnedAway
	}
	return outcome
}

// askVersion makes the one request that both of etcd's ports answer, and closes the connection.
func askVersion(ctx context.Context, conn net.Conn) error {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)() // a connection through SSH has no deadlines
	if _, err := fmt.Fprint(conn, "GET /version HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.New("it answers " + response.Status)
	}
	return nil
}
