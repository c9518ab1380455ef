package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// grownPastACopy is a cluster that has grown from a to a, b and c. The copy of a is from when it was alone.
func grownPastACopy(t *testing.T, version string) (f *fixture, rollBackA func()) {
	f = newFixture(t, machines.Local, "a")
	f.Version = version
	f.Apply()
	f.putKey("key", "old")
	rollBackA = f.copyDisks("a")
	f.setImage("v1", "b", "c")
	f.Apply()
	f.putKey("key", "new")
	return f, rollBackA
}

func TestARolledBackFounderRejoinsInsteadOfServingAlone(t *testing.T) {
	t.Parallel()
	onMinors(t, mirror.V35, func(t *testing.T, version string) {
		f, rollBackA := grownPastACopy(t, version)
		ids := f.requireVoters("a", "b", "c")
		f.crashAll("a", "b", "c")
		rollBackA()

		requireSequence(t, f.Apply().Steps(), `start "b", "c"`, `remove "a" (its disk has gone back in time)`, `promote "a"`)
		f.requireRenewed(ids, "a")
		f.requireKey("key", "new")
		f.requireSetAside(1, "a")
		f.requireCalmPlan()
	})
}

func TestASplitBrainIsNamedAndSettledByTheUser(t *testing.T) {
	t.Parallel()
	f, rollBackA := grownPastACopy(t, mirror.V36)
	stopped := f.crashAll("a", "b", "c")
	rollBackA()
	stopped.bootCutOff("a")
	f.putThrough("a", "key", "only on a")
	onA := f.putThrough("a", "more", "only on a")
	stopped.boot("b", "c")
	onB := f.awaitMember("b")
	pids := f.localPIDs("a", "b", "c")

	f.requireUnhealthy()
	requireText(t, f.ApplyError(), "two histories", fmt.Sprintf("serving, at revision %d", onA), fmt.Sprintf("serving, at revision %d", onB), "member =")
	f.ClusterHCL = restoreHCL("split", "survivor")
	requireText(t, f.PlanError(), "two histories")
	f.ClusterHCL = restoreHCL("split", "hosts", `member = "b"`)
	requireText(t, f.PlanError(), "chooses among survivors")
	f.ClusterHCL = restoreHCL("split", "survivor", `member = "z"`)
	requireText(t, f.PlanError(), `the member "z"`)
	f.ClusterHCL = restoreHCL("split", "survivor", `member = "b"`)
	f.Members = `{ b = etcd_host.node["b"] }`
	requireText(t, f.PlanError(), `the machine of "a"`, "would be destroyed")
	f.requireLocalPIDs(pids, "a", "b", "c")

	f.Members = "etcd_host.node"
	f.Apply()
	f.requireKey("more", "")
	if revision := f.requireKey("key", "new"); revision < onA+defaultBump {
		t.Fatalf("the revision is %d, and clients of the other side have seen %d", revision, onA)
	}
	f.requireVoters("a", "b", "c")
	f.requireSetAside(1, "a", "b", "c")
	f.requireCalmPlan()
}

func TestTheNewerDataOutlivesAFounderThatBootsFromItsOldDisk(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.SSH, "a")
	f.Login += "\nconnect_timeout = \"3s\""
	f.Apply()
	a := f.hostOf("a")
	a.Run(t, `systemctl kill -s STOP 'etcd-member-*'; cp -a --sparse=always "$1" /var/copy; systemctl kill -s CONT 'etcd-member-*'`, usualFolder)
	f.setImage("v1", "b", "c")
	f.Apply()
	f.putThrough("b", "key", "new")
	f.hostOf("c").PowerOff(t)
	a.Run(t, `systemctl kill -s STOP 'etcd-member-*'; rm -r "$1"; mv /var/copy "$1"`, usualFolder)
	a.PowerOff(t)
	a.Boot(t)
	f.awaitMember("a")

	requireText(t, f.ApplyError(), "gone back in time", "The newest data is on:\n  - \"b\"")
	f.drop("b", "c")
	requireText(t, f.PlanError(), "gone back in time")
	f.setImage("v1", "b", "c")
	requireText(t, f.hostOf("b").Run(t, `ls "$1"/data/member/snap`, usualFolder), "db")

	f.Setenv("TF_ETCD_GONE_MACHINES", f.Machines.Named("c").ID)
	f.Members, f.ClusterHCL = `{ b = etcd_host.node["b"] }`, restoreHCL("newest", "survivor")
	f.Apply()
	f.requireKey("key", "new")
	requireText(t, a.Run(t, `ls "$1"/set-aside/*/data/member/snap`, usualFolder), "db")
}

