package recovery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// grownPastACopy is a cluster that has grown from a to a, b and c. The copy of a is from when it was alone.
func grownPastACopy(t *testing.T, version string) (f *fixture.Fixture, rollBackA func()) {
	f = fixture.New(t, machines.Local, "a")
	f.Version = version
	f.Apply()
	f.PutKey("key", "old")
	rollBackA = f.CopyDisks("a")
	f.SetImage("v1", "b", "c")
	f.Apply()
	f.PutKey("key", "new")
	return f, rollBackA
}

func TestARolledBackFounderRejoinsInsteadOfServingAlone(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V35, func(t *testing.T, version string) {
		f, rollBackA := grownPastACopy(t, version)
		ids := f.RequireVoters("a", "b", "c")
		crashAll(f, "a", "b", "c")
		rollBackA()

		fixture.RequireSequence(t, f.Apply().Steps(), `start "b", "c"`, `remove "a" (its disk has gone back in time)`, `promote "a"`)
		f.RequireRenewed(ids, "a")
		f.RequireKey("key", "new")
		f.RequireSetAside(1, "a")
		f.RequireCalmPlan()
	})
}

func TestASplitBrainIsNamedAndSettledByTheUser(t *testing.T) {
	t.Parallel()
	f, rollBackA := grownPastACopy(t, mirror.V36)
	stopped := crashAll(f, "a", "b", "c")
	rollBackA()
	stopped.bootCutOff("a")
	f.PutThrough("a", "key", "only on a")
	onA := f.PutThrough("a", "more", "only on a")
	stopped.boot("b", "c")
	onB := awaitMember(f, "b")
	pids := f.LocalPIDs("a", "b", "c")

	requireUnhealthy(f)
	fixture.RequireText(t, f.ApplyError(), "two histories", fmt.Sprintf("serving, at revision %d", onA), fmt.Sprintf("serving, at revision %d", onB), "member =")
	f.ClusterHCL = fixture.RestoreHCL("split", "survivor")
	fixture.RequireText(t, f.PlanError(), "two histories")
	f.ClusterHCL = fixture.RestoreHCL("split", "hosts", `member = "b"`)
	fixture.RequireText(t, f.PlanError(), "chooses among survivors")
	f.ClusterHCL = fixture.RestoreHCL("split", "survivor", `member = "z"`)
	fixture.RequireText(t, f.PlanError(), `the member "z"`)
	f.ClusterHCL = fixture.RestoreHCL("split", "survivor", `member = "b"`)
	f.Members = `{ b = etcd_host.node["b"] }`
	fixture.RequireText(t, f.PlanError(), `the machine of "a"`, "would be destroyed")
	f.RequireLocalPIDs(pids, "a", "b", "c")

	f.Members = "etcd_host.node"
	f.Apply()
	f.RequireKey("more", "")
	if revision := f.RequireKey("key", "new"); revision < onA+fixture.DefaultBump {
		t.Fatalf("the revision is %d, and clients of the other side have seen %d", revision, onA)
	}
	f.RequireVoters("a", "b", "c")
	f.RequireSetAside(1, "a", "b", "c")
	f.RequireCalmPlan()
}

func TestTheNewerDataOutlivesAFounderThatBootsFromItsOldDisk(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Login += "\nconnect_timeout = \"3s\""
	f.Apply()
	a := f.HostOf("a")
	a.Run(t, `systemctl kill -s STOP 'etcd-member-*'; cp -a --sparse=always "$1" /var/copy; systemctl kill -s CONT 'etcd-member-*'`, fixture.UsualFolder)
	f.SetImage("v1", "b", "c")
	f.Apply()
	f.PutThrough("b", "key", "new")
	f.HostOf("c").PowerOff(t)
	a.Run(t, `systemctl kill -s STOP 'etcd-member-*'; rm -r "$1"; mv /var/copy "$1"`, fixture.UsualFolder)
	a.PowerOff(t)
	a.Boot(t)
	awaitMember(f, "a")

	fixture.RequireText(t, f.ApplyError(), "gone back in time", "The newest data is on:\n  - \"b\"")
	f.Drop("b", "c")
	fixture.RequireText(t, f.PlanError(), "gone back in time")
	f.SetImage("v1", "b", "c")
	fixture.RequireText(t, f.HostOf("b").Run(t, `ls "$1"/data/member/snap`, fixture.UsualFolder), "db")

	f.Setenv("TF_ETCD_GONE_MACHINES", f.Machines.Named("c").ID)
	f.Members, f.ClusterHCL = `{ b = etcd_host.node["b"] }`, fixture.RestoreHCL("newest", "survivor")
	f.Apply()
	f.RequireKey("key", "new")
	fixture.RequireText(t, a.Run(t, `ls "$1"/set-aside/*/data/member/snap`, fixture.UsualFolder), "db")
}

