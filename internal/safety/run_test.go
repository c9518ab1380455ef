package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestOnlyAClusterInServiceNeedsAMajorityOfLocks(t *testing.T) {
	voter := cluster.Host{ID: "a", Address: "a.test"}
	for what, c := range map[string]struct {
		phase     cluster.Phase
		restoring *cluster.Restoring
		refused   bool
	}{
		"running":                        {cluster.Running, nil, true},
		"growing after a rollback":       {cluster.Running, &cluster.Restoring{Switched: true}, true},
		"growing in a Create that fails": {cluster.Running, &cluster.Restoring{Switched: true, Creating: true}, false},
		"founding":                       {cluster.Founding, nil, false},
		"destroyed":                      {cluster.Destroyed, nil, false},
	} {
		observed := cluster.Observed{
			Roster: cluster.Roster{Phase: c.phase, Restoring: c.restoring, Entries: []cluster.Entry{{MemberSpec: cluster.MemberSpec{Name: "a", Host: voter}, Voter: true}}},
			Hosts:  []cluster.HostStatus{{Host: voter, Unreachable: "no route to host"}},
		}
		if err := safety.CheckLockMajority(observed, func(cluster.HostStatus) bool { return false }); (err != nil) != c.refused {
			t.Errorf("%s, with no lock: got %v", what, err)
		}
	}
}
