package record

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// formatOne is what testdata/marker-format-1.json says. Hosts hold such files, so neither may ever change.
var formatOne = cluster.Marker{
	HostID: "host-1", ClusterID: 0xfffffffffffffff1, MemberID: 0x8e9e05c52164694d, Retired: true,
	Roster: cluster.Roster{
		UID: "uid", Name: "main", Token: "token", PKI: "pki", Epoch: 7, Phase: cluster.Running, ClusterID: 0xfffffffffffffff1,
		Settings: cluster.Settings{
			Version: cluster.Version{Minor: 6, Patch: 18}, Flags: cluster.Flags{"log-level": "warn"}, ExtraSANs: []string{"*.example.com"},
			StableEndpoint: "etcd.example.com:2379", Replacement: cluster.CreateBeforeDestroy, CertificateValidity: 24 * time.Hour,
		},
		Entries: []cluster.Entry{{
			MemberSpec: cluster.MemberSpec{Name: "a", Host: cluster.Host{
				ID: "host-1", Address: "10.0.0.1", MachineID: "i-1", ClientPort: 2379, PeerPort: 2380, MetricsPort: 2381,
				DataDir: "/var/lib/etcd", BinaryDir: "/opt/etcd", Zone: "zone-a", Maintenance: true,
				SSH: cluster.SSHAccess{Address: "192.0.2.1", Port: 2222, User: "admin", HostKey: "ssh-ed25519 AAAA"},
			}},
			MemberID: 0x8e9e05c52164694d, Voter: true, Since: 1,
		}, {
			MemberSpec: cluster.MemberSpec{Name: "far", Learner: true, Host: cluster.Host{ID: "host-2", Address: "::1", ClientPort: 3379, PeerPort: 3380, DataDir: "/far/data", LocalDirectory: "/far"}},
			Owner:      "member-1", Since: 5, Leaving: true,
		}},
		Departed: []string{"host-0"},
	},
}

func storedFormatOne(t testing.TB) []byte {
	t.Helper()
	stored, err := os.ReadFile("testdata/marker-format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestFormatOneIsRead(t *testing.T) {
	got, err := Marker.Decode(storedFormatOne(t))
	if err != nil || !reflect.DeepEqual(got, formatOne) {
		t.Errorf("got %+v and error %v, want %+v", got, err, formatOne)
	}
}

func TestMarkerRoundTrip(t *testing.T) {
	want := formatOne
	got, err := Marker.Decode(encode(t, Marker, formatOne))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and error %v, want %+v", got, err, want)
	}
}

func TestEqualComparesWhatIsStored(t *testing.T) {
	bare := cluster.Marker{Roster: cluster.Roster{UID: "uid", Phase: cluster.Founding}}
	same := bare
	same.Roster.Settings.Flags, same.Roster.Departed = cluster.Flags{}, []string{}
	if !bare.Equal(same) {
		t.Error("empty and absent lists differ")
	}
	other := formatOne
	other.Roster.Entries = []cluster.Entry{formatOne.Roster.Entries[0], formatOne.Roster.Entries[1]}
	other.Roster.Entries[1].Host.SSH.Port = 22
	if formatOne.Equal(other) {
		t.Error("a change deep in an entry goes unseen")
	}
}

func TestNewerFormatIsRefusedWhateverItsShape(t *testing.T) {
	if _, err := Marker.Decode([]byte(`{"format": 2, "roster": "elsewhere"}`)); !errors.Is(err, cluster.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestBadMarkers(t *testing.T) {
	for stored, want := range map[string]string{
		``:                        "unexpected end",
		`{"format": 1, "roster":`: "unexpected end",
		`null`:                    "no format or no cluster",
		`{"format": 1}`:           "no format or no cluster",

		`{"roster": {"uid": "u", "phase": "running"}}`:                                  "no format or no cluster",
		`{"format": 1, "member_id": "xyz", "roster": {"uid": "u", "phase": "running"}}`: "not a hexadecimal ID",
	} {
		_, err := Marker.Decode([]byte(stored))
		expect(t, stored, err, want)
	}
}

func TestMarkerSizeLimit(t *testing.T) {
	stored := storedFormatOne(t)
	full := slices.Concat(stored, bytes.Repeat([]byte(" "), MaxSize-len(stored)))
	_, err := Marker.Decode(full)
	expect(t, "at the limit", err, "")
	_, err = Marker.Decode(append(full, ' '))
	expect(t, "over the limit", err, "larger than")
}

func FuzzMarker(f *testing.F) {
	f.Add(storedFormatOne(f))
	f.Add([]byte(`{"format":1,"roster":{"uid":"u","phase":"founding","entries":[{}]}}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		marker, err := Marker.Decode(stored)
		written, writeErr := Marker.Encode(marker)
		if err != nil || writeErr != nil {
			return
		}
		again, err := Marker.Decode(written)
		if err != nil || !again.Equal(marker) {
			t.Errorf("%+v came back as %+v, with error %v", marker, again, err)
		}
	})
}