func TestARolledBackMajorityIsNeitherStartedNorRebuiltFrom(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V37, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c")
		f.Version = version
		f.Apply()
		rollBack := f.CopyDisks("a", "b")
		f.PutThrough("c", "first", "new")
		f.PutThrough("c", "last", "new")
		stopped := crashAll(f, "a", "b", "c")
		rollBack()

		fixture.RequireText(t, f.ApplyError(), "gone back in time", "The newest data is on:\n  - \"c\"", `from = "survivor"`)
		f.RequireStopped("a", "b", "c")

		// Started by hand, the pair elects a leader, and so gets the higher term.
		stopped.boot("a", "b")
		awaitMember(f, "a")
		requireUnhealthy(f)
		f.ClusterHCL = fixture.RestoreHCL("recovery", "survivor")
		fixture.RequireText(t, f.Apply().Output, "REBUILDS")
		f.RequireKey("first", "new")
		f.RequireKey("last", "new")
		f.RequireVoters("a", "b", "c")
		f.RequireCalmPlan()
	})
}

// No log marks its last write as committed, so nothing proves this rollback.
func TestTheLastWriteOutlivesARollbackOfTheOthers(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	awaitMember(f, "a")
	awaitMember(f, "b")
	rollBack := f.CopyDisks("a", "b")
	f.PutThrough("c", "last", "new")
	crashAll(f, "a", "b", "c")
	rollBack()

	f.ClusterHCL = fixture.RestoreHCL("if need be", "survivor")
	f.Apply()
	f.RequireKey("last", "new")
	f.RequireVoters("a", "b", "c")
}

func TestOnlyTheStateKnowsThatEveryDiskWentBack(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "old")
	rollBack := f.CopyDisks("a")
	newest := f.PutKey("key", "new")
	f.Apply()
	stopped := crashAll(f, "a")
	rollBack()

	fixture.RequireText(t, f.ApplyError(), "has gone back in time", fmt.Sprintf("at revision %d", newest), `from = "hosts"`)
	f.RequireStopped("a")
	stopped.boot("a")
	awaitMember(f, "a")
	requireUnhealthy(f)

	pids := f.LocalPIDs("a")
	f.ClusterHCL = fixture.RestoreHCL("as it is", "hosts")
	f.Apply()
	f.RequireLocalPIDs(pids, "a")
	f.RequireKey("key", "old")
	f.RequireCalmPlan()
}

func TestARestoreByHandIsAcceptedWithNoOutage(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	f.PutKey("key", "saved")
	snapshot, id := filepath.Join(t.TempDir(), "saved.db"), f.OutputString("cluster_id")
	f.SaveWithEtcdctl(snapshot)
	f.PutKey("key", "unwanted")
	stopped := crashAll(f, "a", "b", "c")
	restoreByHand(f, snapshot, "a", "b", "c")
	fixture.RequireText(t, f.ApplyError(), "was restored by hand")
	f.RequireStopped("a", "b", "c")
	stopped.boot("a", "b", "c")
	for _, name := range []string{"a", "b", "c"} {
		awaitMember(f, name)
	}
	pids := f.LocalPIDs("a", "b", "c")
	f.StartWriter()

	warnings := strings.Join(f.Plan().Warnings, "\n")
	if fixture.RequireText(t, warnings, "was restored by hand", `from = "hosts"`); strings.Contains(warnings, "no quorum") {
		t.Fatalf("the members serve, but the plan says:\n%s", warnings)
	}
	f.ClusterHCL = fixture.RestoreHCL("by hand", "hosts")
	plan := f.Plan()
	if steps := f.Steps(plan); len(steps) != 2 {
		t.Fatalf("the plan has the steps %q", steps)
	}
	fixture.RequireSequence(t, f.Apply(plan.File).Steps(), "accept the data", "compare the hashes")
	f.RequireLocalPIDs(pids, "a", "b", "c")
	f.RequireKey("key", "saved")
	if f.OutputString("cluster_id") == id {
		t.Fatal("cluster_id is still that of the earlier data")
	}
	f.FinishUnbroken()
}

func TestOneStoppedMemberThatWasRestoredByHandRegrowsTheCluster(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b")
	f.Apply()
	f.PutKey("key", "saved")
	snapshot := filepath.Join(t.TempDir(), "saved.db")
	awaitMember(f, "a")
	f.SaveWithEtcdctl(snapshot)
	f.PutKey("key", "unwanted")
	crashAll(f, "a", "b")
	restoreByHand(f, snapshot, "a")

	f.ClusterHCL = fixture.RestoreHCL("by hand", "hosts")
	f.Members = `{ a = etcd_host.node["a"] }`
	fixture.RequireText(t, f.PlanError(), `the machine of "b"`, "would be destroyed")
	f.Members = "etcd_host.node"
	f.Apply()
	f.RequireKey("key", "saved")
	f.RequireVoters("a", "b")
	f.RequireSetAside(1, "b")
	f.RequireCalmPlan()
}

