package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// newActionFixture uses a Terraform that has actions. Call it before t.Parallel, while no other test reads the environment.
func newActionFixture(t *testing.T, names ...string) *fixture {
	const variable = "TF_ACC_TERRAFORM_PATH"
	tools, err := cache.Dir("tools")
	noError(t, err)
	terraform := filepath.Join(tools, "terraform-1.15.5", "bin", "terraform")
	if _, err := os.Stat(terraform); err != nil {
		testbed.Skip(t, "actions need Terraform 1.15 in .cache/tools: run make tools")
	}
	defer func(before string) { noError(t, os.Setenv(variable, before)) }(os.Getenv(variable))
	noError(t, os.Setenv(variable, terraform))
	return newFixture(t, machines.Local, names...)
}

func actionHCL(kind string, lines ...string) string {
	return fmt.Sprintf("action %q \"main\" {\nconfig {\ncluster = etcd_cluster.main.ref\n%s\n}\n}\n", kind, strings.Join(lines, "\n"))
}

func invoking(kind string) string { return "-invoke=action." + kind + ".main" }

func TestActionsDefragmentRestartAndTakeASnapshot(t *testing.T) {
	f := newActionFixture(t, "a", "b", "c")
	t.Parallel()
	folder := t.TempDir()
	f.ClusterHCL = quotaHCL(6)
	f.ExtraHCL = rootWriterHCL + actionHCL("etcd_defragment") + actionHCL("etcd_restart") + actionHCL("etcd_snapshot", fmt.Sprintf("destination = %q", folder))
	f.start()
	u := f.newUpkeeper()

	t.Log("history stays unless a compaction is asked for")
	first := f.putKey("k", "1")
	f.putKey("k", "2")
	f.Apply(invoking("etcd_defragment"))
	if reply, err := u.client.Get(t.Context(), "k", clientv3.WithRev(first)); err != nil || string(reply.Kvs[0].Value) != "1" {
		t.Fatalf("revision %d was discarded: %v, %v", first, reply, err)
	}

	t.Log("compaction and defragmentation end a NOSPACE alarm")
	f.ExtraHCL = strings.Replace(f.ExtraHCL, actionHCL("etcd_defragment"), actionHCL("etcd_defragment", "compact = true"), 1)
	u.fillToQuota()
	u.deleteBallast()
	result := f.Apply(invoking("etcd_defragment"))
	requireSequence(t, strings.Split(result.Output, "\n"), "step done: compact", "went from", "went from", "step done: move leadership", "went from", "step done: disarm the NOSPACE alarm")
	if strings.Contains(result.Output, "PRIVATE KEY") || strings.Contains(result.Output, `"authority"`) || strings.Contains(result.Output, `authority =`) {
		t.Fatalf("the plan shows the ref's access:\n%s", result.Output)
	}
	u.requireNoAlarm()
	u.requireFragmented(0)

	t.Log("a rolling restart")
	requireRestarted, reportBefore := f.watchProcesses(), f.writer.Report()
	requireText(t, f.roll(3, invoking("etcd_restart")).Output, `step done: restart "a"`)
	requireRestarted(3)

	t.Log("a snapshot waits for the lock")
	lock := flock.New(f.memberPath("b", "lock"))
	f.succeed(lock.Lock())
	f.succeed(os.WriteFile(lock.Path(), []byte("a colleague"), 0o600))
	invoke := f.StartApply(invoking("etcd_snapshot"))
	if !invoke.AwaitLog("held by a colleague", 1) || len(filesBelow(t, folder)) > 0 {
		t.Fatalf("it did not wait:\n%s", invoke.Wait().Output)
	}
	f.succeed(lock.Close())
	result = invoke.Wait()
	taken, _ := filepath.Glob(filepath.Join(folder, "*.db"))
	if result.ExitCode != 0 || len(taken) != 1 {
		t.Fatalf("want one snapshot, got %q:\n%s", taken, result.Output)
	}
	requireText(t, result.Output, "the snapshot is "+taken[0])
	noError(t, f.finish().Since(reportBefore).Unbroken())
}

func TestActionsPauseASoleMemberOnlyIfAllowed(t *testing.T) {
	onlyInSoak(t)
	f := newActionFixture(t, "a")
	t.Parallel()
	f.ExtraHCL = actionHCL("etcd_defragment", "compact = false", "keep_revisions = 5")
	requireText(t, f.PlanError(), "compact is false")
	f.ExtraHCL = actionHCL("etcd_restart")
	f.start()
	requireText(t, f.ApplyError(invoking("etcd_restart")), "Set allow_pause = true")

	t.Log("a trigger runs them in an ordinary apply")
	u, first := f.newUpkeeper(), f.putKey("k", "1")
	u.fill(4)
	last := f.putKey("k", "2")
	f.ExtraHCL = actionHCL("etcd_restart", "allow_pause = true") + actionHCL("etcd_defragment", "allow_pause = true", "keep_revisions = 100000") + `
resource "terraform_data" "nightly" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.etcd_defragment.main, action.etcd_restart.main]
    }
  }
}`
	requireRestarted := f.watchProcesses()
	requireSequence(t, f.Apply().Steps(), "compact", `defragment "a"`, `restart "a"`)
	requireRestarted(1)
	if reply, err := u.client.Get(t.Context(), "k", clientv3.WithRev(first)); err != nil || string(reply.Kvs[0].Value) != "1" {
		t.Fatalf("revision %d of %d was to be kept: %v, %v", first, last, reply, err)
	}
	f.finish()
}
