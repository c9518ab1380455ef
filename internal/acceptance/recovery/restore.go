package recovery

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestRollbackInPlaceRunsOnceForEachID(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		folder := t.TempDir()
		f := fixture.New(t, machines.Local, "a", "b", "c")
		f.Version = version
		f.Apply()
		lease := putLeasedKey(f, "leased")
		f.PutKey("key", "good")
		f.ExtraHCL = fixture.SnapshotHCL(folder, "")
		f.Apply()
		present, oldID := f.PutKey("key", "bad"), f.OutputString("cluster_id")

		f.ClusterHCL = fixture.RestoreHCL("first", folder, fixture.ToRevision(present-1))
		plan := f.Plan()
		fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), "REPLACES ALL DATA", "Every later write is lost")
		order := []string{"prepare restored data", "take a snapshot of the present", `stop "a", "b", "c"`, "the restored data", `promote "b"`, `promote "c"`, "compare the hashes"}
		fixture.RequireSequence(t, f.Steps(plan), order...)
		fixture.RequireSequence(t, f.Apply(plan.File).Steps(), order...)

		restored := f.RequireKey("key", "good")
		if want := present + fixture.DefaultBump; restored != want || f.OutputString("cluster_id") == oldID {
			t.Fatalf("the revision is %d, want %d; the cluster ID went from %s to %s", restored, want, oldID, f.OutputString("cluster_id"))
		}
		f.RequireVoters("a", "b", "c")
		requireResync(f, lease, present)
		f.RequireSetAside(1, "a", "b", "c")
		f.RequireSnapshots(version, 1)
		f.RequireCalmPlan()

		// Neither leaving the block, nor taking it out and putting it back, restores again.
		present = f.PutKey("key", "newer")
		for _, block := range []string{"", fixture.RestoreHCL("first", folder)} {
			f.ClusterHCL = block
			f.Apply()
			f.RequireKey("key", "newer")
		}

		// The same snapshot again must not take the revision backwards.
		f.Drop("b", "c")
		f.ClusterHCL = fixture.RestoreHCL("second", f.SnapshotTaken().URL)
		f.Apply()
		if again := f.RequireKey("key", "good"); again <= present {
			t.Fatalf("the revision went from %d back to %d", present, again)
		}
		f.RequireVoters("a")
		f.RequireCalmPlan()
	})
}

func TestNewClusterStartsFromASnapshot(t *testing.T) {
	t.Parallel()
	origin := fixture.New(t, machines.Local, "a")
	origin.Version = mirror.V35
	origin.Apply()
	revision := origin.PutKey("key", "cloned")
	folder := t.TempDir()

	clone := fixture.New(t, machines.Local, "x", "y")
	clone.ClusterHCL = fixture.RestoreHCL("clone", folder, "bump_revision = 0")
	fixture.RequireText(t, clone.PlanError(), "No snapshots", folder)

	// A Create that fails after the data is in place still leaves hosts that can be replaced.
	origin.SaveWithEtcdctl(filepath.Join(folder, "by-hand.db"))
	clone.KillRollAt(`step done: add "y"`, 1)
	clone.SetImage("v2", "x", "y")
	clone.Apply()
	if got := clone.RequireKey("key", "cloned"); got != revision {
		t.Fatalf("the revision is %d, want %d", got, revision)
	}
	clone.RequireVoters("x", "y")
	clone.RequireCalmPlan()

	// With every machine gone, the block that stayed in place restores nothing. A new id does.
	for _, name := range []string{"x", "y"} {
		clone.Machines.Vanish(clone.Machines.Named(name))
	}
	clone.Drop("y")
	fixture.RequireText(t, clone.ApplyError(), "never founds an empty cluster", "a new id")
	clone.ClusterHCL = fixture.RestoreHCL("after the fire", folder)
	clone.Apply()
	clone.RequireKey("key", "cloned")
	clone.RequireCalmPlan()
}

