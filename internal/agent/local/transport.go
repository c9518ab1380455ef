package local

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// transport dials directly, as the user root.
type transport struct {
	config *tls.Config
	dir    string
}

func loadTransport(memberDir string) (transport, error) {
	dir, admin := filepath.Join(memberDir, record.TLSFolder), filepath.Join(memberDir, record.AdminFile)
	pair, err := tls.LoadX509KeyPair(admin, admin)
	if err != nil {
		return transport{}, fmt.Errorf("reading %s: %w. An apply issues a new one", admin, err)
	}
	if expiry := pair.Leaf.NotAfter; time.Now().After(expiry) {
		return transport{}, fmt.Errorf("the member's certificates expired at %s. An apply renews them",
			expiry.Format(time.RFC3339))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return transport{}, err
	}
	roots := x509.NewCertPool()
	for _, entry := range entries {
		if trust, _ := filepath.Match("trust-*.pem", entry.Name()); trust ||
			entry.Name() == filepath.Base(record.IssuersFile) {
			bundle, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // a restart may just have replaced it
			roots.AppendCertsFromPEM(bundle)
		}
	}
	config := &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return transport{config: config, dir: memberDir}, nil
}

// Logins implements etcdapi.PasswordSource.
func (t transport) Logins(cluster.Endpoint) []cluster.Login {
	if login, err := record.Login.Read(t.dir); err == nil {
		return []cluster.Login{login}
	}
	return nil
}

func (transport) Dial(ctx context.Context, at cluster.Endpoint) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", at.FromItsMachine())
}

func (t transport) TLS(cluster.Endpoint) *tls.Config { return t.config.Clone() }
