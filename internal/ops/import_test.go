package ops

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// markedMachine is a folder of members' folders that hold nothing but what a test writes.
type markedMachine struct {
	*Operator
	t    *testing.T
	root string
}

func newMarkedMachine(t *testing.T) markedMachine {
	log := func(_ context.Context, line string) { t.Log(line) }
	return markedMachine{New(Config{Progress: log, Trace: log}), t, t.TempDir()}
}

func (m markedMachine) host(folder string) cluster.Host {
	return cluster.Host{
		ID: folder, Address: "localhost", LocalDirectory: m.root, DataDir: filepath.Join(m.root, folder),
	}
}

func (m markedMachine) roster(uid string, names ...string) cluster.Roster {
	roster := cluster.Roster{UID: uid, Name: uid, Epoch: 1, Phase: cluster.Running}
	for _, name := range names {
		roster.Entries = append(roster.Entries, cluster.Entry{
			MemberSpec: cluster.MemberSpec{Name: name, Host: m.host(name)},
		})
	}
	return roster
}

func (m markedMachine) write(folder, file string, content []byte) {
	m.t.Helper()
	err := cmp.Or(os.MkdirAll(m.host(folder).DataDir, 0o700),
		os.WriteFile(filepath.Join(m.root, folder, file), content, 0o600))
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m markedMachine) mark(roster cluster.Roster, retired bool, folders ...string) {
	m.t.Helper()
	for _, folder := range folders {
		stored, _ := record.Marker.Encode(cluster.Marker{HostID: folder, Retired: retired, Roster: roster})
		m.write(folder, "marker.json", stored)
	}
}

// expect looks for a member from a folder, and wants its host's ID or else an error with these words.
func (m markedMachine) expect(folder, member, want string) {
	m.t.Helper()
	found, err := m.Discover(m.t.Context(), m.host(folder))
	var entry cluster.Entry
	if err == nil {
		entry, err = found.Entry(member)
	}
	id, isID := strings.CutPrefix(want, "host ")
	if isID && (err != nil || entry.Host.ID != id) || !isID && (err == nil || !strings.Contains(err.Error(), want)) {
		m.t.Errorf("from %q, member %q is on %q (%v); want %q", folder, member, entry.Host.ID, err, want)
	}
}

func TestDiscovery(t *testing.T) {
	m := newMarkedMachine(t)
	m.expect("", "", "has a marker")
	m.expect("absent", "", "adopt block")

	m.mark(m.roster("main", "old", "a"), true, "old")
	m.expect("old", "a", "none that it knew of can be reached")

	roster := m.roster("main", "a", "b", "b2")
	roster.Epoch, roster.Entries[1].Leaving, roster.Entries[2].Name = 2, true, "b"
	m.mark(roster, false, "a")
	m.expect("", "", "host a")
	m.expect("old", "", "has left")
	m.expect("old", "b", "host b2")
	m.expect("a", "z", `no member "z", only a, b`)

	m.mark(roster, false, "b")
	m.expect("", "", "several members")
	m.expect("", "a", "host a")
	m.expect("b", "", "host b")

	other := m.roster("other", "x")
	m.mark(other, false, "x")
	m.expect("", "a", "more than one cluster")
	m.expect("x", "", "host x")
	other.Phase = cluster.Founding
	m.mark(other, false, "x")
	m.expect("x", "", "never finished")
	other.Phase = cluster.Destroyed
	m.mark(other, true, "x")
	m.expect("x", "", "has been destroyed")
	m.write("x", "marker.json", []byte(`{"format":99}`))
	m.expect("x", "", "upgrade the provider")
}

func TestTheNewestDeclarationCounts(t *testing.T) {
	m := newMarkedMachine(t)
	m.mark(m.roster("main", "a", "b", "c"), false, "a", "b", "c")
	found, err := m.Discover(t.Context(), m.host("a"))
	if err != nil {
		t.Fatal(err)
	}
	expect := func(want string) {
		t.Helper()
		if got := string(m.Declared(t.Context(), found, cluster.ClusterOwner)); got != want {
			t.Fatalf("the arguments are %q, want %q", got, want)
		}
	}
	expect("")
	m.Declare(t.Context(), found.Observed, cluster.ClusterOwner, []byte(`"first"`))
	later := found.Observed
	later.Roster.Epoch, later.Hosts = 2, later.Hosts[1:2]
	m.Declare(t.Context(), later, cluster.ClusterOwner, []byte(`"second"`))
	expect(`"second"`)
	for _, unusable := range []string{
		`{"format":99,"uid":"main","epoch":9,"arguments":1}`, `{"format":1,"uid":"other","epoch":9,"arguments":1}`,
		`{"format":1,"uid":"ma`,
	} {
		m.write("b", "declared.json", []byte(unusable))
		expect(`"first"`)
	}
}
