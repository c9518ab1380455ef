package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestRestoreGoesBackToBeforeTheAccident(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.putKey("key", "good")
	good := f.takeSnapshot(folder)
	before := time.Now().Format(time.RFC3339Nano)
	f.putKey("key", "bad")
	bad := f.takeSnapshot(folder)

	toTime := fmt.Sprintf("to_time = %q", before)
	for block, causes := range map[string][]string{
		restoreHCL("undo", folder):                        {"still serves", "to_time or to_revision", good.URL, bad.URL},
		restoreHCL("undo", folder, toTime, toRevision(2)): {"cannot be specified when"},
		restoreHCL("undo", "survivor", toTime):            {"choose among snapshots"},
		restoreHCL("undo", bad.URL, toTime):               {"is from after"},
	} {
		f.ClusterHCL = block
		requireText(t, f.PlanError(), causes...)
	}

	f.ClusterHCL = restoreHCL("undo", folder, toTime)
	plan := f.Plan()
	requireText(t, strings.Join(plan.Warnings, "\n"), good.URL, fmt.Sprintf("revision %d", good.Revision), "taken 20", `cluster "main"`)
	requireText(t, f.Run("show", plan.File).Output, good.URL, "taken_at")
	f.putKey("key", "worse")
	f.Apply(plan.File)
	f.requireKey("key", "good")
	if done := f.lastRestore(); done.Snapshot != good.URL || done.Revision != good.Revision || done.ClusterName != "main" || done.TakenAt == "" {
		t.Fatalf("last_restore is %+v", done)
	}

	t.Log("a snapshot that is not known until the apply")
	f.putKey("key", "last")
	f.ExtraHCL = restoreOutputsHCL + fmt.Sprintf("resource \"terraform_data\" \"from\" { input = %q }\n", bad.URL)
	f.ClusterHCL = "restore {\nid = \"redo\"\nfrom = terraform_data.from.output\n}"
	requireText(t, f.Apply().Output, "cannot be named yet")
	f.requireKey("key", "bad")

	t.Log("a block that has run needs its snapshots no more")
	f.succeed(os.RemoveAll(folder))
	f.requireCalmPlan()
}

func TestRestoreDoesNotGuessWhoseSnapshotIsMeant(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	lost := newFixture(t, machines.Local, "a")
	lost.Apply()
	lost.putKey("key", "precious")
	precious := lost.takeSnapshot(folder)

	t.Log("the folder has only another cluster's snapshot")
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.ClusterHCL = restoreHCL("back", folder, toRevision(precious.Revision))
	requireText(t, f.PlanError(), "of another cluster", precious.URL)

	t.Log("the empty cluster of the same name has taken one too")
	f.ClusterHCL = ""
	empty := f.takeSnapshot(folder)
	f.loseEveryMachine()
	f.ClusterHCL = restoreHCL("back", folder)
	requireText(t, f.PlanError(), "more than one cluster", precious.URL, empty.URL)

	f.ClusterHCL = restoreHCL("back", precious.URL)
	requireText(t, f.Apply().Output, "ANOTHER CLUSTER's")
	f.requireKey("key", "precious")
}

func TestRestoreTakesTheNewestDataOrNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	older, newer := filepath.Join(folder, "z-older.db"), filepath.Join(folder, "newer.db")
	origin := newFixture(t, machines.Local, "a")
	origin.Apply()
	origin.putKey("key", "older")
	origin.saveWithEtcdctl(older)
	origin.putKey("key", "newer")
	origin.saveWithEtcdctl(newer)
	noError(t, os.Chtimes(older, time.Time{}, time.Now().Add(time.Hour)))

	clone := newFixture(t, machines.Local, "x")
	clone.ClusterHCL = restoreHCL("clone", folder)
	plan := clone.Plan()
	requireText(t, strings.Join(plan.Warnings, "\n"), "starts from a snapshot", newer)

	t.Log("the file is swapped after the plan")
	origin.putKey("key", "swapped")
	origin.saveWithEtcdctl(newer)
	requireText(t, clone.ApplyError(plan.File), "last_restore")
	clone.requireNoMemberRuns()

	t.Log("a newer one arrives while a killed Create waits for its next apply")
	clone.createHosts()
	clone.killRollAt(`step done: give "x" the restored data`, 1)
	origin.putKey("key", "too late")
	origin.saveWithEtcdctl(filepath.Join(folder, "newest.db"))
	clone.Apply()
	clone.requireKey("key", "swapped")

	t.Log("files of two clusters")
	clone.saveWithEtcdctl(filepath.Join(folder, "clone.db"))
	origin.ClusterHCL = restoreHCL("which", folder, toRevision(2*defaultBump))
	requireText(t, origin.PlanError(), "no member in common", newer)
}
