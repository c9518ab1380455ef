package state

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
)

var interruptions = []syscall.Signal{syscall.SIGKILL, syscall.SIGINT}

// requireOneCluster checks that the configured members are all that runs, on any machine.
func requireOneCluster(f *fixture.Fixture) {
	f.T.Helper()
	f.RequireOnNewestMachines()
	running, err := process.Members(filepath.Dir(f.Machines.Live()[0].Directory))
	if err != nil || len(running) != len(f.Images) {
		f.T.Fatalf("%d members run, want %d: %v (%v)", len(running), len(f.Images), running, err)
	}
}

// An interruptible change is prepared, once or again, by editing the configuration.
var interruptibleChanges = map[string]struct {
	// stride spreads a few interruptions over the change's steps.
	stride  int
	prepare func(f *fixture.Fixture, round int)
}{
	"create": {2, func(f *fixture.Fixture, round int) {
		if round > 1 {
			f.Writer.Check(f.T)
			f.Destroy()
		}
		f.Writer = nil
		f.CreateHosts()
	}},
	"roll": {6, func(f *fixture.Fixture, round int) {
		if round == 1 {
			f.StartCluster()
		}
		f.SetImage(fmt.Sprint("v", round+1), "a", "b", "c")
	}},
	"scale-in": {2, func(f *fixture.Fixture, round int) {
		f.SetImage("v1", "d", "e")
		if f.Apply(); round == 1 {
			f.StartWriter()
		}
		f.Drop("d", "e")
	}},
}

func resume(f *fixture.Fixture) {
	f.T.Helper()
	if f.Apply(); f.Writer == nil {
		f.StartWriter()
	}
	requireOneCluster(f)
}

func TestResumptionAfterSeveralInterruptions(t *testing.T) {
	t.Parallel()
	for name, change := range interruptibleChanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t, machines.Local, "a", "b", "c")
			f.ForbidKillingMembers()
			change.prepare(f, 1)
			for i, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT} {
				if !f.InterruptAt(signal, fixture.AnyStep, change.stride) && i < 2 {
					t.Fatalf("the change was over after %d interruptions", i)
				}
			}
			resume(f)
			f.FinishUnbroken()
		})
	}
}

func TestResumptionAfterEveryStep(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	for name, change := range interruptibleChanges {
		for _, signal := range interruptions {
			t.Run(name+"/"+signal.String(), func(t *testing.T) {
				t.Parallel()
				f := fixture.New(t, machines.Local, "a", "b", "c")
				f.ForbidKillingMembers()
				for step, reached := 1, true; reached; step++ {
					change.prepare(f, step)
					reached = f.InterruptAt(signal, fixture.AnyStep, step)
					resume(f)
					f.RequireEmptyPlan()
					t.Logf("step %d: interrupted %t", step, reached)
				}
				f.FinishUnbroken()
			})
		}
	}
}

func TestResumptionAfterAFailedCreate(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	mend := f.SpoilMachines("c")
	fixture.RequireText(t, f.ApplyError(), "Cannot create", "2380")
	mend()
	f.Machines.OnCreate(nil)
	f.ForbidKillingMembers()

	const founded = "step done: found the cluster"
	f.InterruptAt(syscall.SIGKILL, "step started: found the cluster", 1)
	f.Destroy()
	f.RequireDestroyed("a v1", "b v1", "c v1")
	f.RequireNoMemberRuns()

	f.CreateHosts()
	f.InterruptAt(syscall.SIGINT, "step started: found the cluster", 1)
	f.SetImage("v2", "a", "b", "c")
	fixture.RequireText(t, f.StartCluster().Log, founded)
	requireOneCluster(f)
	f.FinishUnbroken()
}

func TestResumptionWhenStateNamesOnlyMembersThatLeft(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.StartCluster()
	f.ForbidKillingMembers()
	f.SetImage("v2", "a")
	if !f.InterruptAt(syscall.SIGKILL, "step done: remove", 1) {
		t.Fatal("the old members did not leave")
	}
	f.RequireDestroyed()

	plan := f.Plan()
	for _, alarm := range []string{"no quorum", "was not found", "will be refused"} {
		if strings.Contains(plan.Output, alarm) {
			t.Fatalf("the plan says %q:\n%s", alarm, plan.Output)
		}
	}
	fixture.RequireText(t, plan.Output, "It has quorum")
	f.Apply(plan.File)
	requireOneCluster(f)
	f.FinishUnbroken()
}

func TestResumptionWithTwoAppliesAndAnOrphan(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()

	f.ClusterHCL = `flags = { snapshot-count = "5000" }`
	other := f.AnotherRunner()
	saved := other.Plan() // now, so that the first apply is not frozen for that long
	first := f.StartApply()
	if !first.AwaitLog("step done: restart", 1) {
		t.Fatalf("nothing was restarted:\n%s", first.Wait().Output)
	}
	f.Succeed(first.SignalGroup(syscall.SIGSTOP))
	second := other.StartApply(saved.File)
	waited := second.AwaitLog(`waiting: the lock on \S+ is held by \S+@\S+ \(process \d+\)`, 1)
	f.Succeed(first.SignalGroup(syscall.SIGCONT))
	one, two := first.Wait(), second.Wait()
	if !waited || one.ExitCode != 0 || two.ExitCode != 0 || len(two.Steps()) > 0 {
		t.Fatalf("the second apply should wait for the first, and then find nothing to do:\n%s\n%s\n%s", one.Output, two.Output, two.Log)
	}

	f.SetImage("v2", "a")
	orphaned := f.StartApply()
	if !orphaned.AwaitLog("step started: start the learner", 1) {
		t.Fatalf("nobody joined:\n%s", orphaned.Wait().Output)
	}
	f.Succeed(orphaned.Signal(syscall.SIGKILL))
	orphaned.Wait()
	resume(f)
	f.FinishUnbroken()
}
