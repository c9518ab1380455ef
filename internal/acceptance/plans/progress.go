package plans

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestProgressIsLoggedAndRecordedOnTheHosts(t *testing.T) {
	t.Parallel()
	const lockFile = "/run/etcd-member/etcd-member-2379.lock"
	log := filepath.Join(t.TempDir(), "progress.log")
	logged := func() []string {
		text, err := os.ReadFile(log)
		fixture.NoError(t, err)
		return strings.Split(string(text), "\n")
	}
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.SetBlank(false) // a blank machine takes one more step
	f.ProviderHCL = fmt.Sprintf("progress_log = %q", log)
	f.Apply()
	a := f.Machines.Named("a")
	fixture.RequireSequence(t, logged(), "main: step 3 of 5: found the cluster with a ("+a.Address+")", "main: finished 5 steps")

	t.Log("a step that waits says so, and the hosts know of it")
	f.SetImage("v1", "b", "c")
	apply := f.StartApply()
	testbed.Eventually(t, func() error {
		if held := a.Host.Run(t, `cat "$1"`, lockFile); !strings.Contains(held, ", at step ") {
			return fmt.Errorf("the lock's file holds %q", held)
		}
		return nil
	})
	if result := apply.Wait(); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}

	// etcd lets a member be added only once the last one has been connected for 5 s.
	fixture.RequireSequence(t, logged(), "add c ("+f.Machines.Named("c").Address+") as a learner", "  waiting: ",
		"step 10 of 10: ", "finished 10 steps")
	if held := a.Host.Run(t, `cat "$1"`, lockFile); held != "" {
		t.Errorf("after the apply, the host still says %q", held)
	}

	t.Log("a log that cannot be opened stops nothing")
	f.ProviderHCL = ""
	f.Setenv("TF_ETCD_PROGRESS_LOG", filepath.Join(log, "below-a-file"))
	fixture.RequireText(t, f.RequireEmptyPlan().Output, "The progress log cannot be written", "not a directory")
}

func TestAFailedApplySaysWhatWasDoneAndHowTheClusterIs(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	f.ClusterHCL = `flags = { heartbeat-interval = "1000", election-timeout = "1000" }`
	f.ClusterHCL += "\n" + `extra_sans = ["etcd.example.com"]`
	fixture.RequireText(t, f.ApplyError(), "These steps were done:", "1. issue certificates to a (",
		"The cluster now: it has quorum, with 3 of 3 voters serving, and tolerates 1 failure.")
}
