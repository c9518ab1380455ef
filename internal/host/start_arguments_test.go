package host

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestArguments(t *testing.T) {
	for name, c := range map[string]struct {
		launch cluster.ProcessConfig
		// absent holds beginnings of arguments.
		want, absent []string
	}{
		"mutual TLS on both ports": {
			launch: cluster.ProcessConfig{Version: cluster.Version{Minor: 6}, Address: "10.0.0.1"},
			want:   []string{"--client-cert-auth=true", "--peer-client-cert-auth=true", "--listen-peer-urls=https://10.0.0.1:2380", "--data-dir=/srv/m/data"},
			absent: []string{"--initial-cluster", "--listen-metrics-urls", "--experimental-"},
		},
		"IPv6": {
			launch: cluster.ProcessConfig{Version: cluster.Version{Minor: 7}, Address: "fd00::1", MetricsPort: 2381},
			want:   []string{"--advertise-client-urls=https://[fd00::1]:2379", "--listen-metrics-urls=http://[fd00::1]:2381"},
		},
		"a name is advertised but not bound": {
			launch: cluster.ProcessConfig{Version: cluster.Version{Minor: 6}, Address: "a.example"},
			want:   []string{"--advertise-client-urls=https://a.example:2379", "--listen-client-urls=https://0.0.0.0:2379"},
		},
		"3.5 has its own spellings": {
			launch: cluster.ProcessConfig{Version: cluster.Version{Minor: 5, Patch: 37}},
			want:   []string{"--experimental-initial-corrupt-check=true", "--experimental-compact-hash-check-enabled=true"},
			absent: []string{"--feature-gates", "--max-learners", "--peer-skip-client-san-verification"},
		},
		"early 3.5 lacks a check": {
			launch: cluster.ProcessConfig{Version: cluster.Version{Minor: 5, Patch: 4}},
			absent: []string{"--experimental-compact-hash-check-enabled"},
		},
		"the user's choices replace the defaults": {
			launch: cluster.ProcessConfig{Version: cluster.Version{Minor: 6}, Flags: cluster.Flags{"feature-gates": "InitialCorruptCheck=false", "auto-compaction-retention": "1"}},
			want:   []string{"--feature-gates=InitialCorruptCheck=false,CompactHashCheck=true", "--auto-compaction-retention=1"},
			absent: []string{"--auto-compaction-mode"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.launch.ClientPort, c.launch.PeerPort = 2379, 2380
			args := folder{host: cluster.Host{DataDir: "/srv/m"}}.arguments(c.launch)
			for _, want := range c.want {
				if !slices.Contains(args, want) {
					t.Errorf("%s is missing from %q", want, args)
				}
			}
			for _, absent := range c.absent {
				if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, absent) }) {
					t.Errorf("%s is among %q", absent, args)
				}
			}
		})
	}
}

func TestOnlyAFounderMayStartANewCluster(t *testing.T) {
	peers := []cluster.Peer{{Name: "a", URL: "https://a:2380"}, {Name: "b", URL: "https://b:2380"}}
	for want, bootstrap := range map[string]cluster.Bootstrap{
		"ETCD_INITIAL_CLUSTER_STATE=existing":                                                                                {},
		"ETCD_INITIAL_CLUSTER=a=https://a:2380,b=https://b:2380 ETCD_INITIAL_CLUSTER_STATE=existing":                         {Peers: peers},
		"ETCD_INITIAL_CLUSTER=a=https://a:2380,b=https://b:2380 ETCD_INITIAL_CLUSTER_STATE=new ETCD_INITIAL_CLUSTER_TOKEN=t": {Peers: peers, Token: "t"},
	} {
		if got := strings.Join(bootstrapEnvironment(bootstrap), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
