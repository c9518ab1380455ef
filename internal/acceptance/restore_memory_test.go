package acceptance_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestUsedIDsAndRevisionsOutliveEveryMachine(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.putKey("key", "saved")
	saved := f.takeSnapshot(folder).URL
	restore := func(id string, above int64) (highest int64) {
		t.Helper()
		f.ClusterHCL = restoreHCL(id, saved)
		f.Apply()
		if revision := f.requireKey("key", "saved"); revision <= above {
			t.Fatalf("%s took the revision from %d back to %d", id, above, revision)
		}
		return f.putKey("key", "after "+id)
	}
	highest := restore("r1", 0)
	f.loseEveryMachine()
	highest = restore("r2", highest)

	f.ClusterHCL = restoreHCL("r1", saved)
	requireText(t, f.Apply().Output, "Nothing will be restored")
	f.requireKey("key", "after r2")

	t.Log("with the state lost too, the manifests remember")
	f.takeSnapshot(folder)
	f.loseEveryMachine()
	f.ClusterHCL = restoreHCL("r2", saved)
	requireText(t, f.ApplyError(), "never founds an empty cluster", "a new id")
	f.forget(clusterAddress, "etcd_snapshot.main")
	restore("r2", highest)
	var used []string
	if f.Output("restore_ids", &used); !slices.Equal(used, []string{"r1", "r2"}) {
		t.Fatalf("restore_ids is %q", used)
	}
}

func TestTheWayBackOutlivesTheMachines(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.putKey("key", "first")
	first := f.takeSnapshot(t.TempDir()).URL
	f.putKey("key", "second")

	t.Log("no safety snapshot, no restore")
	pids := f.localPIDs("a")
	f.succeed(os.WriteFile(f.memberPath("a", "snapshots"), nil, 0o600))
	f.ClusterHCL = restoreHCL("1", first)
	requireText(t, f.ApplyError(), "Could not take a snapshot", "Nothing has been stopped")
	f.requireLocalPIDs(pids, "a")
	f.succeed(os.Remove(f.memberPath("a", "snapshots")))

	wayBack := func() string {
		t.Helper()
		done, home := f.lastRestore(), f.Machines.Named("a")
		if !strings.HasPrefix(done.Safety, home.Directory) || done.SafetyHost != home.Address {
			t.Fatalf("the way back is not on the new machine: %+v", done)
		}
		return done.Safety
	}
	t.Log("a serving member's machine goes, in an apply that is killed")
	f.setImage("v2", "a")
	f.killRollAt(`step done: stop "a"`, 1)
	f.Apply()
	f.requireKey("key", "first")

	t.Log("a stopped member's machine goes")
	f.putKey("key", "third")
	f.crashLocal("a")
	f.ClusterHCL = restoreHCL("2", wayBack())
	f.setImage("v3", "a")
	requireText(t, f.Apply().Output, "A safety snapshot leaves with its host")
	f.requireKey("key", "second")

	f.ClusterHCL = restoreHCL("3", wayBack())
	f.Apply()
	f.requireKey("key", "third")
	f.requireCalmPlan()
}

func TestAMachineFromBeforeARestoreLeavesTheBackupsAlone(t *testing.T) {
	t.Parallel()
	const destination = "s3://returning/main/"
	f := newBackupFixture(t, "a")
	bucket := newBackupBucket(t, "returning")
	f.Setenv("AWS_ACCESS_KEY_ID", "test")
	f.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	access := fmt.Sprintf("s3 {\nendpoint = %q\npath_style = true\nregion = \"us-east-1\"\n}\n", bucket.endpoint)
	backup := backupHCL(destination, backupPeriod, "keep = 3", "s3_path_style = true", fmt.Sprintf("s3_endpoint = %q", bucket.endpoint)) + "\n"
	f.ProviderHCL, f.ClusterHCL = access, backup
	f.Apply()
	f.putKey("key", "backed up")
	awaitNewBackup(f)

	t.Log("the machine is off, and another takes over from its backups")
	old := f.Machines.Named("a")
	old.Host.PowerOff(t)
	f.setImage("v1", "b")
	f.Members, f.ExtraHCL = `{ b = etcd_host.node["b"] }`, restoreOutputsHCL
	f.ProviderHCL, f.ClusterHCL = access+fmt.Sprintf("gone_machines = [%q]", old.ID), backup+restoreHCL("r1", destination)
	f.Apply()
	f.requireKey("key", "backed up")
	present := f.Machines.Named("b").Host
	awaitBackupMetric(t, present, "last_success_timestamp_seconds", time.Now().Unix()+1)
	present.Run(t, "systemctl stop etcd-agent-2379.timer; systemctl start etcd-agent-2379")
	stored := bucket.keys(t, "returning")

	t.Log("it comes back")
	old.Host.Boot(t)
	testbed.Eventually(t, func() error {
		_, err := old.Host.Exec("grep -q 'superseded by a restore' " + usualFolder + "/agent/status.json")
		return err
	})
	if now := bucket.keys(t, "returning"); !slices.Equal(now, stored) {
		t.Fatalf("the backups were %q, and are %q", stored, now)
	}

	if !testbed.Soak() {
		return
	}
	t.Log("the way back from a cluster that backs up to S3 is in S3")
	f.ClusterHCL = backup + restoreHCL("r2", destination, fmt.Sprintf("to_time = %q", time.Now().Format(time.RFC3339Nano)))
	f.Apply()
	if done := f.lastRestore(); !strings.HasPrefix(done.Safety, destination) || !strings.Contains(done.Safety, string(snapshot.Safety)) || done.SafetyHost != "" {
		t.Fatalf("last_restore is %+v", done)
	}
}

func TestTheWayBackIsCopiedOverSSH(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newBackupFixture(t, "a")
	backup := backupHCL("/srv/backups", time.Hour) + "\n"
	f.ClusterHCL = backup
	f.Apply()
	f.putKey("key", "first")
	first := f.takeSnapshot(t.TempDir()).URL
	f.putKey("key", "only in the way back")

	f.ClusterHCL = backup + restoreHCL("1", first)
	f.setImage("v2", "a")
	f.Apply()
	f.requireKey("key", "first")
	f.hostOf("a").Run(t, `grep -q 'only in the way back' "$1"`, f.lastRestore().Safety)
	f.requireCalmPlan()
}
