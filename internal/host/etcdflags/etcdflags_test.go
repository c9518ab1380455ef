package etcdflags

import (
	"maps"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestOldFlagsAreReadInEveryForm(t *testing.T) {
	words := func(words ...string) string { return strings.Join(words, "\x00") + "\x00" }
	fromFile, err := InFile(`
wal-dir:
heartbeat-interval: 250
grpc-keepalive-timeout: 5000000000
auto-compaction-retention: "1"
cipher-suites: [A, B]
socket-options: {reuse-port: true}
client-transport-security: &tls
  cert-file: /c.pem
peer-transport-security: *tls
`)
	if err != nil {
		t.Fatal(err)
	}
	for form, c := range map[string]struct{ got, want cluster.Flags }{
		"arguments": {
			InArguments(words("etcd", "--enable-pprof", "-name", "a", "--quota-backend-bytes", "-1", "--auth-token=jwt,ttl=5m", "--cors", "a=b", "--pre-vote")),
			cluster.Flags{"enable-pprof": "true", "name": "a", "quota-backend-bytes": "-1", "auth-token": "jwt,ttl=5m", "cors": "a=b", "pre-vote": "true"},
		},
		"environment": {
			InEnvironment(words("ETCD_MAX_WALS=9", "ETCD_VERSION=3.5.0", "ETCDCTL_API=3", "ETCD_name=a", "ETCD_AUTH_TOKEN=jwt,ttl=5m")),
			cluster.Flags{"max-wals": "9", "auth-token": "jwt,ttl=5m"},
		},
		"file": {fromFile, cluster.Flags{
			"heartbeat-interval": "250", "grpc-keepalive-timeout": "5000000000ns", "auto-compaction-retention": "1", "cipher-suites": "A,B",
			"socket-reuse-port": "true", "cert-file": "/c.pem", "peer-cert-file": "/c.pem",
		}},
	} {
		if !maps.Equal(c.got, c.want) {
			t.Errorf("%s: got %q, want %q", form, c.got, c.want)
		}
	}
}

// FuzzOldSettings covers the three places from which an etcd that is being adopted takes its flags.
func FuzzOldSettings(f *testing.F) {
	f.Add("name: a\npeer-transport-security: &tls\n  cert-file: /a.pem\nclient-transport-security: *tls\ncipher-suites: [x, y]\nwatch-progress-notify-interval: 5")
	f.Add("loop: &loop {again: *loop}\nlist: &list [*list]")
	f.Add("etcd\x00--name\x00a\x00-debug\x00--data-dir=/d\x00ETCD_NAME=b\x00")
	f.Fuzz(func(t *testing.T, text string) {
		for _, flags := range []cluster.Flags{InArguments(text), InEnvironment(text)} {
			for name, value := range flags {
				if strings.ContainsAny(name, "\x00=") || value != "true" && !strings.Contains(text, value) {
					t.Fatalf("found the flag %q with the value %q", name, value)
				}
			}
		}
		// Aliases must not multiply what the file holds.
		if flags, _ := InFile(text); len(flags) > len(text)*len(text) {
			t.Fatalf("%d bytes gave %d flags", len(text), len(flags))
		}
	})
}
