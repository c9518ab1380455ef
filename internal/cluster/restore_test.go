package cluster_test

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
		proven, err := cluster.JudgeRehearsal(9, c.restored, live)
		if (err != nil) != c.fails || !strings.Contains(fmt.Sprint(proven, err), c.says) {
			t.Errorf("%+v: got %q and %v, want %q", c.restored, proven, err, c.says)
		}
	}
}
