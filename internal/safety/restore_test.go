package safety_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

func TestCheckNamedSnapshot(t *testing.T) {
	cases{
		{"no restore is asked for", "", allowed},
		{"the plan named no snapshot", fromSnapshot + "cluster: restored last-restore=monday", allowed},
		{"a new id", fromSnapshot + "cluster: plans=monday", allowed},
		{"a new id for another snapshot",
			fromSnapshot + "cluster: plans=tuesday last-restore=monday last-id=earlier", allowed},
		{"the named snapshot has been restored",
			fromSnapshot + "cluster: restored plans=monday last-restore=monday", allowed},
		{"another would be reported as restored",
			fromSnapshot + "cluster: restored plans=tuesday last-restore=monday", "has restored monday"},
		{"the id went to a rebuild from a survivor",
			fromSnapshot + "cluster: plans=monday last-id=id", "has used the id"},
		{"the id was spent before the last restore",
			fromSnapshot + "cluster: restored plans=monday last-restore=monday last-id=later", "has used the id"},
	}.refusals(t, ofCluster(safety.CheckNamedSnapshot))
}

func TestCheckNoRestoreUnderWay(t *testing.T) {
	cases{
		{"an etcd_member would act on a half-restored cluster", asMember + "cluster: restoring", "middle of a restore"},
		{"there is no restore", asMember, allowed},
		{"the cluster finishes it", "cluster: restoring", allowed},
	}.refusals(t, ofCluster(safety.CheckNoRestoreUnderWay))
}

func TestCheckOldClusterCanBeStopped(t *testing.T) {
	cases{
		{"all are in reach", fromSnapshot, allowed},
		{"a member would go on taking writes", fromSnapshot + "but b no-ssh", "unreachable: cannot restore"},
		{"a lost state's old restore block would replace live data", fromSnapshot + "cluster: creates", "occupied"},
		{"a create on blank hosts", fromSnapshot + "but a,b,c blank; cluster: creates", allowed},
		{"a create that was cut short", fromSnapshot + "cluster: creates restoring creating", allowed},
		{"the restore that was cut short was no create", fromSnapshot + "cluster: creates restoring", "occupied"},
		{"a stranger would go on taking writes",
			fromSnapshot + "but s stranger", `unsupported|does not run member "s"`},
		{"a missing minority cannot serve", fromSnapshot + "but b dead", allowed},
		{"a missing majority may", fromSnapshot + "but b,c dead", "pinned|a quorum between them"},
		{"they are gone", fromSnapshot + "but b,c dead gone", allowed},
		{"all survivors are in sight", fromSurvivor, allowed},
		{"a missing voter may hold the last writes", fromSurvivor + "but b dead", "pinned|!a learner"},
		{"so may a missing learner",
			"have a b c x:learner; but x dead; want a b c restore=survivor", "pinned|a learner is out of reach"},
		{"a snapshot needs no learner's writes",
			"have a b c x:learner; but b,c,x dead; want a b c restore=file.db", `pinned|!"x"`},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.CheckOldClusterCanBeStopped(g.View, *g.Wanted.Restore)
	})
}

func TestMayRebuildFrom(t *testing.T) {
	cases{
		{"a survivor", fromSurvivor, yes},
		{"it has no data", fromSurvivor + "but b wiped", no},
		{"writes would be lost unasked", rolledBack + "want a b c restore=survivor", no},
		{"the user names it", rolledBack + "want a b c restore=survivor member=b", yes},
		{"the user names another", "want a b c restore=survivor member=a", no},
	}.answers(t, func(g given) bool { return safety.MayRebuildFrom(g.View, g.node, g.Wanted.Restore.Member) })
}

