package certificates

import (
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestCAWithNameConstraints(t *testing.T) {
	t.Parallel()
	networks := func(cidr string) []*net.IPNet {
		_, network, err := net.ParseCIDR(cidr)
		fixture.NoError(t, err)
		return []*net.IPNet{network}
	}
	root := fixture.NewCompanyCA(t, "root", nil, func(c *x509.Certificate) {
		c.PermittedIPRanges, c.ExcludedIPRanges = networks("127.0.0.0/8"), networks("127.0.0.1/32")
	})
	issuing := fixture.NewCompanyCA(t, "issuing", root, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"corp.test"} })
	f := fixture.New(t, machines.Local, "a", "b")
	f.PKIHCL = issuing.Arguments(t, root)

	// The first plan refuses, though the etcd_pki does not exist yet.
	f.ClusterHCL = "extra_sans = [\"etcd.other.test\"]\nstable_endpoint = \"lb.other.test:2379\""
	f.Address = `each.key == "a" ? "127.0.0.1" : each.value.address`
	fixture.RequireText(t, f.PlanError(), "may not sign for etcd.other.test", "may not sign for lb.other.test",
		`permit only the domains ["corp.test"]`, `"CN=root" may not sign for 127.0.0.1`, "exclude the addresses 127.0.0.1/32")

	f.Address, f.ClusterHCL = "each.value.address", `extra_sans = ["etcd.corp.test"]`
	f.ExtraHCL = fixture.SnapshotHCL(t.TempDir(), "verify = true") // which once went by the name localhost
	f.Apply()
	f.RequireCalmPlan()
	client := f.Cluster()
	client.CAPEM = root.CertPEM()
	requireNames := func(addresses int, names ...string) {
		t.Helper()
		for _, leaf := range fixture.RequireHandshakes(t, client) {
			if len(leaf.IPAddresses) != addresses || !slices.Equal(leaf.DNSNames, names) {
				t.Fatalf("a member has the names %s and %q", leaf.IPAddresses, leaf.DNSNames)
			}
		}
	}
	requireNames(1, "etcd.corp.test")

	allowed := f.ClusterHCL
	f.ClusterHCL += "\nextra_client_listeners = [\"https://127.0.0.1:12379\"]"
	fixture.RequireText(t, strings.Join(f.Plan().Warnings, "\n"), "Certificates will not name 127.0.0.1")

	f.ClusterHCL = allowed
	snapshot := f.ExtraHCL
	f.ExtraHCL += strings.Replace(fixture.FollowerHCL, "testbed_machine.follower.address", `"127.0.0.1"`, 1)
	fixture.RequireText(t, f.PlanError(), "etcd_member.follower", "may not sign for 127.0.0.1")
	f.ExtraHCL = snapshot

	// The old CA's limits hold while clients reach the new one through it.
	f.PKIHCL = ""
	f.Apply()
	fixture.RequireIssuer(t, client, "etcd CA 1")
	requireNames(1, "etcd.corp.test")
	f.PKIHCL = fixture.RetiredHCL
	f.Apply()
	client = f.Cluster()
	requireNames(3, "etcd.corp.test", "localhost")
	f.RequireCalmPlan()
}

func TestPeerCAWithNameConstraints(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	onlyCorp := func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"corp.test"} }
	forPeers := strings.NewReplacer("ca_cert_pem", "peer_ca_cert_pem", "ca_key_pem", "peer_ca_key_pem").
		Replace(fixture.NewCompanyCA(t, "peers", nil, onlyCorp).Arguments(t))
	forClients := fixture.NewCompanyCA(t, "clients", nil)
	f := fixture.New(t, machines.Local, "a", "b")
	f.PKIHCL, f.ClusterHCL = forClients.Arguments(t)+forPeers, `extra_sans = ["etcd.other.test"]`
	f.Apply()
	f.RequireVoters("a", "b")
	if names := fixture.RequireHandshakes(t, f.Cluster())[0].DNSNames; !slices.Equal(names, []string{"etcd.other.test", "localhost"}) {
		t.Errorf("the client port has the names %q", names)
	}
	f.RequireCalmPlan()

	f.PKIHCL, f.ClusterHCL = forClients.Renewed(t, onlyCorp).Arguments(t)+forPeers, ""
	fixture.RequireText(t, f.PlanError(), "keeps its key", "would refuse its peers")
}

func TestVersion1CA(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b")
	f.PKIHCL = fixture.NewCompanyCA(t, "ancient", nil).AsVersion1(t).Arguments(t)
	f.Apply()
	f.PutKey("key", "kept")
	old := f.Cluster()
	fixture.RequireIssuer(t, old, "ancient")

	f.PKIHCL = ""
	f.Apply()
	fixture.RequireIssuer(t, old, "etcd CA 1")
	f.PKIHCL = fixture.RetiredHCL
	f.Apply()
	fixture.RequireShutOut(t, old, f.Cluster())
	f.RequireKey("key", "kept")
	f.RequireCalmPlan()
}
