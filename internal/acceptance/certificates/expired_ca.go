package certificates

import (
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// outliveCA makes a cluster with a key in it, and returns once the CA that it gave to arguments has expired.
func outliveCA(t *testing.T, arguments func(*fixture.CompanyCA) string) *fixture.Fixture {
	t.Helper()
	fixture.OnlyInSoak(t)
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply("-target=etcd_host.node")
	end := time.Now().Add(40 * time.Second)
	f.PKIHCL = arguments(fixture.NewCompanyCAUntil(t, "short-lived", nil, end))
	f.Apply()
	f.PutKey("key", "kept")
	time.Sleep(time.Until(end.Add(time.Second)))
	return f
}

func TestExpiredCALeavesTheStopToTheUser(t *testing.T) {
	t.Parallel()
	f := outliveCA(t, func(ca *fixture.CompanyCA) string { return ca.Arguments(t) })
	id, requireRestarted := f.OutputString("cluster_id"), f.WatchProcesses()

	f.PKIHCL = ""
	failure := f.ApplyError()
	fixture.RequireText(t, failure, "Stop every member yourself")
	requireRestarted(0)
	for name := range f.Images {
		f.CrashLocal(name)
	}
	f.Apply()
	if strings.Contains(failure, "survivor") || f.OutputString("cluster_id") != id {
		t.Fatalf("the cluster was rebuilt, or the refusal advised that:\n%s", failure)
	}
	fixture.RequireIssuer(t, f.Cluster(), "etcd CA 1")
	f.RequireKey("key", "kept")
	f.RequireVoters("a", "b", "c")
	f.RequireCalmPlan()
}

func TestExpiredPeerCALeavesTheStopToTheUser(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	forPeers := func(ca *fixture.CompanyCA) string {
		return strings.NewReplacer("ca_cert_pem", "peer_ca_cert_pem", "ca_key_pem", "peer_ca_key_pem").Replace(ca.Arguments(t))
	}
	f := outliveCA(t, forPeers)
	requireRestarted := f.WatchProcesses()

	f.PKIHCL = forPeers(fixture.NewCompanyCA(t, "lasting", nil))
	fixture.RequireText(t, f.ApplyError(), "could not rejoin", "Stop every member yourself")
	requireRestarted(0)
	f.RequireKey("key", "kept")

	for name := range f.Images {
		f.CrashLocal(name)
	}
	f.Apply()
	f.RequireKey("key", "kept")
	f.RequireVoters("a", "b", "c")
	f.RequireCalmPlan()
}