func TestAFailedRebuildNeverAdvisesMovingTheOnlyCopy(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b")
	f.Apply()
	f.PutThrough("a", "key", "last copy")
	crashAll(f, "a", "b")
	f.Succeed(os.RemoveAll(f.MemberPath("b", "data")))
	// The scratch copy cannot be made where a file has its folder's name.
	f.Succeed(os.WriteFile(f.MemberPath("a", "restore"), nil, 0o600))

	f.ClusterHCL = fixture.RestoreHCL("recovery", "survivor")
	failure := f.ApplyError()
	if fixture.RequireText(t, failure, `The data of "a" is unchanged`, "only survivor"); strings.Contains(failure, "away") {
		t.Fatalf("the advice is to move the last copy away:\n%s", failure)
	}
	f.Succeed(os.Remove(f.MemberPath("a", "restore")))
	f.Apply()
	f.RequireKey("key", "last copy")
}

// The rolled-back pair reaches the term and passes the index of c, so raft takes c for an ordinary follower.
func TestTwoHistoriesUnderOneLeaderAreFoundByTheirHashes(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	awaitMember(f, "a")
	awaitMember(f, "b")
	rollBack := f.CopyDisks("a", "b")
	stopped := crashAll(f, "a", "b", "c")
	stopped.boot("a", "b")
	awaitMember(f, "a")
	stopped.boot("c")
	for i := range 5 {
		f.PutThrough("c", fmt.Sprint("on c ", i), "new")
	}
	c := f.ProcessOf("c")
	f.Succeed(c.Signal(syscall.SIGSTOP))
	crashAll(f, "a", "b")
	rollBack()
	stopped.boot("a", "b")
	for i := range 20 {
		f.PutThrough("a", fmt.Sprint("on a ", i), "new")
	}
	f.Succeed(c.Signal(syscall.SIGCONT))
	f.StartWriter()

	requireUnhealthy(f)
	f.SetImage("v2", "c")
	fixture.RequireText(t, f.PlanError(), "two histories")
}

func TestMembersRestoredByHandFromDifferentSnapshotsStayUnhealthy(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	older, newer := filepath.Join(t.TempDir(), "older.db"), filepath.Join(t.TempDir(), "newer.db")
	for _, snapshot := range []string{older, newer} {
		f.PutKey("key", snapshot)
		awaitMember(f, "a")
		f.SaveWithEtcdctl(snapshot)
	}
	stopped := crashAll(f, "a", "b", "c")
	restoreByHand(f, older, "a", "b", "c")
	f.Succeed(os.Rename(f.MemberPath("a", "data"), f.MemberPath("a", "older")))
	restoreByHand(f, newer, "a", "b", "c")
	f.Succeed(os.RemoveAll(f.MemberPath("a", "data")))
	f.Succeed(os.Rename(f.MemberPath("a", "older"), f.MemberPath("a", "data")))
	stopped.boot("a", "b", "c")
	awaitMember(f, "a")

	f.ClusterHCL = fixture.RestoreHCL("by hand", "hosts")
	fixture.RequireText(t, f.ApplyError(), "differs from the others'", "restore a snapshot")
	requireUnhealthy(f)
	f.ClusterHCL = fixture.RestoreHCL("properly", newer)
	f.Apply()
	f.RequireKey("key", newer)
}

func TestDataFromBeforeARestoreIsNotTakenForARestoreByHand(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b")
	f.Apply()
	snapshot, earlier := filepath.Join(t.TempDir(), "saved.db"), filepath.Join(t.TempDir(), "data")
	f.SaveWithEtcdctl(snapshot)
	crashAll(f, "a")
	f.Succeed(os.CopyFS(earlier, os.DirFS(f.MemberPath("a", "data"))))
	f.ClusterHCL = fixture.RestoreHCL("first", snapshot)
	f.Apply()
	f.PutThrough("b", "key", "new")
	crashAll(f, "a", "b")
	f.Succeed(os.RemoveAll(f.MemberPath("a", "data")))
	f.Succeed(os.CopyFS(f.MemberPath("a", "data"), os.DirFS(earlier)))

	fixture.RequireText(t, f.ApplyError(), "from before a restore", "The newest data is on:\n  - \"b\"", `member = "b"`)
	f.ClusterHCL = fixture.RestoreHCL("second", "survivor", `member = "b"`)
	f.Apply()
	f.RequireKey("key", "new")
}
