package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestRollbackInPlaceRunsOnceForEachID(t *testing.T) {
	t.Parallel()
	onMinors(t, mirror.V36, func(t *testing.T, version string) {
		folder := t.TempDir()
		f := newFixture(t, machines.Local, "a", "b", "c")
		f.Version = version
		f.Apply()
		lease := f.putLeasedKey("leased")
		f.putKey("key", "good")
		f.ExtraHCL = snapshotHCL(folder, "")
		f.Apply()
		present, oldID := f.putKey("key", "bad"), f.OutputString("cluster_id")

		f.ClusterHCL = restoreHCL("first", folder, toRevision(present-1))
		plan := f.Plan()
		requireText(t, strings.Join(plan.Warnings, "\n"), "REPLACES ALL DATA", "Every write since that snapshot is lost")
		order := []string{"prepare restored data", "take a snapshot of the present", `stop "a", "b", "c"`, "the restored data", `promote "b"`, `promote "c"`, "compare the hashes"}
		requireSequence(t, f.steps(plan), order...)
		requireSequence(t, f.Apply(plan.File).Steps(), order...)

		restored := f.requireKey("key", "good")
		if want := present + defaultBump; restored != want || f.OutputString("cluster_id") == oldID {
			t.Fatalf("the revision is %d, want %d; the cluster ID went from %s to %s", restored, want, oldID, f.OutputString("cluster_id"))
		}
		f.requireVoters("a", "b", "c")
		f.requireResync(lease, present)
		f.requireSetAside(1, "a", "b", "c")
		f.requireSnapshots(version, 1)
		f.requireCalmPlan()

		// Neither leaving the block, nor taking it out and putting it back, restores again.
		present = f.putKey("key", "newer")
		for _, block := range []string{"", restoreHCL("first", folder)} {
			f.ClusterHCL = block
			f.Apply()
			f.requireKey("key", "newer")
		}

		// The same snapshot again must not take the revision backwards.
		f.drop("b", "c")
		f.ClusterHCL = restoreHCL("second", f.snapshotTaken().URL)
		f.Apply()
		if again := f.requireKey("key", "good"); again <= present {
			t.Fatalf("the revision went from %d back to %d", present, again)
		}
		f.requireVoters("a")
		f.requireCalmPlan()
	})
}

func TestNewClusterStartsFromASnapshot(t *testing.T) {
	t.Parallel()
	origin := newFixture(t, machines.Local, "a")
	origin.Version = mirror.V35
	origin.Apply()
	revision := origin.putKey("key", "cloned")
	folder := t.TempDir()

	clone := newFixture(t, machines.Local, "x", "y")
	clone.ClusterHCL = restoreHCL("clone", folder, "bump_revision = 0")
	requireText(t, clone.PlanError(), "No snapshots", folder)

	// A Create that fails after the data is in place still leaves hosts that can be replaced.
	origin.saveWithEtcdctl(filepath.Join(folder, "by-hand.db"))
	clone.killRollAt(`step done: add "y"`, 1)
	clone.setImage("v2", "x", "y")
	clone.Apply()
	if got := clone.requireKey("key", "cloned"); got != revision {
		t.Fatalf("the revision is %d, want %d", got, revision)
	}
	clone.requireVoters("x", "y")
	clone.requireCalmPlan()

	// With every machine gone, the block that stayed in place restores nothing. A new id does.
	for _, name := range []string{"x", "y"} {
		clone.Machines.Vanish(clone.Machines.Named(name))
	}
	clone.drop("y")
	requireText(t, clone.ApplyError(), "never founds an empty cluster", "a new id")
	clone.ClusterHCL = restoreHCL("after the fire", folder)
	clone.Apply()
	clone.requireKey("key", "cloned")
	clone.requireCalmPlan()
}

