package recovery

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestUsedIDsAndRevisionsOutliveEveryMachine(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "saved")
	saved := takeSnapshot(f, folder).URL
	restore := func(id string, above int64) (highest int64) {
		t.Helper()
		f.ClusterHCL = fixture.RestoreHCL(id, saved)
		f.Apply()
		if revision := f.RequireKey("key", "saved"); revision <= above {
			t.Fatalf("%s took the revision from %d back to %d", id, above, revision)
		}
		return f.PutKey("key", "after "+id)
	}
	highest := restore("r1", 0)
	loseEveryMachine(f)
	highest = restore("r2", highest)

	f.ClusterHCL = fixture.RestoreHCL("r1", saved)
	fixture.RequireText(t, f.Apply().Output, "Nothing will be restored")
	f.RequireKey("key", "after r2")

	t.Log("with the state lost too, the manifests remember")
	takeSnapshot(f, folder)
	loseEveryMachine(f)
	f.ClusterHCL = fixture.RestoreHCL("r2", saved)
	fixture.RequireText(t, f.ApplyError(), "never founds an empty cluster", "a new id")
	f.Forget(fixture.ClusterAddress, "etcd_snapshot.main")
	restore("r2", highest)
	var used []string
	if f.Output("restore_ids", &used); !slices.Equal(used, []string{"r1", "r2"}) {
		t.Fatalf("restore_ids is %q", used)
	}
}

func TestTheWayBackOutlivesTheMachines(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "first")
	first := takeSnapshot(f, t.TempDir()).URL
	f.PutKey("key", "second")

	t.Log("no safety snapshot, no restore")
	pids := f.LocalPIDs("a")
	f.Succeed(os.WriteFile(f.MemberPath("a", "snapshots"), nil, 0o600))
	f.ClusterHCL = fixture.RestoreHCL("1", first)
	fixture.RequireText(t, f.ApplyError(), "Could not take a snapshot", "Nothing has been stopped")
	f.RequireLocalPIDs(pids, "a")
	f.Succeed(os.Remove(f.MemberPath("a", "snapshots")))

	wayBack := func() string {
		t.Helper()
		done, home := readLastRestore(f), f.Machines.Named("a")
		if !strings.HasPrefix(done.Safety, home.Directory) || done.SafetyHost != home.Address {
			t.Fatalf("the way back is not on the new machine: %+v", done)
		}
		return done.Safety
	}
	t.Log("a serving member's machine goes, in an apply that is killed")
	f.SetImage("v2", "a")
	f.KillRollAt(`step done: stop "a"`, 1)
	f.Apply()
	f.RequireKey("key", "first")

	t.Log("a stopped member's machine goes")
	f.PutKey("key", "third")
	f.CrashLocal("a")
	f.ClusterHCL = fixture.RestoreHCL("2", wayBack())
	f.SetImage("v3", "a")
	fixture.RequireText(t, f.Apply().Output, "A safety snapshot leaves with its host")
	f.RequireKey("key", "second")

	f.ClusterHCL = fixture.RestoreHCL("3", wayBack())
	f.Apply()
	f.RequireKey("key", "third")
	f.RequireCalmPlan()
}

func TestAMachineFromBeforeARestoreLeavesTheBackupsAlone(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	const destination = "s3://returning/main/"
	f := fixture.NewWithBackups(t, "a")
	bucket := fixture.NewBackupBucket(t, "returning")
	f.Setenv("AWS_ACCESS_KEY_ID", "test")
	f.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	access := fmt.Sprintf("s3 {\nendpoint = %q\npath_style = true\nregion = \"us-east-1\"\n}\n", bucket.Endpoint)
	backup := fixture.BackupHCL(destination, fixture.BackupPeriod, "keep = 3", "s3_path_style = true", fmt.Sprintf("s3_endpoint = %q", bucket.Endpoint)) + "\n"
	f.ProviderHCL, f.ClusterHCL = access, backup
	f.Apply()
	f.PutKey("key", "backed up")
	fixture.AwaitNewBackup(f)

	t.Log("the machine is off, and another takes over from its backups")
	old := f.Machines.Named("a")
	old.Host.PowerOff(t)
	f.SetImage("v1", "b")
	f.Members, f.ExtraHCL = `{ b = etcd_host.node["b"] }`, restoreOutputsHCL
	f.ProviderHCL, f.ClusterHCL = access+fmt.Sprintf("gone_machines = [%q]", old.ID), backup+fixture.RestoreHCL("r1", destination)
	f.Apply()
	f.RequireKey("key", "backed up")
	present := f.Machines.Named("b").Host
	fixture.AwaitBackupMetric(t, present, "last_success_timestamp_seconds", time.Now().Unix()+1)
	fixture.RunBackupJob(t, present)
	stored := bucket.Keys(t, "returning")

	t.Log("it comes back")
	old.Host.Boot(t)
	testbed.Eventually(t, func() error {
		_, err := old.Host.Exec("grep -q 'superseded by a restore' " + fixture.UsualFolder + "/agent/status.json")
		return err
	})
	if now := bucket.Keys(t, "returning"); !slices.Equal(now, stored) {
		t.Fatalf("the backups were %q, and are %q", stored, now)
	}

	if !testbed.Soak() {
		return
	}
	t.Log("the way back from a cluster that backs up to S3 is in S3")
	f.ClusterHCL = backup + fixture.RestoreHCL("r2", destination, fmt.Sprintf("to_time = %q", time.Now().Format(time.RFC3339Nano)))
	f.Apply()
	if done := readLastRestore(f); !strings.HasPrefix(done.Safety, destination) || !strings.Contains(done.Safety, string(snapshot.Safety)) || done.SafetyHost != "" {
		t.Fatalf("last_restore is %+v", done)
	}
}

func TestTheWayBackIsCopiedOverSSH(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.NewWithBackups(t, "a")
	backup := fixture.BackupHCL("/srv/backups", time.Hour) + "\n"
	f.ClusterHCL = backup
	f.Apply()
	f.PutKey("key", "first")
	first := takeSnapshot(f, t.TempDir()).URL
	f.PutKey("key", "only in the way back")

	f.ClusterHCL = backup + fixture.RestoreHCL("1", first)
	f.SetImage("v2", "a")
	f.Apply()
	f.RequireKey("key", "first")
	f.HostOf("a").Run(t, `grep -q 'only in the way back' "$1"`, readLastRestore(f).Safety)
	f.RequireCalmPlan()
}