func TestARolledBackMajorityIsNeitherStartedNorRebuiltFrom(t *testing.T) {
	t.Parallel()
	onMinors(t, mirror.V37, func(t *testing.T, version string) {
		f := newFixture(t, machines.Local, "a", "b", "c")
		f.Version = version
		f.Apply()
		rollBack := f.copyDisks("a", "b")
		f.putThrough("c", "first", "new")
		f.putThrough("c", "last", "new")
		stopped := f.crashAll("a", "b", "c")
		rollBack()

		requireText(t, f.ApplyError(), "gone back in time", "The newest data is on:\n  - \"c\"", `from = "survivor"`)
		f.requireStopped("a", "b", "c")

		// Started by hand, the pair elects a leader, and so gets the higher term.
		stopped.boot("a", "b")
		f.awaitMember("a")
		f.requireUnhealthy()
		f.ClusterHCL = restoreHCL("recovery", "survivor")
		requireText(t, f.Apply().Output, "REBUILDS")
		f.requireKey("first", "new")
		f.requireKey("last", "new")
		f.requireVoters("a", "b", "c")
		f.requireCalmPlan()
	})
}

// No log marks its last write as committed, so nothing proves this rollback.
func TestTheLastWriteOutlivesARollbackOfTheOthers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Apply()
	f.awaitMember("a")
	f.awaitMember("b")
	rollBack := f.copyDisks("a", "b")
	f.putThrough("c", "last", "new")
	f.crashAll("a", "b", "c")
	rollBack()

	f.ClusterHCL = restoreHCL("if need be", "survivor")
	f.Apply()
	f.requireKey("last", "new")
	f.requireVoters("a", "b", "c")
}

func TestOnlyTheStateKnowsThatEveryDiskWentBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.putKey("key", "old")
	rollBack := f.copyDisks("a")
	newest := f.putKey("key", "new")
	f.Apply()
	stopped := f.crashAll("a")
	rollBack()

	requireText(t, f.ApplyError(), "has gone back in time", fmt.Sprintf("at revision %d", newest), `from = "hosts"`)
	f.requireStopped("a")
	stopped.boot("a")
	f.awaitMember("a")
	f.requireUnhealthy()

	pids := f.localPIDs("a")
	f.ClusterHCL = restoreHCL("as it is", "hosts")
	f.Apply()
	f.requireLocalPIDs(pids, "a")
	f.requireKey("key", "old")
	f.requireCalmPlan()
}

func TestARestoreByHandIsAcceptedWithNoOutage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Apply()
	f.putKey("key", "saved")
	snapshot, id := filepath.Join(t.TempDir(), "saved.db"), f.OutputString("cluster_id")
	f.saveWithEtcdctl(snapshot)
	f.putKey("key", "unwanted")
	stopped := f.crashAll("a", "b", "c")
	f.restoreByHand(snapshot, "a", "b", "c")
	requireText(t, f.ApplyError(), "was restored by hand")
	f.requireStopped("a", "b", "c")
	stopped.boot("a", "b", "c")
	for _, name := range []string{"a", "b", "c"} {
		f.awaitMember(name)
	}
	pids := f.localPIDs("a", "b", "c")
	f.startWriter()

	warnings := strings.Join(f.Plan().Warnings, "\n")
	if requireText(t, warnings, "was restored by hand", `from = "hosts"`); strings.Contains(warnings, "no quorum") {
		t.Fatalf("the members serve, but the plan says:\n%s", warnings)
	}
	f.ClusterHCL = restoreHCL("by hand", "hosts")
	plan := f.Plan()
	if steps := f.steps(plan); len(steps) != 2 {
		t.Fatalf("the plan has the steps %q", steps)
	}
	requireSequence(t, f.Apply(plan.File).Steps(), "accept the data", "compare the hashes")
	f.requireLocalPIDs(pids, "a", "b", "c")
	f.requireKey("key", "saved")
	if f.OutputString("cluster_id") == id {
		t.Fatal("cluster_id is still that of the earlier data")
	}
	f.finishUnbroken()
}

func TestOneStoppedMemberThatWasRestoredByHandRegrowsTheCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b")
	f.Apply()
	f.putKey("key", "saved")
	snapshot := filepath.Join(t.TempDir(), "saved.db")
	f.awaitMember("a")
	f.saveWithEtcdctl(snapshot)
	f.putKey("key", "unwanted")
	f.crashAll("a", "b")
	f.restoreByHand(snapshot, "a")

	f.ClusterHCL = restoreHCL("by hand", "hosts")
	f.Members = `{ a = etcd_host.node["a"] }`
	requireText(t, f.PlanError(), `the machine of "b"`, "would be destroyed")
	f.Members = "etcd_host.node"
	f.Apply()
	f.requireKey("key", "saved")
	f.requireVoters("a", "b")
	f.requireSetAside(1, "b")
	f.requireCalmPlan()
}

