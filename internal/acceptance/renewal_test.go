package acceptance_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const (
	certificateYear = 8760 * time.Hour
	materialOutput  = `output "material" {
  value     = etcd_pki.main.authority.material
  sensitive = true
}`
)

func TestCertificatesRenewWithNoRestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, sizeBySoak()...)
	f.ExtraHCL = materialOutput
	f.startWatched()
	requireRestarted := f.watchProcesses()

	f.requireFreshCertificates()
	f.ageCertificates(certificateYear * 6 / 10)
	f.RequireEmptyPlan()
	f.ageCertificates(certificateYear * 7 / 10)
	requireText(t, f.forecast(), `issue certificates to "a"`, "because theirs are due for renewal")
	f.Apply()
	f.requireFreshCertificates()

	f.ClusterHCL = `extra_sans = ["etcd.example.com", "192.0.2.7"]`
	requireText(t, f.forecast(), "because their names have changed")
	f.Apply()
	for _, leaf := range requireHandshakes(t, f.Cluster()) {
		noError(t, leaf.VerifyHostname("etcd.example.com"))
		noError(t, leaf.VerifyHostname("192.0.2.7"))
	}
	f.ClusterHCL = `certificate_validity = "720h"`
	f.Apply()
	for _, leaf := range requireHandshakes(t, f.Cluster()) {
		if time.Until(leaf.NotAfter) > 720*time.Hour {
			t.Fatalf("the certificate still lasts until %s", leaf.NotAfter)
		}
		if leaf.VerifyHostname("etcd.example.com") == nil {
			t.Fatal("the certificate still has a name that was taken out")
		}
	}
	requireRestarted(0)
	f.finishUnbroken()
}

func TestExpiredCertificatesAreRepaired(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = materialOutput
	f.startWatched()
	cluster := f.Cluster()
	expire := func() {
		t.Helper()
		f.ageCertificates(certificateYear + time.Hour)
		_, err := handshake(cluster, cluster.Endpoints[0])
		requireText(t, fmt.Sprint(err), "expired")
	}

	requireRestarted := f.watchProcesses()
	expire()
	requireText(t, f.forecast(), "because theirs have expired")
	f.Apply()
	f.requireFreshCertificates()
	requireRestarted(0)

	// Members that lose their connections cannot make new ones, so this time there is no quorum either.
	expire()
	for _, name := range []string{"a", "b"} {
		noError(t, process.KillMembers(f.Machines.Named(name).Directory))
	}
	f.Apply()
	f.requireFreshCertificates()
	f.finish()
}

func TestShortLivedCertificatesExpireAndAreRepaired(t *testing.T) {
	t.Parallel()
	if !testbed.Soak() {
		t.Skip("waits for the clock: part of make soak")
	}
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.ClusterHCL = `certificate_validity = "30s"`
	f.startWatched()
	cluster := f.Cluster()
	for _, endpoint := range cluster.Endpoints {
		testbed.Eventually(t, func() error {
			if leaf, err := handshake(cluster, endpoint); err == nil {
				return fmt.Errorf("the certificate lasts until %s", leaf.NotAfter)
			}
			return nil
		})
	}
	f.ClusterHCL = ""
	f.Apply()
	f.requireFreshCertificates()
	f.finish()
}

// ageCertificates gives the local members the certificates that they would hold had theirs been issued that long ago, for a year.
func (f *fixture) ageCertificates(age time.Duration) {
	f.t.Helper()
	authority, err := pki.Open(f.OutputString("material"), pki.Keys{Current: workspace.StateKey})
	noError(f.t, err)
	for name := range f.Images {
		address := f.Machines.Named(name).Address
		files, err := authority.IssueMember(pki.MemberRequest{
			ServerNames: []string{address, "localhost", "127.0.0.1", "::1"}, PeerNames: []string{address},
			Validity: certificateYear, Now: time.Now().Add(-age),
		})
		noError(f.t, err)
		for file, content := range map[string][]byte{"server.pem": files.Server, "peer.pem": files.Peer, "admin.pem": files.Admin} {
			path := filepath.Join(f.localFolder(name), "tls", file)
			noError(f.t, os.WriteFile(path+".aged", content, 0o600))
			noError(f.t, os.Rename(path+".aged", path))
		}
	}
}

// requireFreshCertificates expects them to last as long as a generated CA.
func (f *fixture) requireFreshCertificates() {
	f.t.Helper()
	for _, leaf := range requireHandshakes(f.t, f.Cluster()) {
		if time.Until(leaf.NotAfter) < 9*certificateYear {
			f.t.Fatalf("the certificate for %s ends as early as %s", leaf.IPAddresses, leaf.NotAfter)
		}
	}
}

// handshake makes a request on a new connection, since TLS 1.3 reports a refused client only then. It returns the member's certificate.
func handshake(client traffic.Cluster, endpoint string) (*x509.Certificate, error) {
	config, err := client.TLS()
	if err != nil {
		return nil, err
	}
	// Go would otherwise keep back a certificate whose CA the member does not name, and the member would never judge it.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &config.Certificates[0], nil }
	web := &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := web.Get(endpoint + "/version")
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	return response.TLS.PeerCertificates[0], err
}

func requireHandshakes(t *testing.T, client traffic.Cluster) (leaves []*x509.Certificate) {
	t.Helper()
	for _, endpoint := range client.Endpoints {
		leaf, err := handshake(client, endpoint)
		noError(t, err)
		leaves = append(leaves, leaf)
	}
	return leaves
}
