package host

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestDependentsOfTheOldUnit(t *testing.T) {
	got := dependents(sections{
		"job after.timer":        "After=network.target etcd.service\nExecStart=/usr/bin/etcdctl defrag\n",
		"job backup.timer":       "Unit=save.service\nRequisite=etcd.service\n",
		"job /etc/cron.d/copy":   "0 1 * * * root tar cf /b.tar /var/lib/etcd\n",
		"job restart.timer":      "ExecStart=/bin/systemctl try-restart etcd\n",
		"job client.timer":       "ExecStart=/usr/bin/etcdctl snapshot save /var/lib/etcd-backups/x.db\n",
		"job other-member.timer": "After=etcd-events.service my-etcd.service\nExecStart=/bin/systemctl restart etcd-events\n",
		"bound":                  "save.service proxy.service\n",
	}, "etcd.service", "/var/lib/etcd")
	want := []cluster.Dependent{
		{Name: "/etc/cron.d/copy"}, {Name: "after.timer", Defragments: true}, {Name: "backup.timer", BacksUp: true}, {Name: "restart.timer"}, {Name: "proxy.service"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestArgumentsBesideOldMembers(t *testing.T) {
	settings := cluster.Settings{ClientListeners: []string{"https://0.0.0.0:2379", "https://127.0.0.1:2379"}, MetricsListeners: []string{"http://127.0.0.1:2381"}}
	process := cluster.ProcessConfig{Version: cluster.Version{Minor: 6}, Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380, Flags: settings.ProcessFlags(), OtherPeerNames: "peers"}
	args := folder{}.arguments(process)
	for _, want := range []string{"--listen-client-urls=https://0.0.0.0:2379", "--listen-metrics-urls=http://127.0.0.1:2381", "--peer-cert-allowed-cn=etcd-peer,peers"} {
		if !slices.Contains(args, want) {
			t.Errorf("%q is not among %q", want, args)
		}
	}
	process.OtherPeerNames = cluster.AnyPeerName
	if open := strings.Join(folder{}.arguments(process), " "); strings.Contains(open, "allowed-cn") {
		t.Errorf("a name is demanded: %s", open)
	}
}
