package engine

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The soak's log had "after 1m0s it is at 3.0" three seconds into a wait, and "it is at 3.6" in the wait for 3.6.
func TestAWaitForAVersionSaysWhatIsMissing(t *testing.T) {
	member := func(storage cluster.Minor) []cluster.Member {
		return []cluster.Member{{Name: "a", Version: cluster.Version{Minor: 6}, Storage: storage}}
	}
	for want, observed := range map[string]cluster.Observed{
		"no leader tells the cluster's version":         {},
		"the cluster is still at 3.7":                   {ClusterVersion: 7, Members: member(7)},
		`the data of "a" is still in the format of 3.7`: {ClusterVersion: 6, Members: member(7)},
		"etcd has not yet ended the downgrade":          {ClusterVersion: 6, Members: member(6), Downgrade: 6},
		"":                                              {ClusterVersion: 6, Members: member(6)},
	} {
		if got := pendingFor(6, observed); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
