package upkeep

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
)

func actionHCL(kind string, lines ...string) string {
	return fmt.Sprintf("action %q \"main\" {\nconfig {\ncluster = etcd_cluster.main.ref\n%s\n}\n}\n", kind, strings.Join(lines, "\n"))
}

func invoking(kind string) string { return "-invoke=action." + kind + ".main" }

func TestActionsDefragmentRestartAndTakeASnapshot(t *testing.T) {
	f := fixture.NewWithActions(t, "a", "b", "c")
	t.Parallel()
	folder := t.TempDir()
	f.ClusterHCL = fixture.QuotaHCL(6)
	f.ExtraHCL = fixture.RootWriterHCL + actionHCL("etcd_defragment") + actionHCL("etcd_restart") + actionHCL("etcd_snapshot", fmt.Sprintf("destination = %q", folder))
	f.StartCluster()
	u := f.NewUpkeeper()

	t.Log("history stays unless a compaction is asked for")
	first := f.PutKey("k", "1")
	f.PutKey("k", "2")
	f.Apply(invoking("etcd_defragment"))
	if reply, err := u.Client.Get(t.Context(), "k", clientv3.WithRev(first)); err != nil || string(reply.Kvs[0].Value) != "1" {
		t.Fatalf("revision %d was discarded: %v, %v", first, reply, err)
	}

	t.Log("compaction and defragmentation end a NOSPACE alarm")
	f.ExtraHCL = strings.Replace(f.ExtraHCL, actionHCL("etcd_defragment"), actionHCL("etcd_defragment", "compact = true"), 1)
	u.FillToQuota()
	u.DeleteBallast()
	result := f.Apply(invoking("etcd_defragment"))
	fixture.RequireSequence(t, strings.Split(result.Output, "\n"), "step 1: compact", "went from", "went from", ": move leadership", "went from", ": disarm the NOSPACE alarm")
	if strings.Contains(result.Output, "PRIVATE KEY") || strings.Contains(result.Output, `"authority"`) || strings.Contains(result.Output, `authority =`) {
		t.Fatalf("the plan shows the ref's access:\n%s", result.Output)
	}
	u.RequireNoAlarm()
	u.RequireFragmented(0)

	t.Log("a rolling restart")
	requireRestarted, reportBefore := f.WatchProcesses(), f.Writer.Report()
	fixture.RequireText(t, f.Roll(3, invoking("etcd_restart")).Output, ": restart a (")
	requireRestarted(3)

	t.Log("a snapshot waits for the lock")
	lock := flock.New(f.MemberPath("b", "lock"))
	f.Succeed(lock.Lock())
	f.Succeed(os.WriteFile(lock.Path(), []byte("a colleague"), 0o600))
	invoke := f.StartApply(invoking("etcd_snapshot"))
	if !invoke.AwaitLog("held by a colleague", 1) || len(fixture.FilesBelow(t, folder)) > 0 {
		t.Fatalf("it did not wait:\n%s", invoke.Wait().Output)
	}
	f.Succeed(lock.Close())
	result = invoke.Wait()
	taken, _ := filepath.Glob(filepath.Join(folder, "*.db"))
	if result.ExitCode != 0 || len(taken) != 1 {
		t.Fatalf("want one snapshot, got %q:\n%s", taken, result.Output)
	}
	fixture.RequireText(t, result.Output, "the snapshot is "+taken[0])
	fixture.NoError(t, f.Finish().Since(reportBefore).Unbroken())
}

func TestActionsPauseASoleMemberOnlyIfAllowed(t *testing.T) {
	fixture.OnlyInSoak(t)
	f := fixture.NewWithActions(t, "a")
	t.Parallel()
	f.ExtraHCL = actionHCL("etcd_defragment", "compact = false", "keep_revisions = 5")
	fixture.RequireText(t, f.PlanError(), "compact is false")
	f.ExtraHCL = actionHCL("etcd_restart")
	f.StartCluster()
	fixture.RequireText(t, f.ApplyError(invoking("etcd_restart")), "Set allow_pause = true")

	t.Log("a trigger runs them in an ordinary apply")
	u, first := f.NewUpkeeper(), f.PutKey("k", "1")
	u.Fill(4)
	last := f.PutKey("k", "2")
	f.ExtraHCL = actionHCL("etcd_restart", "allow_pause = true") + actionHCL("etcd_defragment", "allow_pause = true", "keep_revisions = 100000") + `
resource "terraform_data" "nightly" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.etcd_defragment.main, action.etcd_restart.main]
    }
  }
}`
	requireRestarted := f.WatchProcesses()
	fixture.RequireSequence(t, f.Apply().Steps(), "compact", `defragment "a"`, `restart "a"`)
	requireRestarted(1)
	if reply, err := u.Client.Get(t.Context(), "k", clientv3.WithRev(first)); err != nil || string(reply.Kvs[0].Value) != "1" {
		t.Fatalf("revision %d of %d was to be kept: %v, %v", first, last, reply, err)
	}
	f.Finish()
}
