package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const managedKeyHCL = `
resource "etcd_key" "managed" {
  cluster = etcd_cluster.main.ref
  key     = "/managed"
  value   = "by Terraform"
}
`

// TestWhatReleasesStoredStillOpens has local members. Here the release itself sets up hosts with systemd and backups.
func TestAClusterOfTheLastReleaseIsUpgradedReplacedAndRestored(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	bucket, old := fixture.NewBackupBucket(t, "released"), fixture.NewWithBackups(t, "a", "b", "c")
	old.Workspace = workspace.New(t, workspace.Options{Machines: old.Machines, Release: cli.LastRelease})
	old.Set("ssh_key", testbed.ClientKey().PrivatePEM)
	old.SealKeys(true)
	old.ProviderHCL = fmt.Sprintf("s3 {\npath_style = true\nregion = \"us-east-1\"\nendpoint = %q\n}", bucket.Endpoint)
	old.ClusterHCL = fixture.BackupHCL("s3://released/main", fixture.BackupPeriod,
		"keep = 1000", "s3_path_style = true", fmt.Sprintf("s3_endpoint = %q", bucket.Endpoint))
	old.ExtraHCL = managedKeyHCL
	old.StartCluster()
	old.PutKey("/note", "before the upgrade")
	fixture.AwaitNewBackup(old)
	snapshots := slices.DeleteFunc(bucket.Keys(t, "released"), func(key string) bool { return !strings.HasSuffix(key, ".db") })
	lastOldBackup := "s3://released/" + slices.Max(snapshots)

	f := old.AnotherRunner()
	f.Setenv("AWS_ACCESS_KEY_ID", "test")
	f.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	processes := func() (pids string) {
		for _, name := range []string{"a", "b", "c"} {
			pids += f.HostOf(name).Run(t, "systemctl show --property MainPID "+fixture.UsualUnit)
		}
		return pids
	}
	founders, before := f.RequireVoters("a", "b", "c"), processes()
	fixture.RequireSequence(t, f.Apply().Steps(), "install the agent")
	if processes() != before {
		t.Fatal("the upgrade has restarted a member")
	}
	f.RequireCalmPlan()
	f.PutKey("/note", "after the upgrade")

	f.SetImage("v2", "a", "b", "c")
	f.Apply()
	f.RequireRenewed(founders, "a", "b", "c")
	fixture.AwaitNewBackup(f)
	f.FinishUnbroken()

	f.StartWriter()
	f.ClusterHCL += "\n" + fixture.RestoreHCL("1", lastOldBackup)
	f.Apply()
	f.Writer.Stop()
	f.RequireVoters("a", "b", "c")
	f.RequireKey("/note", "before the upgrade")
	f.RequireKey("/managed", "by Terraform")
	f.RequireCalmPlan()
}