func TestAFailedRebuildNeverAdvisesMovingTheOnlyCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b")
	f.Apply()
	f.putThrough("a", "key", "last copy")
	f.crashAll("a", "b")
	f.succeed(os.RemoveAll(f.memberPath("b", "data")))
	// The scratch copy cannot be made where a file has its folder's name.
	f.succeed(os.WriteFile(f.memberPath("a", "restore"), nil, 0o600))

	f.ClusterHCL = restoreHCL("recovery", "survivor")
	failure := f.ApplyError()
	if requireText(t, failure, `The data of "a" is unchanged`, "only survivor"); strings.Contains(failure, "away") {
		t.Fatalf("the advice is to move the last copy away:\n%s", failure)
	}
	f.succeed(os.Remove(f.memberPath("a", "restore")))
	f.Apply()
	f.requireKey("key", "last copy")
}

// The rolled-back pair reaches the term and passes the index of c, so raft takes c for an ordinary follower.
func TestTwoHistoriesUnderOneLeaderAreFoundByTheirHashes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Apply()
	f.awaitMember("a")
	f.awaitMember("b")
	rollBack := f.copyDisks("a", "b")
	stopped := f.crashAll("a", "b", "c")
	stopped.boot("a", "b")
	f.awaitMember("a")
	stopped.boot("c")
	for i := range 5 {
		f.putThrough("c", fmt.Sprint("on c ", i), "new")
	}
	c := f.processOf("c")
	f.succeed(c.Signal(syscall.SIGSTOP))
	f.crashAll("a", "b")
	rollBack()
	stopped.boot("a", "b")
	for i := range 20 {
		f.putThrough("a", fmt.Sprint("on a ", i), "new")
	}
	f.succeed(c.Signal(syscall.SIGCONT))
	f.startWriter()

	f.requireUnhealthy()
	f.setImage("v2", "c")
	requireText(t, f.PlanError(), "two histories")
}

func TestMembersRestoredByHandFromDifferentSnapshotsStayUnhealthy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Apply()
	older, newer := filepath.Join(t.TempDir(), "older.db"), filepath.Join(t.TempDir(), "newer.db")
	for _, snapshot := range []string{older, newer} {
		f.putKey("key", snapshot)
		f.awaitMember("a")
		f.saveWithEtcdctl(snapshot)
	}
	stopped := f.crashAll("a", "b", "c")
	f.restoreByHand(older, "a", "b", "c")
	f.succeed(os.Rename(f.memberPath("a", "data"), f.memberPath("a", "older")))
	f.restoreByHand(newer, "a", "b", "c")
	f.succeed(os.RemoveAll(f.memberPath("a", "data")))
	f.succeed(os.Rename(f.memberPath("a", "older"), f.memberPath("a", "data")))
	stopped.boot("a", "b", "c")
	f.awaitMember("a")

	f.ClusterHCL = restoreHCL("by hand", "hosts")
	requireText(t, f.ApplyError(), "differs from the others'", "restore a snapshot")
	f.requireUnhealthy()
	f.ClusterHCL = restoreHCL("properly", newer)
	f.Apply()
	f.requireKey("key", newer)
}

func TestDataFromBeforeARestoreIsNotTakenForARestoreByHand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b")
	f.Apply()
	snapshot, earlier := filepath.Join(t.TempDir(), "saved.db"), filepath.Join(t.TempDir(), "data")
	f.saveWithEtcdctl(snapshot)
	f.crashAll("a")
	f.succeed(os.CopyFS(earlier, os.DirFS(f.memberPath("a", "data"))))
	f.ClusterHCL = restoreHCL("first", snapshot)
	f.Apply()
	f.putThrough("b", "key", "new")
	f.crashAll("a", "b")
	f.succeed(os.RemoveAll(f.memberPath("a", "data")))
	f.succeed(os.CopyFS(f.memberPath("a", "data"), os.DirFS(earlier)))

	requireText(t, f.ApplyError(), "from before a restore", "The newest data is on:\n  - \"b\"", `member = "b"`)
	f.ClusterHCL = restoreHCL("second", "survivor", `member = "b"`)
	f.Apply()
	f.requireKey("key", "new")
}
