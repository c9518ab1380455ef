package remote

import (
	"errors"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestAnInstanceWithAWrongKeySuppliesNothing(t *testing.T) {
	impostor := testbed.NewHost(t)
	rosters := NewRosters()
	s := Open(Config{Rosters: rosters, Unverified: NewRosters(), Machines: NewMachines(machine.SSHConfig{
		User:           testbed.User,
		ConnectTimeout: time.Minute,
		Credentials:    machine.Credentials{PrivateKey: testbed.ClientKey().PrivatePEM},
	})})
	defer s.Close()
	unpinned := cluster.Host{
		ID:        "h",
		Address:   impostor.Address,
		MachineID: "i-1",
		DataDir:   "/etc",
		Placement: cloud.Placement{Group: cloud.GroupRef{ID: "group"}},
	}
	rosterWith := func(key string, epoch uint64) (cluster.Host, cluster.Roster) {
		h := unpinned
		h.Group.InstanceKey = key
		return h, cluster.Roster{
			UID:     "uid",
			Epoch:   epoch,
			Phase:   cluster.Running,
			Entries: []cluster.Entry{{MemberSpec: cluster.MemberSpec{Name: "a", Host: h}}},
		}
	}
	blank, err := s.Inspect(t.Context(), unpinned)
	if err != nil {
		t.Fatal(err)
	}
	pinned, genuine := rosterWith(testbed.NewKey().Public, 1)
	_, forged := rosterWith(blank.HostKey, 9)

	genuineMarker, _ := record.Marker.Encode(cluster.Marker{Roster: genuine})
	impostor.WriteFile(t, "/etc/marker.json", string(genuineMarker), 0o644)
	if found, err := s.Inspect(t.Context(), unpinned); err == nil {
		t.Errorf("its own roster knows another key, and yet it gave %+v", found.Marker)
	}
	forgedMarker, _ := record.Marker.Encode(cluster.Marker{Roster: forged})
	impostor.WriteFile(t, "/etc/marker.json", string(forgedMarker), 0o644)
	if _, err := s.Inspect(t.Context(), unpinned); err != nil || !rosters.Empty() || len(s.admins) > 0 {
		t.Errorf("a first login must work, and leave no roster or certificate: %v, %+v, %v", err, rosters.newest,
			s.admins)
	}
	if _, err := s.Inspect(t.Context(), pinned); !errors.Is(err, machine.ErrHostKeyMismatch) {
		t.Errorf("a command with a pinned key: got %v", err)
	}
	_, err = s.Dial(t.Context(), cluster.Endpoint{Address: "127.0.0.1:22", Via: pinned})
	if !errors.Is(err, machine.ErrHostKeyMismatch) {
		t.Errorf("a route with a pinned key: got %v", err)
	}

	rosters.Add(genuine)
	if _, err := s.Inspect(t.Context(), unpinned); !errors.Is(err, machine.ErrHostKeyMismatch) {
		t.Errorf("once another host's roster has the key: got %v", err)
	}
	if roster := rosters.Naming(t.Context(), "h", forged, 0); !roster.Equal(genuine) {
		t.Errorf("the forged roster that a host remembers still counts: %+v", roster)
	}
}
