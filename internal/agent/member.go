package agent

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/s3store"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const requestTimeout = 10 * time.Second

// member is the member on this host, as its folder describes it now.
type member struct {
	dir      string
	marker   cluster.Marker
	config   cluster.ProcessConfig
	at       cluster.Endpoint
	etcd     *etcdapi.Client
	schedule cluster.Backup
	store    snapshot.Store
	// savedRevision is zero until this run has stored a snapshot.
	savedRevision int64
}

// openMember is findMember for backups.
func openMember(dir string, schedule cluster.Backup) (*member, error) {
	m, err := findMember(dir)
	if err != nil {
		return m, err
	}
	return m, m.openStore(schedule)
}

func (m *member) openStore(schedule cluster.Backup) error {
	if m.schedule = schedule; schedule.Every < time.Second {
		return errors.New("the schedule has no period. An apply sets the agent up again")
	}
	if !cloud.InBucket(schedule.Destination) {
		m.store = snapshot.Folder(schedule.FolderOn(cluster.Host{DataDir: m.dir}))
		return nil
	}
	location, err := snapshot.ParseLocation(schedule.Destination)
	if err != nil {
		return err
	}
	m.store = s3store.Config{Endpoint: schedule.Endpoint, PathStyle: schedule.PathStyle, Region: schedule.Region,
		KMSKeyID: schedule.EncryptionKey}.Open(location)
	return LoadEnvironment(EnvironmentFile)
}

// findMember fills in as much as it can, also when it fails. It connects to nothing yet.
func findMember(dir string) (*member, error) {
	marker, err := record.Marker.Read(dir)
	m := &member{dir: dir, marker: marker}
	if err != nil {
		return m, fmt.Errorf("reading the member's marker: %w", err)
	}
	started, err := record.AnyProcess.Read(dir)
	if err != nil {
		return m, fmt.Errorf("reading the member's address: %w", err)
	}
	m.config, m.at = started.Config, started.Config.EndpointVia(cluster.Host{})
	transport, err := loadTransport(dir)
	if err != nil {
		return m, err
	}
	m.etcd = etcdapi.New(transport)
	for _, entry := range marker.Roster.Entries {
		if entry.Voter && entry.MemberID != marker.MemberID {
			m.etcd.Introduce(cluster.Endpoint{Address: entry.Host.ClientAddress()})
		}
	}
	return m, nil
}

func (m *member) probe(ctx context.Context) (cluster.Probe, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	probe, err := m.etcd.Probe(ctx, m.at)
	switch {
	case err != nil:
		return probe, fmt.Errorf("the member does not answer at %s: %w", m.at.Address, err)
	case m.marker.ClusterID != 0 && probe.ClusterID != m.marker.ClusterID:
		return probe, fmt.Errorf("the etcd at %s belongs to cluster %s, not %s", m.at.Address, probe.ClusterID,
			m.marker.ClusterID)
	case m.marker.Roster.ClusterID != 0 && probe.ClusterID != m.marker.Roster.ClusterID:
		return probe, fmt.Errorf("the member at %s holds data from before a restore. An apply clears it", m.at.Address)
	}
	return probe, nil
}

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
