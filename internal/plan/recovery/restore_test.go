package recovery_test

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestIDsThatOnlyTheStateRemembersAreSpentAndHandedOn(t *testing.T) {
	s := scenario.Parse(t, "have a\nbut a dead gone\nwant a' restore=s3://backups")
	s.Observed.LastSeen = cluster.LastSeen{UID: "uid", Restored: []string{"first"}, Epoch: 77}
	var last cluster.Roster
	_ = s.Walk(s.Next, func(_ step.Step, before cluster.Observed) { last = before.Roster })
	if !slices.Equal(last.Restored, []string{"first", "id"}) || last.Epoch <= 77 {
		t.Errorf("the roster has the IDs %q at epoch %d", last.Restored, last.Epoch)
	}
	s.Wanted.Restore.ID = "first"
	scenario.RequireLines(t, s.Show(s.Next), "refused (missing)")
}
