package hosts

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// natTo makes the machine answer at an address that it does not have, for other machines only, as a NAT gateway would.
const natTo = `ip neighbour add proxy "$1" dev eth0
ip link add nowhere type veth peer name nowhere-end; ip link set nowhere up; ip route add "$1" dev nowhere
sysctl -q net.ipv4.ip_forward=1 net.ipv4.neigh.eth0.proxy_delay=0
nft "add table ip nat; add chain ip nat in { type nat hook prerouting priority -100; }; add rule ip nat in ip daddr $1 dnat to $2"`

func TestMembersBehindNAT(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b")
	f.BootMachines()
	outside := map[string]string{}
	for name := range f.Images {
		outside[name] = testbed.NewAddress(t)
		f.HostOf(name).RunInNetwork(t, natTo, outside[name], f.HostOf(name).Address)
	}
	f.Version, f.Address = mirror.V35, fixture.ByName(t, outside)
	f.HostHCL = "ssh { address = each.value.address }\n"
	fixture.RequireText(t, f.ApplyError(), "its machine does not have that address", "set listen_address")

	f.HostHCL += `listen_address = each.key == "a" ? each.value.address : "0.0.0.0"`
	f.Apply()
	f.PutKey("key", "kept")
	for _, m := range f.Cluster().Members(t) {
		if want := "https://" + outside[m.Name]; m.ClientURLs[0] != want+":2379" || m.PeerURLs[0] != want+":2380" {
			t.Errorf("%v does not advertise %s", m, want)
		}
	}
	testbed.Eventually(t, func() error {
		_, err := f.HostOf("b").Exec(`ls "$1"/backups/*.db*`, fixture.UsualFolder)
		return err
	})
	if testbed.Soak() {
		t.Log("etcdctl reaches its own member for the snapshot before an upgrade")
		f.Version = mirror.V36
		f.Apply()
		f.RequireKey("key", "kept")
	}
	f.RequireEmptyPlan()
}

func TestClientsMoveToANetworkOfTheirOwn(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Apply()
	f.PutKey("key", "kept")
	ids, forClients := f.RequireVoters("a", "b", "c"), map[string]string{}
	for name := range f.Images {
		forClients[name] = f.HostOf(name).IPv6
	}
	f.HostHCL = "client_address = " + fixture.ByName(t, forClients)
	f.Apply()
	f.RequireRenewed(ids)
	f.RequireKey("key", "kept")
	a := f.HostOf("a")
	fixture.RequireText(t, f.Cluster().Endpoints[0], "https://["+a.IPv6+"]:2379")
	a.Run(t, `! ss -ltn | grep -F "$1:2379"`, a.Address)
	f.RequireEmptyPlan()
}
