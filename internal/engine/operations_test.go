package engine

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestASecondLookStillCoversAHostThatHasLeft(t *testing.T) {
	left, silent := cluster.Host{ID: "old", Address: "old.test"}, cluster.Host{ID: "new", Address: "new.test"}
	roster := cluster.Roster{UID: "u", Epoch: 2, Phase: cluster.Running, Entries: []cluster.Entry{{MemberSpec: cluster.MemberSpec{Name: "a", Host: silent}}}}
	e := &Engine{Clock: stoppedClock{}, Etcd: &distantMember{}, Hosts: knownHosts{found: map[cluster.Host]cluster.Inspection{
		left:   {Machine: "old", Marker: &cluster.Marker{Retired: true, Roster: roster}},
		silent: {Machine: "new", Marker: &cluster.Marker{Roster: roster}, Running: true},
	}}}
	if observed := e.Observe(t.Context(), "u", []cluster.Host{left}); observed.StatusOf(left) == nil || observed.StatusOf(silent) == nil {
		t.Errorf("got only %+v", observed.Hosts)
	}
}
