package cluster

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"
)

// formatOne is what testdata/marker-format-1.json says. Hosts hold such files, so neither may ever change.
var formatOne = Marker{
	Format: 1, HostID: "host-1", ClusterID: 0xfffffffffffffff1, MemberID: 0x8e9e05c52164694d, Retired: true,
	Roster: Roster{
		UID: "uid", Name: "main", Token: "token", PKI: "pki", Epoch: 7, Phase: Running, ClusterID: 0xfffffffffffffff1,
		Settings: Settings{
			Version: Version{6, 18}, Flags: Flags{"log-level": "warn"}, ExtraSANs: []string{"*.example.com"},
			StableEndpoint: "etcd.example.com:2379", Replacement: CreateBeforeDestroy, CertificateValidity: 24 * time.Hour,
		},
		Entries: []Entry{{
			MemberSpec: MemberSpec{Name: "a", Host: Host{
				ID: "host-1", Address: "10.0.0.1", MachineID: "i-1", ClientPort: 2379, PeerPort: 2380, MetricsPort: 2381,
				DataDir: "/var/lib/etcd", BinaryDir: "/opt/etcd", Zone: "zone-a", Maintenance: true,
				SSH: SSHAccess{Address: "192.0.2.1", Port: 2222, User: "admin", HostKey: "ssh-ed25519 AAAA"},
			}},
			MemberID: 0x8e9e05c52164694d, Voter: true, Since: 1,
		}, {
			MemberSpec: MemberSpec{Name: "far", Learner: true, Host: Host{ID: "host-2", Address: "::1", ClientPort: 3379, PeerPort: 3380, DataDir: "/far/data", LocalDirectory: "/far"}},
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
	got, err := DecodeMarker(storedFormatOne(t))
	if err != nil || !reflect.DeepEqual(got, formatOne) {
		t.Errorf("got %+v and error %v, want %+v", got, err, formatOne)
	}
}

func TestMarkerRoundTrip(t *testing.T) {
	want := formatOne
	want.Format = MarkerFormat
	got, err := DecodeMarker(formatOne.Encode())
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and error %v, want %+v", got, err, want)
	}
}

func TestEqualComparesWhatIsStored(t *testing.T) {
	bare := Marker{Roster: Roster{UID: "uid", Phase: Founding}}
	same := bare
	same.Format, same.Roster.Settings.Flags, same.Roster.Departed = 1, Flags{}, []string{}
	if !bare.Equal(same) {
		t.Error("empty and absent lists differ")
	}
	other := formatOne
	other.Roster.Entries = []Entry{formatOne.Roster.Entries[0], formatOne.Roster.Entries[1]}
	other.Roster.Entries[1].Host.SSH.Port = 22
	if formatOne.Equal(other) {
		t.Error("a change deep in an entry goes unseen")
	}
}

func TestNewerFormatIsRefusedWhateverItsShape(t *testing.T) {
	if _, err := DecodeMarker([]byte(`{"format": 2, "roster": "elsewhere"}`)); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestBadMarkers(t *testing.T) {
	for stored, want := range map[string]string{
		``:                        "error: unexpected end",
		`{"format": 1, "roster":`: "error: unexpected end",
		`null`:                    "error: no format or no cluster",
		`{"format": 1}`:           "error: no format or no cluster",

		`{"roster": {"uid": "u", "phase": "running"}}`:                                  "error: no format or no cluster",
		`{"format": 1, "member_id": "xyz", "roster": {"uid": "u", "phase": "running"}}`: "error: not a hexadecimal ID",
	} {
		_, err := DecodeMarker([]byte(stored))
		expect(t, stored, "", err, want)
	}
}

func TestMarkerSizeLimit(t *testing.T) {
	stored := storedFormatOne(t)
	full := slices.Concat(stored, bytes.Repeat([]byte(" "), MaxMarkerSize-len(stored)))
	_, err := DecodeMarker(full)
	expect(t, "at the limit", "", err, "")
	_, err = DecodeMarker(append(full, ' '))
	expect(t, "over the limit", "", err, "error: larger than")
}

func FuzzDecodeMarker(f *testing.F) {
	f.Add(storedFormatOne(f))
	f.Add([]byte(`{"format":1,"roster":{"uid":"u","phase":"founding","entries":[{}]}}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		marker, err := DecodeMarker(stored)
		if err != nil || len(marker.Encode()) > MaxMarkerSize {
			return
		}
		again, err := DecodeMarker(marker.Encode())
		if err != nil || !again.Equal(marker) {
			t.Errorf("%+v came back as %+v, with error %v", marker, again, err)
		}
	})
}
