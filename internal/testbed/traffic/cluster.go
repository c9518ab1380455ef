// Package traffic acts as a cluster's clients: a writer that judges what a change did to
// them, a load balancer, and a look at the membership. It shares no code with the provider.
package traffic

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
)

// patience bounds waits. It is far above what they take, so that a busy machine fails no test.
const patience = time.Minute

// Cluster is what a client needs to reach a cluster.
type Cluster struct {
	// Endpoints are URLs, or host:port.
	Endpoints []string
	CAPEM     string
	// CertPEM and KeyPEM are empty for a client that shows no certificate.
	CertPEM string
	KeyPEM  string
	// Username and Password are used only by Client.
	Username, Password string
}

// FromOutputs reads the outputs endpoints, ca_pem, cert_pem and key_pem.
func FromOutputs(outputs cli.Outputs) (Cluster, error) {
	var c Cluster
	err := errors.Join(
		outputs.Decode("endpoints", &c.Endpoints),
		outputs.Decode("ca_pem", &c.CAPEM),
		outputs.Decode("cert_pem", &c.CertPEM),
		outputs.Decode("key_pem", &c.KeyPEM),
	)
	return c, err
}

// At returns the same credentials with other endpoints.
func (c Cluster) At(endpoints ...string) Cluster {
	c.Endpoints = endpoints
	return c
}

// ByPassword returns a client of the same cluster that has no certificate. With no username, it is anonymous.
func (c Cluster) ByPassword(username, password string) Cluster {
	return Cluster{Endpoints: c.Endpoints, CAPEM: c.CAPEM, Username: username, Password: password}
}

// TLS returns the client's side of TLS.
func (c Cluster) TLS() (*tls.Config, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM([]byte(c.CAPEM)) {
		return nil, errors.New("the CA bundle holds no certificate")
	}
	if c.CertPEM == "" {
		return config, nil
	}
	certificate, err := tls.X509KeyPair([]byte(c.CertPEM), []byte(c.KeyPEM))
	if err != nil {
		return nil, fmt.Errorf("client certificate: %w", err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

// Client returns etcd's own client, which is closed when the test ends.
func (c Cluster) Client(t testing.TB) *clientv3.Client {
	t.Helper()
	config, err := c.TLS()
	must(t, err)
	client, err := clientv3.New(clientv3.Config{
		Endpoints: c.Endpoints, TLS: config, Username: c.Username, Password: c.Password, Logger: zap.NewNop(),
	})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Members returns the membership by a linearizable read, sorted by name.
func (c Cluster) Members(t testing.TB) (members []*pb.Member) {
	t.Helper()
	c.ask(t, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		members, err = listMembers(ctx, conn)
		return err
	})
	return members
}

// Leader waits for the cluster to have a leader, and returns it.
func (c Cluster) Leader(t testing.TB) (leader *pb.Member) {
	t.Helper()
	c.ask(t, func(ctx context.Context, conn *grpc.ClientConn) error {
		members, err := listMembers(ctx, conn)
		if err != nil {
			return err
		}
		status, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(members, func(m *pb.Member) bool { return m.ID == status.Leader })
		if i < 0 {
			return errors.New("there is no leader")
		}
		leader = members[i]
		return nil
	})
	return leader
}

func (c Cluster) ask(t testing.TB, call request) {
	t.Helper()
	l, err := newLink(c)
	must(t, err)
	defer l.close()
	must(t, l.retry(context.Background(), patience, call))
}

func listMembers(ctx context.Context, conn *grpc.ClientConn) ([]*pb.Member, error) {
	list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Members, func(a, b *pb.Member) int { return strings.Compare(a.Name, b.Name) })
	return list.Members, nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