func TestBadSnapshotChangesNothing(t *testing.T) {
	t.Parallel()
	identity, err := age.GenerateX25519Identity()
	fixture.NoError(t, err)
	stranger, err := age.GenerateX25519Identity()
	fixture.NoError(t, err)
	dir := t.TempDir()
	newer := fixture.New(t, machines.Local, "a")
	newer.Version = mirror.V37
	newer.Apply()
	newer.SaveWithEtcdctl(filepath.Join(dir, "newer.db"))

	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "sealed")
	f.SaveWithEtcdctl(filepath.Join(dir, "whole.db"))
	f.ExtraHCL = fixture.SnapshotHCL(filepath.Join(dir, "sealed"), fmt.Sprintf("recipients = [%q]", identity.Recipient()))
	f.Apply()
	whole, err := os.ReadFile(filepath.Join(dir, "whole.db"))
	fixture.NoError(t, err)
	altered := slices.Clone(whole)
	altered[len(altered)/2] ^= 1
	fixture.NoError(t, os.WriteFile(filepath.Join(dir, "altered.db"), altered, 0o600))
	fixture.NoError(t, os.WriteFile(filepath.Join(dir, "short.db"), whole[:len(whole)/2], 0o600))

	f.StartWriter()
	pids := f.LocalPIDs("a")
	f.ProviderHCL = fmt.Sprintf("snapshot_identities = [%q]", stranger)
	for from, cause := range map[string]string{
		"short.db": "truncated", "altered.db": "altered", "newer.db": "newer etcd", "missing.db": "missing.db", "whole.db/below": "below",
	} {
		f.ClusterHCL = fixture.RestoreHCL("bad", filepath.Join(dir, from))
		_, failure, _ := strings.Cut(f.PlanError(), "Error:")
		fixture.RequireText(t, failure, cause)
	}
	f.ClusterHCL = fixture.RestoreHCL("bad", f.SnapshotTaken().URL)
	fixture.RequireText(t, f.PlanError(), "other recipients", "snapshot_identities")
	f.ProviderHCL = ""
	fixture.RequireText(t, f.PlanError(), "it is encrypted", "snapshot_identities")
	f.ClusterHCL = ""
	f.RequireLocalPIDs(pids, "a")
	f.FinishUnbroken()

	f.PutKey("key", "later")
	f.ExtraHCL += fmt.Sprintf("resource \"terraform_data\" \"key\" { input = %q }", identity)
	f.ProviderHCL, f.ClusterHCL = "snapshot_identities = [terraform_data.key.output]", fixture.RestoreHCL("bad", f.SnapshotTaken().URL)
	fixture.RequireText(t, f.Apply().Output, "cannot be named yet")
	f.RequireKey("key", "sealed")
}

func TestKilledRestoreResumes(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	points := []string{"prepare restored data", "take a snapshot", `stop "a"`, `give "a" the restored data`, `start "a"`, `add "b"`, `promote "c"`}
	if !testbed.Soak() {
		points = []string{points[2], points[3], points[5]}
	}
	folder := t.TempDir()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = restoreOutputsHCL
	f.Apply()
	f.PutKey("key", "good")
	f.SaveWithEtcdctl(filepath.Join(folder, "good.db"))
	anyRevision := fixture.ToRevision(fixture.DefaultBump)

	// Until the restored data is installed, taking the block out again loses nothing.
	f.PutKey("key", "kept")
	f.ClusterHCL = fixture.RestoreHCL("reverted", folder, anyRevision)
	f.KillRollAt(`step started: stop "a"`, 1)
	f.ClusterHCL = ""
	f.Apply()
	f.RequireKey("key", "kept")
	f.RequireCalmPlan()

	f.ClusterHCL = fixture.RestoreHCL("resumed", folder, anyRevision)
	for _, point := range points {
		if !f.InterruptAt(syscall.SIGKILL, "step done: "+point, 1) {
			t.Logf("an earlier apply got past %s before it died", point)
		}
		if strings.HasPrefix(point, "stop") {
			// From here on, newer data in the folder makes no difference.
			f.Succeed(os.WriteFile(filepath.Join(folder, "newer.db"), snapshottest.New(t, 1000, 10), 0o600))
		}
	}
	f.Apply()
	f.RequireKey("key", "good")
	if done := readLastRestore(f); done.ID != "resumed" || filepath.Base(done.Snapshot) != "good.db" || !fileHolds(t, done.Safety, "kept") {
		t.Fatalf("last_restore is %+v", done)
	}
	f.RequireVoters("a", "b", "c")
	f.RequireCalmPlan()
}

func TestRestoreWithBadFlagsStopsNobody(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	saved := filepath.Join(t.TempDir(), "saved.db")
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.SaveWithEtcdctl(saved)
	f.PutKey("key", "kept")
	pids := f.LocalPIDs("a")

	f.ClusterHCL = "flags = { no-such-flag = \"1\" }\n" + fixture.RestoreHCL("flagged", saved)
	fixture.RequireText(t, f.ApplyError(), "does not accept flags", "no-such-flag")
	f.RequireLocalPIDs(pids, "a")
	f.RequireKey("key", "kept")
}
