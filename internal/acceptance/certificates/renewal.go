package certificates

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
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
	f := fixture.New(t, machines.Local, fixture.SizeBySoak()...)
	f.ExtraHCL = materialOutput
	f.StartWatched()
	requireRestarted := f.WatchProcesses()

	requireFreshCertificates(f)
	ageCertificates(f, certificateYear*6/10)
	f.RequireEmptyPlan()
	ageCertificates(f, certificateYear*7/10)
	fixture.RequireText(t, f.Forecast(), `issue certificates to "a"`, "because theirs are due for renewal")
	f.Apply()
	requireFreshCertificates(f)

	f.ClusterHCL = `extra_sans = ["etcd.example.com", "192.0.2.7"]`
	fixture.RequireText(t, f.Forecast(), "because their names have changed")
	f.Apply()
	for _, leaf := range fixture.RequireHandshakes(t, f.Cluster()) {
		fixture.NoError(t, leaf.VerifyHostname("etcd.example.com"))
		fixture.NoError(t, leaf.VerifyHostname("192.0.2.7"))
	}
	f.ClusterHCL = `certificate_validity = "720h"`
	f.Apply()
	for _, leaf := range fixture.RequireHandshakes(t, f.Cluster()) {
		if time.Until(leaf.NotAfter) > 720*time.Hour {
			t.Fatalf("the certificate still lasts until %s", leaf.NotAfter)
		}
		if leaf.VerifyHostname("etcd.example.com") == nil {
			t.Fatal("the certificate still has a name that was taken out")
		}
	}
	requireRestarted(0)
	f.FinishUnbroken()
}

func TestExpiredCertificatesAreRepaired(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = materialOutput
	f.StartWatched()
	cluster := f.Cluster()
	expire := func() {
		t.Helper()
		ageCertificates(f, certificateYear+time.Hour)
		_, err := fixture.Handshake(cluster, cluster.Endpoints[0])
		fixture.RequireText(t, fmt.Sprint(err), "expired")
	}

	requireRestarted := f.WatchProcesses()
	expire()
	fixture.RequireText(t, f.Forecast(), "because theirs have expired")
	f.Apply()
	requireFreshCertificates(f)
	requireRestarted(0)

	// Members that lose their connections cannot make new ones, so this time there is no quorum either.
	expire()
	for _, name := range []string{"a", "b"} {
		fixture.NoError(t, process.KillMembers(f.Machines.Named(name).Directory))
	}
	f.Apply()
	requireFreshCertificates(f)
	f.Finish()
}

func TestShortLivedCertificatesExpireAndAreRepaired(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	if !testbed.Soak() {
		t.Skip("waits for the clock: part of make soak")
	}
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.ClusterHCL = `certificate_validity = "30s"`
	f.StartWatched()
	cluster := f.Cluster()
	for _, endpoint := range cluster.Endpoints {
		testbed.Eventually(t, func() error {
			if leaf, err := fixture.Handshake(cluster, endpoint); err == nil {
				return fmt.Errorf("the certificate lasts until %s", leaf.NotAfter)
			}
			return nil
		})
	}
	f.ClusterHCL = ""
	f.Apply()
	requireFreshCertificates(f)
	f.Finish()
}

// ageCertificates gives the local members the certificates that they would hold had theirs been issued that long ago, for a year.
func ageCertificates(f *fixture.Fixture, age time.Duration) {
	f.T.Helper()
	authority, err := pki.Open(f.OutputString("material"), pki.Keys{Current: workspace.StateKey})
	fixture.NoError(f.T, err)
	for name := range f.Images {
		address := f.Machines.Named(name).Address
		files, err := authority.IssueMember(f.T.Context(), pki.MemberRequest{
			ServerNames: []string{address, "localhost", "127.0.0.1", "::1"}, PeerNames: []string{address},
			Validity: certificateYear, Now: time.Now().Add(-age),
		})
		fixture.NoError(f.T, err)
		for file, content := range map[string][]byte{"server.pem": files.Server, "peer.pem": files.Peer, "admin.pem": files.Admin} {
			path := f.MemberPath(name, "tls", file)
			fixture.NoError(f.T, os.WriteFile(path+".aged", content, 0o600))
			fixture.NoError(f.T, os.Rename(path+".aged", path))
		}
	}
}

// requireFreshCertificates expects them to last as long as a generated CA.
func requireFreshCertificates(f *fixture.Fixture) {
	f.T.Helper()
	for _, leaf := range fixture.RequireHandshakes(f.T, f.Cluster()) {
		if time.Until(leaf.NotAfter) < 9*certificateYear {
			f.T.Fatalf("the certificate for %s ends as early as %s", leaf.IPAddresses, leaf.NotAfter)
		}
	}
}
