package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestARestoreIsNotReportedAsThatOfAnotherSnapshot(t *testing.T) {
	monday, tuesday := cluster.Snapshot{URL: "monday.db", SHA256: "1"}, cluster.Snapshot{URL: "tuesday.db", SHA256: "2"}
	s := parseScenario(t, "have a\nwant a restore=s3://backups")
	s.wanted.Restore.Snapshot = monday
	var installed []cluster.Observed
	refusal := s.walk(s.next, func(_ step.Step, before cluster.Observed) {
		if before.InstalledRestore() != nil {
			before.Hosts = slices.Clone(before.Hosts)
			installed = append(installed, before)
		}
	})
	if refusal != nil || len(installed) == 0 {
		t.Fatalf("the restore did not run: %v", refusal)
	}
	s.wanted.Restore.Snapshot = tuesday
	for _, s.observed = range installed {
		requireLines(t, s.show(s.next), "refused (unsupported): the plan names tuesday.db (revision 0), but an earlier apply has restored monday.db")
	}
}

func TestIDsThatOnlyTheStateRemembersAreSpentAndHandedOn(t *testing.T) {
	s := parseScenario(t, "have a\nbut a dead gone\nwant a' restore=s3://backups")
	s.observed.LastSeen = cluster.LastSeen{UID: "uid", Restored: []string{"first"}, Epoch: 77}
	var last cluster.Roster
	_ = s.walk(s.next, func(_ step.Step, before cluster.Observed) { last = before.Roster })
	if !slices.Equal(last.Restored, []string{"first", "id"}) || last.Epoch <= 77 {
		t.Errorf("the roster has the IDs %q at epoch %d", last.Restored, last.Epoch)
	}
	s.wanted.Restore.ID = "first"
	requireLines(t, s.show(s.next), "refused (missing)")
}

func TestTheSafetySnapshotGoesToAHostThatStays(t *testing.T) {
	for _, mishap := range []string{"", "but a,b,c stopped\n"} {
		s := parseScenario(t, "have a b c\n"+mishap+"want a' b' c' restore=s3://backups")
		next := firstStep[step.SafetySnapshot](t, s, s.next)
		if want := []cluster.Host{hostOf("a'"), hostOf("b'"), hostOf("c'")}; !slices.Equal(next.Keepers, want) || next.BestEffort {
			t.Errorf("%q: the keepers are %v, and BestEffort is %t", mishap, next.Keepers, next.BestEffort)
		}
	}
}

func TestARestoredRosterOutranksThoseOfHostsThatComeBack(t *testing.T) {
	s := parseScenario(t, "have a b c\nbut a,b,c dead gone\nwant a' restore=s3://backups")
	s.observed.At = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var epoch uint64
	_ = s.walk(s.next, func(_ step.Step, before cluster.Observed) { epoch = before.Roster.Epoch })
	if epoch <= 1_000_000 {
		t.Errorf("its epoch is %d, which a lost host's roster may exceed", epoch)
	}
}

func TestOnlyTheClusterActsDuringARestore(t *testing.T) {
	const refused = `refused (unsupported): cluster "main" is in the middle of a restore`
	s := parseScenario(t, "have a b c\nwant x:voter")
	s.observed.Roster.Restoring = &cluster.Restoring{ID: "id", Switched: true}
	requireLines(t, s.show(s.next), refused)
	requireLines(t, s.show(func(o cluster.Observed) plan.Decision { return plan.Act(cluster.Action{Restart: true}, s.wanted, o) }), refused)
}
