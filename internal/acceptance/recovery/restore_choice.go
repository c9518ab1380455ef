package recovery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestRestoreGoesBackToBeforeTheAccident(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "good")
	good := takeSnapshot(f, folder)
	before := time.Now().Format(time.RFC3339Nano)
	f.PutKey("key", "bad")
	bad := takeSnapshot(f, folder)

	toTime := fmt.Sprintf("to_time = %q", before)
	for block, causes := range map[string][]string{
		fixture.RestoreHCL("undo", folder):                                {"still serves", "to_time or to_revision", good.URL, bad.URL},
		fixture.RestoreHCL("undo", folder, toTime, fixture.ToRevision(2)): {"cannot be specified when"},
		fixture.RestoreHCL("undo", "survivor", toTime):                    {"choose among snapshots"},
		fixture.RestoreHCL("undo", bad.URL, toTime):                       {"is from after"},
	} {
		f.ClusterHCL = block
		fixture.RequireText(t, f.PlanError(), causes...)
	}

	f.ClusterHCL = fixture.RestoreHCL("undo", folder, toTime)
	plan := f.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), good.URL, fmt.Sprintf("revision %d", good.Revision), "taken 20", `cluster "main"`)
	fixture.RequireText(t, f.Run("show", plan.File).Output, good.URL, "taken_at")
	f.PutKey("key", "worse")
	f.Apply(plan.File)
	f.RequireKey("key", "good")
	if done := readLastRestore(f); done.Snapshot != good.URL || done.Revision != good.Revision || done.ClusterName != "main" || done.TakenAt == "" {
		t.Fatalf("last_restore is %+v", done)
	}

	t.Log("a snapshot that is not known until the apply")
	f.PutKey("key", "last")
	f.ExtraHCL = restoreOutputsHCL + fmt.Sprintf("resource \"terraform_data\" \"from\" { input = %q }\n", bad.URL)
	f.ClusterHCL = "restore {\nid = \"redo\"\nfrom = terraform_data.from.output\n}"
	fixture.RequireText(t, f.Apply().Output, "cannot be named yet")
	f.RequireKey("key", "bad")

	t.Log("a block that has run needs its snapshots no more")
	f.Succeed(os.RemoveAll(folder))
	f.RequireCalmPlan()
}

func TestRestoreDoesNotGuessWhoseSnapshotIsMeant(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	folder := t.TempDir()
	lost := fixture.New(t, machines.Local, "a")
	lost.Apply()
	lost.PutKey("key", "precious")
	precious := takeSnapshot(lost, folder)

	t.Log("the folder has only another cluster's snapshot")
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.ClusterHCL = fixture.RestoreHCL("back", folder, fixture.ToRevision(precious.Revision))
	fixture.RequireText(t, f.PlanError(), "of another cluster", precious.URL)

	t.Log("the empty cluster of the same name has taken one too")
	f.ClusterHCL = ""
	empty := takeSnapshot(f, folder)
	loseEveryMachine(f)
	f.ClusterHCL = fixture.RestoreHCL("back", folder)
	fixture.RequireText(t, f.PlanError(), "more than one cluster", precious.URL, empty.URL)

	f.ClusterHCL = fixture.RestoreHCL("back", precious.URL)
	fixture.RequireText(t, f.Apply().Output, "ANOTHER CLUSTER's")
	f.RequireKey("key", "precious")
}

func TestRestoreTakesTheNewestDataOrNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	older, newer := filepath.Join(folder, "z-older.db"), filepath.Join(folder, "newer.db")
	origin := fixture.New(t, machines.Local, "a")
	origin.Apply()
	origin.PutKey("key", "older")
	origin.SaveWithEtcdctl(older)
	origin.PutKey("key", "newer")
	origin.SaveWithEtcdctl(newer)
	fixture.NoError(t, os.Chtimes(older, time.Time{}, time.Now().Add(time.Hour)))

	clone := fixture.New(t, machines.Local, "x")
	clone.ClusterHCL = fixture.RestoreHCL("clone", folder)
	plan := clone.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), "starts from a snapshot", newer)

	t.Log("the file is swapped after the plan")
	origin.PutKey("key", "swapped")
	origin.SaveWithEtcdctl(newer)
	fixture.RequireText(t, clone.ApplyError(plan.File), "last_restore")
	clone.RequireNoMemberRuns()

	t.Log("a newer one arrives while a killed Create waits for its next apply")
	clone.CreateHosts()
	clone.KillRollAt(`step done: give "x" the restored data`, 1)
	origin.PutKey("key", "too late")
	origin.SaveWithEtcdctl(filepath.Join(folder, "newest.db"))
	clone.Apply()
	clone.RequireKey("key", "swapped")

	t.Log("files of two clusters")
	clone.SaveWithEtcdctl(filepath.Join(folder, "clone.db"))
	origin.ClusterHCL = fixture.RestoreHCL("which", folder, fixture.ToRevision(2*fixture.DefaultBump))
	fixture.RequireText(t, origin.PlanError(), "no member in common", newer)
}
