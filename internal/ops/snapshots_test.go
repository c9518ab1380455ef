package ops

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestRehearsalFailsOnOtherData(t *testing.T) {
	live := cluster.Hash{Revision: 9, Compacted: 5, Sum: 1}
	for _, c := range []struct {
		restored cluster.Hash
		fails    bool
		says     string
	}{
		{live, false, "hash as the cluster's do"},
		{cluster.Hash{Revision: 9, Compacted: 5, Sum: 2}, true, "keys at revision 9 differ"},
		{cluster.Hash{Revision: 8, Compacted: 5, Sum: 1}, true, "restores to revision 8, not 9"},
		{cluster.Hash{Revision: 10, Compacted: 5, Sum: 2}, false, "cannot be compared"},
		{cluster.Hash{Revision: 9, Compacted: 4, Sum: 2}, false, "cannot be compared"},
	} {
		proven, err := judgeRehearsal(9, c.restored, live)
		if (err != nil) != c.fails || !strings.Contains(fmt.Sprint(proven, err), c.says) {
			t.Errorf("%+v: got %q and %v, want %q", c.restored, proven, err, c.says)
		}
	}
}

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
