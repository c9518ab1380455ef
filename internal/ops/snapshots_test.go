package ops

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestSnapshotComesFromAHealthyFollower(t *testing.T) {
	// "a" leads.
	for what, c := range map[string]struct {
		mishap func(*cluster.Observed)
		want   string
	}{
		"all serve":              {func(*cluster.Observed) {}, "b"},
		"b does not serve":       {func(o *cluster.Observed) { o.Members[1].Serving = false }, "c"},
		"b is a learner":         {func(o *cluster.Observed) { o.Members[1].Learner = true }, "c"},
		"b's host is silent":     {func(o *cluster.Observed) { o.Hosts[1].AnswersAs = 0 }, "c"},
		"b's process is unknown": {func(o *cluster.Observed) { o.Hosts[1].Process = nil }, "c"},
		"only the leader serves": {
			func(o *cluster.Observed) { o.Members[1].Serving, o.Members[2].Serving = false, false }, "a",
		},
		"none serves": {func(o *cluster.Observed) { o.Members = nil }, ""},
	} {
		observed := cluster.Observed{Leader: 1}
		for i, name := range []string{"a", "b", "c"} {
			id := cluster.ID(i + 1)
			observed.Members = append(observed.Members, cluster.Member{ID: id, Name: name, Serving: true})
			observed.Hosts = append(observed.Hosts, cluster.HostStatus{
				Host:       cluster.Host{Address: name},
				AnswersAs:  id,
				Inspection: cluster.Inspection{Process: &cluster.ProcessConfig{}},
			})
		}
		c.mishap(&observed)
		status, err := snapshotSource(cluster.Wanted{}, observed)
		if status.Host.Address != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q and %v, want %q", what, status.Host.Address, err, c.want)
		}
	}
}
