package host

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

var usualLaunch = cluster.ProcessConfig{}.On("a", cluster.Host{Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380})

func unitAt(dataDir string) unit { return unit{folder{host: cluster.Host{DataDir: dataDir}}} }

func TestEveryLowPortOfAProcessGetsTheCapability(t *testing.T) {
	const capability = "AmbientCapabilities=CAP_NET_BIND_SERVICE\n"
	for name, change := range map[string]func(*cluster.ProcessConfig){
		"none":    func(*cluster.ProcessConfig) {},
		"client":  func(l *cluster.ProcessConfig) { l.ClientPort = 443 },
		"peer":    func(l *cluster.ProcessConfig) { l.PeerPort = 443 },
		"metrics": func(l *cluster.ProcessConfig) { l.MetricsPort = 80 },
		"extra client": func(l *cluster.ProcessConfig) {
			l.Flags = cluster.Flags{cluster.ClientListenersFlag: "https://0.0.0.0:443"}
		},
		"extra metrics": func(l *cluster.ProcessConfig) {
			l.Flags = cluster.Flags{cluster.MetricsListenersFlag: "http://127.0.0.1:80"}
		},
	} {
		process := usualLaunch
		change(&process)
		if text := unitAt("/srv/etcd").definition(process, []string{"/opt/etcd"}); strings.Contains(text, capability) == (name == "none") {
			t.Errorf("low port: %s, but the unit is:\n%s", name, text)
		}
	}
}

func TestUnitFileQuotesWhatUsersChose(t *testing.T) {
	text := unitAt(`/srv/a "b" $c %d \e`).definition(usualLaunch, []string{"/opt/etcd", `--x=a "b" ${c} %d ; \`})
	for _, want := range []string{
		`ExecStart="/opt/etcd" \` + "\n" + `  "--x=a \"b\" $${c} %%d ; \\"` + "\n",
		`ReadWritePaths="/srv/a \"b\" $c %%d \\e/data"` + "\n",
		`RequiresMountsFor="/srv/a \"b\" $c %%d \\e"` + "\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
}

func TestSandboxOpensOnlyForWhatTheMemberNeeds(t *testing.T) {
	for _, c := range []struct {
		unit             unit
		program, without string
	}{
		{unitAt("/home/me/etcd"), "/opt/etcd", "ProtectHome=true\n"},
		{unitAt("/srv/etcd"), "/home/me/etcd", "ProtectHome=true\n"},
		{unitAt("/var/tmp/etcd"), "/opt/etcd", "PrivateTmp=true\n"},
	} {
		if usual := unitAt("/srv/etcd").definition(usualLaunch, []string{"/opt/etcd"}); !strings.Contains(usual, c.without) {
			t.Errorf("the usual unit lacks %s", c.without)
		}
		if text := c.unit.definition(usualLaunch, []string{c.program}); strings.Contains(text, c.without) {
			t.Errorf("%s would stop this member:\n%s", c.without, text)
		}
	}
}

// Units on running hosts are found by these names, so they can never change.
func TestUnitNames(t *testing.T) {
	for dataDir, want := range map[string]string{DefaultRoot + "/2379": "etcd-member-2379", "/srv/etcd": "etcd-member-f8846ae8"} {
		if got := unitAt(dataDir).name(); got != want {
			t.Errorf("the unit of %s is %s, want %s", dataDir, got, want)
		}
	}
}
