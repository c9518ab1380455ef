package traffic_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plainCluster is etcd started without the provider, with one certificate for every role.
type plainCluster struct {
	traffic.Cluster
	dir       string
	addresses []string
}

func startCluster(t *testing.T, size int) *plainCluster {
	t.Helper()
	machines.Require(t, machines.Local)
	c := &plainCluster{dir: t.TempDir()}
	t.Cleanup(func() { must(t, process.KillMembers(c.dir)) })
	fleet := machines.New(t)
	template := &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	for range size {
		address := fleet.NewAddress(machines.Local)
		c.addresses, c.Endpoints = append(c.addresses, address), append(c.Endpoints, "https://"+address+":2379")
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	c.CertPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	c.KeyPEM, c.CAPEM = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), c.CertPEM
	must(t, os.WriteFile(filepath.Join(c.dir, "cert"), []byte(c.CertPEM), 0o600))
	must(t, os.WriteFile(filepath.Join(c.dir, "key"), []byte(c.KeyPEM), 0o600))
	c.start(t, "first", c.addresses...)
	return c
}

// start founds the cluster, or starts members of it again.
func (c *plainCluster) start(t *testing.T, token string, addresses ...string) {
	t.Helper()
	var peers []string
	for _, address := range c.addresses {
		peers = append(peers, fmt.Sprintf("%[1]s=http://%[1]s:2380", address))
	}
	for _, address := range addresses {
		client, peer := "https://"+address+":2379", "http://"+address+":2380"
		cmd := exec.Command(testbed.Binary(t, mirror.V36, "etcd"),
			"--name", address, "--data-dir", filepath.Join(c.dir, address, token),
			"--listen-client-urls", client, "--advertise-client-urls", client,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-token", token,
			"--cert-file", "cert", "--key-file", "key", "--trusted-ca-file", "cert", "--client-cert-auth")
		cmd.Dir = c.dir
		must(t, cmd.Start())
		go func() { _ = cmd.Wait() }()
	}
}

func awaitHealthy(t *testing.T, balancer *traffic.Balancer, n int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if healthy := balancer.Healthy(); len(healthy) != n {
			return fmt.Errorf("healthy backends: %q", healthy)
		}
		return nil
	})
}

func TestWritersOutliveTheLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	balancer := traffic.NewBalancer(t, "127.0.0.1:0")
	balancer.CheckWith(c.Cluster)
	balancer.SetBackends(c.Endpoints...)
	awaitHealthy(t, balancer, 3)
	leader := c.Leader(t)
	following := c.At(leader.ClientURLs...).StartWriter(t, traffic.WriterOptions{Watch: true})
	pinned := c.At(balancer.URL()).StartWriter(t, traffic.WriterOptions{Pinned: true, Watch: true})
	testbed.Eventually(t, func() error {
		if following.Report().Acknowledged < 20 {
			return errors.New("too few writes")
		}
		return nil
	})

	must(t, process.KillMembers(filepath.Join(c.dir, leader.Name)))
	awaitHealthy(t, balancer, 2)
	following.CheckUnbroken(t)
	pinned.CheckUnbroken(t)
	if members := c.Members(t); len(members) != 3 || c.Leader(t).ID == leader.ID {
		t.Errorf("members %v, after the leader %s died", members, leader.Name)
	}
}

func TestWriterNoticesALostWrite(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	writer := c.StartWriter(t)
	_, err := c.Client(t).Delete(t.Context(), writer.Prefix+"00000000")
	must(t, err)
	if _, err := writer.Verify(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "1 of ") {
		t.Errorf("got %v", err)
	}
}

func TestWriterNoticesASecondCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	writer := c.StartWriter(t)
	must(t, process.KillMembers(c.dir))
	c.start(t, "second", c.addresses...)
	if _, err := writer.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), "the cluster ID changed") {
		t.Errorf("got %v", err)
	}
}
