package cluster

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

func TestCheckSeats(t *testing.T) {
	first := MemberSpec{Name: "a", Host: Host{Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380, MetricsPort: 2381, DataDir: "/a"}}
	for name, c := range map[string]struct {
		change func(*MemberSpec)
		want   string
	}{
		"same machine, own ports and folder": {func(*MemberSpec) {}, ""},
		"same everything on another machine": {func(s *MemberSpec) { s.Host = first.Host; s.Host.Address = "10.0.0.2" }, ""},
		"same client port":                   {func(s *MemberSpec) { s.Host.ClientPort = 2379 }, `error: "a" and "b" both use address 10.0.0.1 and port 2379`},
		"peer port is the other's metrics":   {func(s *MemberSpec) { s.Host.PeerPort = 2381 }, "error: port 2381"},
		"same folder":                        {func(s *MemberSpec) { s.Host.DataDir = "/a" }, "error: both use data_dir /a"},
		"same folder behind one sshd":        {func(s *MemberSpec) { s.Host.Address, s.Host.SSH.Address, s.Host.DataDir = "10.0.0.2", "10.0.0.1", "/a" }, "error: both use data_dir /a"},
		"bad name":                           {func(s *MemberSpec) { s.Name = "b c" }, "error: not a usable name"},
	} {
		second := MemberSpec{Name: "b", Host: Host{Address: "10.0.0.1", ClientPort: 3379, PeerPort: 3380, DataDir: "/b"}}
		c.change(&second)
		expect(t, name, "", CheckMembers([]MemberSpec{first, second}), c.want)
	}
}

func TestServerNamesAreSortedAndUnique(t *testing.T) {
	settings := Settings{ExtraSANs: []string{"z.example", "localhost"}, StableEndpoint: "[2001:db8::1]:2379"}
	got := strings.Join(settings.ServerNames(Host{Address: "10.0.0.1"}), " ")
	expect(t, "names", got, nil, "10.0.0.1 127.0.0.1 2001:db8::1 ::1 localhost z.example")
}

func TestLaunchChanges(t *testing.T) {
	before := ProcessConfig{Name: "a", Version: Version{6, 17}, Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380, Trust: []certs.Fingerprint{"one"}}
	for want, change := range map[string]func(*ProcessConfig){
		"":                         func(l *ProcessConfig) { l.Name, l.Flags = "b", Flags{} },
		"etcd 3.6.18":              func(l *ProcessConfig) { l.Version.Patch, l.BinaryDir = 18, "/opt/new" },
		"another binary":           func(l *ProcessConfig) { l.BinaryDir = "/opt/new" },
		"new flags":                func(l *ProcessConfig) { l.Flags = Flags{"log-level": "debug"} },
		"a new address or port":    func(l *ProcessConfig) { l.MetricsPort = 2381 },
		"a new set of trusted CAs": func(l *ProcessConfig) { l.Trust = []certs.Fingerprint{"one", "two"} },
	} {
		after := before
		change(&after)
		expect(t, want, strings.Join(before.Changes(after), ", "), nil, want)
	}
}