func TestBadSnapshotChangesNothing(t *testing.T) {
	t.Parallel()
	identity, err := age.GenerateX25519Identity()
	noError(t, err)
	stranger, err := age.GenerateX25519Identity()
	noError(t, err)
	dir := t.TempDir()
	newer := newFixture(t, machines.Local, "a")
	newer.Version = mirror.V37
	newer.Apply()
	newer.saveWithEtcdctl(filepath.Join(dir, "newer.db"))

	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.putKey("key", "sealed")
	f.saveWithEtcdctl(filepath.Join(dir, "whole.db"))
	f.ExtraHCL = snapshotHCL(filepath.Join(dir, "sealed"), fmt.Sprintf("recipients = [%q]", identity.Recipient()))
	f.Apply()
	whole, err := os.ReadFile(filepath.Join(dir, "whole.db"))
	noError(t, err)
	altered := slices.Clone(whole)
	altered[len(altered)/2] ^= 1
	noError(t, os.WriteFile(filepath.Join(dir, "altered.db"), altered, 0o600))
	noError(t, os.WriteFile(filepath.Join(dir, "short.db"), whole[:len(whole)/2], 0o600))

	f.startWriter()
	pids := f.localPIDs("a")
	f.ProviderHCL = fmt.Sprintf("snapshot_identities = [%q]", stranger)
	for from, cause := range map[string]string{
		"short.db": "truncated", "altered.db": "altered", "newer.db": "newer etcd", "missing.db": "missing.db", "whole.db/below": "below",
	} {
		f.ClusterHCL = restoreHCL("bad", filepath.Join(dir, from))
		_, failure, _ := strings.Cut(f.PlanError(), "Error:")
		requireText(t, failure, cause)
	}
	f.ClusterHCL = restoreHCL("bad", f.snapshotTaken().URL)
	requireText(t, f.PlanError(), "other recipients", "snapshot_identities")
	f.ProviderHCL = ""
	requireText(t, f.PlanError(), "it is encrypted", "snapshot_identities")
	f.ClusterHCL = ""
	f.requireLocalPIDs(pids, "a")
	f.finishUnbroken()

	f.putKey("key", "later")
	f.ExtraHCL += fmt.Sprintf("resource \"terraform_data\" \"key\" { input = %q }", identity)
	f.ProviderHCL, f.ClusterHCL = "snapshot_identities = [terraform_data.key.output]", restoreHCL("bad", f.snapshotTaken().URL)
	requireText(t, f.Apply().Output, "cannot be named yet")
	f.requireKey("key", "sealed")
}

func TestKilledRestoreResumes(t *testing.T) {
	t.Parallel()
	points := []string{"prepare restored data", "take a snapshot", `stop "a"`, `give "a" the restored data`, `start "a"`, `add "b"`, `promote "c"`}
	if !testbed.Soak() {
		points = []string{points[2], points[3], points[5]}
	}
	folder := t.TempDir()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = restoreOutputsHCL
	f.Apply()
	f.putKey("key", "good")
	f.saveWithEtcdctl(filepath.Join(folder, "good.db"))
	anyRevision := toRevision(defaultBump)

	// Until the restored data is installed, taking the block out again loses nothing.
	f.putKey("key", "kept")
	f.ClusterHCL = restoreHCL("reverted", folder, anyRevision)
	f.killRollAt(`step started: stop "a"`, 1)
	f.ClusterHCL = ""
	f.Apply()
	f.requireKey("key", "kept")
	f.requireCalmPlan()

	f.ClusterHCL = restoreHCL("resumed", folder, anyRevision)
	for _, point := range points {
		if !f.interruptAt(syscall.SIGKILL, "step done: "+point, 1) {
			t.Logf("an earlier apply got past %s before it died", point)
		}
		if strings.HasPrefix(point, "stop") {
			// From here on, newer data in the folder makes no difference.
			f.succeed(os.WriteFile(filepath.Join(folder, "newer.db"), snapshottest.New(t, 1000, 10), 0o600))
		}
	}
	f.Apply()
	f.requireKey("key", "good")
	if done := f.lastRestore(); done.ID != "resumed" || filepath.Base(done.Snapshot) != "good.db" || !fileHolds(t, done.Safety, "kept") {
		t.Fatalf("last_restore is %+v", done)
	}
	f.requireVoters("a", "b", "c")
	f.requireCalmPlan()
}

func TestRestoreWithBadFlagsStopsNobody(t *testing.T) {
	t.Parallel()
	saved := filepath.Join(t.TempDir(), "saved.db")
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.saveWithEtcdctl(saved)
	f.putKey("key", "kept")
	pids := f.localPIDs("a")

	f.ClusterHCL = "flags = { no-such-flag = \"1\" }\n" + restoreHCL("flagged", saved)
	requireText(t, f.ApplyError(), "does not accept flags", "no-such-flag")
	f.requireLocalPIDs(pids, "a")
	f.requireKey("key", "kept")
}
