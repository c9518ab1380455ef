package ops

import (
	"path"
	"strings"
	"testing"
	"unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestImportIDsOfHosts(t *testing.T) {
	type parsed struct {
		user, address  string
		port           int
		folder, member string
	}
	for id, want := range map[string]parsed{
		"10.0.0.5":                          {"", "10.0.0.5", 0, DefaultRoot, ""},
		"Node.Test/ , b":                    {"", "node.test", 0, DefaultRoot, "b"},
		"admin@10.0.0.5:2222/srv/etcd/,b":   {"admin", "10.0.0.5", 2222, "/srv/etcd", "b"},
		"me@corp.test@node.test:/srv/a,b/c": {"me@corp.test", "node.test", 0, "/srv/a,b/c", ""},
		"fd00::5":                           {"", "fd00::5", 0, DefaultRoot, ""},
		"[fd00::5]:22/srv/a@b":              {"", "fd00::5", 22, "/srv/a@b", ""},
		"local:/srv/etcd,a":                 {"", "localhost", 0, "/srv/etcd", "a"},
	} {
		h, member, err := ParseHostID(id)
		if got := (parsed{h.SSH.User, h.Address, h.SSH.Port, h.DataDir, member}); err != nil || got != want {
			t.Errorf("%q gave %+v, %v; want %+v", id, got, err, want)
		}
	}
	for id, want := range map[string]string{
		"": "address is empty", "/srv/etcd": "address is empty", "@node.test": "user is empty", "local:": "it is empty",
		"node.test,":    "not a usable name",
		"node.test:ssh": "not a port", "node.test:70000": "not a port", "https://10.0.0.5:2379": "is a URL",
		"10.0.0.5,10.0.0.6,10.0.0.7": "not an IP address",
	} {
		if _, _, err := ParseHostID(id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", id, err, want)
		}
	}
}

func FuzzImportID(f *testing.F) {
	for _, id := range []string{
		"admin@10.0.0.1:2222/srv/etcd,a", "[fd00::1]:/data/../x", "db.example", "local:/tmp/a, b",
	} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		h, member, err := ParseHostID(id)
		if err != nil || h.IsLocal() {
			return
		}
		address, err := cluster.ParseAddress(h.Address)
		unfitFolder := !path.IsAbs(h.DataDir) || path.Clean(h.DataDir) != h.DataDir ||
			strings.ContainsFunc(h.DataDir, unicode.IsControl)
		if err != nil || address != h.Address || unfitFolder || h.SSH.Port < 0 || h.SSH.Port > 65535 ||
			member != "" && cluster.CheckName(member) != nil {
			t.Fatalf("%q gave %+v and the member %q", id, h, member)
		}
	})
}