func TestCheckSurvivors(t *testing.T) {
	cases{
		{"all survive", fromSurvivor, allowed},
		{"none does", fromSurvivor + "but a,b,c wiped", "unsupported|no host that can be reached"},
		{"a founding has no data", fromSurvivor + "cluster: founding", "no host that can be reached"},
		{"the only copy is in the restore's folder",
			fromSurvivor + "but a,b,c wiped; cluster: restoring", "move restore/seed/data"},
		{"the swap was over",
			fromSurvivor + "but a,b,c wiped; cluster: restoring switched", "no host that can be reached"},
		{"the swap had not begun", fromSurvivor + "cluster: restoring", allowed},
		{"an older etcd cannot read the data", "want a b c restore=survivor version=3.5.37", "newer than version"},
		{"the newer etcd's data is not used", "want a b c restore=survivor member=a; b: ran=3.7.5", allowed},
		{"its version is not on record", fromSurvivor + "b: no-process", allowed},
		{"one side's writes would be lost unasked", twoHistories + "want a b c restore=survivor", "two histories"},
		{"so would those of a restore by hand", fromSurvivor + "logs b=0x/other; b: answers", "restored by hand"},
		{"a rollback loses nothing", rolledBack + "want a b c restore=survivor", allowed},
		{"the name is nobody's", "want a b c restore=survivor member=z", "names no single member"},
		{"the other side's writes are set aside", twoHistories + "want a b c restore=survivor member=a", allowed},
		{"they would be destroyed with their machine",
			twoHistories + "want a b' c restore=survivor member=a", `pinned|machine of "b"`},
		{"the machine that leaves has no more", rolledBack + "want a b' c' restore=survivor member=a", allowed},
		{"the named member follows the quorum's log",
			"logs a=0xz b=0xy; b: for-quorum; want a' b c restore=survivor member=c", `pinned|machine of "a"`},
		{"no log stands for the named member", "logs a=0xy b=0xz; want a b' c restore=survivor member=c", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckSurvivors(g.View, *g.Wanted.Restore) })
}

func TestFullestLogs(t *testing.T) {
	cases{
		{"a committed write would be lost", "logs a=0xy b=0x c=0xy", "[0 2]"},
		{"the last write would be lost", "logs a=0x b=0x.y c=0x", "[1]"},
		{"only the user may choose between histories", twoHistories, "[]"},
	}.outcomes(t, func(g given) string {
		return fmt.Sprint(safety.FullestLogs(lists.Map(g.Nodes, func(n *view.Node) cluster.LogReport { return *n.Log })))
	})
}

func leaving(g given) view.Nodes { return g.Where(func(n *view.Node) bool { return !n.Wanted }) }

func TestCheckOneSnapshotSavesAll(t *testing.T) {
	cases{
		{"one side's writes would be destroyed", twoHistories + "want a b' c", "pinned"},
		{"every machine stays", twoHistories, allowed},
		{"there is one history", "want a b' c", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckOneSnapshotSavesAll(g.View, leaving(g)) })
}

func TestMayRestoreWithoutSnapshot(t *testing.T) {
	cases{
		{"a cluster that serves can give one", "", no},
		{"the data is set aside on a machine that stays", allStopped + "want a b' c'", yes},
		{"nothing would be left of the data", allStopped + "want a' b' c'", no},
	}.answers(t, ofCluster(safety.MayRestoreWithoutSnapshot))
}

func TestCheckSnapshotOutlastsApply(t *testing.T) {
	cases{
		{"a machine stays", "want a b' c'", allowed},
		{"the way back would be destroyed", "want a' b' c'", "unsupported"},
		{"it goes to a bucket", "have a b c backup=s3://backups; want a' b' c'", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.CheckSnapshotOutlastsApply(g.Where(g.Survives).Where(g.Stays), g.Where(g.Survives))
	})
}

func TestCheckAcceptance(t *testing.T) {
	cases{
		{"the other data is set aside", "", allowed},
		{"there is no other data", "have b", allowed},
		{"it would be destroyed with its machines", "want a' b c'", "pinned|data that is given up"},
		{"a missing majority may serve other data", "but a,c dead", "pinned|a quorum between them"},
		{"a missing minority cannot", "but c dead", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckAcceptance(g.View, view.Nodes{g.node}) })
}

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
		scenario.RequireLines(t, s.Show(s.Next), "refused (unsupported): the plan names tuesday.db (revision 0), "+
			"but an earlier apply has restored monday.db")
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
	restart := func(o cluster.Observed) plan.Decision { return plan.Act(cluster.Action{Restart: true}, s.Wanted, o) }
	scenario.RequireLines(t, s.Show(restart), refused)
}
