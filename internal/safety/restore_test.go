package safety_test

import (
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestARestoreIsNotReportedAsThatOfAnotherSnapshot(t *testing.T) {
	monday, tuesday := cluster.Snapshot{URL: "monday.db", SHA256: "1"}, cluster.Snapshot{URL: "tuesday.db", SHA256: "2"}
	s := scenario.Parse(t, "have a\nwant a restore=s3://backups")
	s.Wanted.Restore.Snapshot = monday
	var installed []cluster.Observed
	refusal := s.Walk(s.Next, func(_ step.Step, before cluster.Observed) {
		if before.InstalledRestore() != nil {
			before.Hosts = slices.Clone(before.Hosts)
			installed = append(installed, before)
		}
	})
	if refusal != nil || len(installed) == 0 {
		t.Fatalf("the restore did not run: %v", refusal)
	}
	s.Wanted.Restore.Snapshot = tuesday
	for _, s.Observed = range installed {
		scenario.RequireLines(t, s.Show(s.Next), "refused (unsupported): the plan names tuesday.db (revision 0), but an earlier apply has restored monday.db")
	}
}

func TestARestoredRosterOutranksThoseOfHostsThatComeBack(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nbut a,b,c dead gone\nwant a' restore=s3://backups")
	s.Observed.At = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var epoch uint64
	_ = s.Walk(s.Next, func(_ step.Step, before cluster.Observed) { epoch = before.Roster.Epoch })
	if epoch <= 1_000_000 {
		t.Errorf("its epoch is %d, which a lost host's roster may exceed", epoch)
	}
}

func TestOnlyTheClusterActsDuringARestore(t *testing.T) {
	const refused = `refused (unsupported): cluster "main" is in the middle of a restore`
	s := scenario.Parse(t, "have a b c\nwant x:voter")
	s.Observed.Roster.Restoring = &cluster.Restoring{ID: "id", Switched: true}
	scenario.RequireLines(t, s.Show(s.Next), refused)
	scenario.RequireLines(t, s.Show(func(o cluster.Observed) plan.Decision { return plan.Act(cluster.Action{Restart: true}, s.Wanted, o) }), refused)
}
