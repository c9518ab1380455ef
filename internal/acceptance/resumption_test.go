package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const anyStep = "step done: "

var interruptions = []syscall.Signal{syscall.SIGKILL, syscall.SIGINT}

func onlyInSoak(t *testing.T) {
	t.Helper()
	if !testbed.Soak() {
		t.Skip("runs with ETCD_SOAK=1")
	}
}

// interruptAt signals an apply and its providers at the nth matching line of its log. It reports whether there was one.
func (f *fixture) interruptAt(signal syscall.Signal, pattern string, n int) bool {
	f.t.Helper()
	apply := f.StartApply()
	reached := apply.AwaitLog(pattern, n)
	if reached {
		f.succeed(apply.SignalGroup(signal))
	}
	if result := apply.Wait(); !reached && result.ExitCode != 0 {
		f.t.Fatalf("the apply failed by itself:\n%s", result.Output)
	}
	if state, _ := os.ReadFile(f.stateFile()); strings.Contains(string(state), `"tainted"`) {
		f.t.Fatalf("a resource is tainted:\n%s", state)
	}
	return reached
}

func (f *fixture) stateFile() string { return filepath.Join(f.Dir, "terraform.tfstate") }

// createHosts applies all that the cluster needs, since OpenTofu forgets what it created just before it is killed.
func (f *fixture) createHosts() {
	f.t.Helper()
	f.Apply("-target=etcd_host.node", "-target=etcd_client_certificate.writer")
}

// requireOneCluster checks that the configured members are all that runs, on any machine.
func (f *fixture) requireOneCluster() {
	f.t.Helper()
	f.requireOnNewestMachines()
	running, err := process.Members(filepath.Dir(f.Machines.Live()[0].Directory))
	if err != nil || len(running) != len(f.Images) {
		f.t.Fatalf("%d members run, want %d: %v (%v)", len(running), len(f.Images), running, err)
	}
}

// An interruptible change is prepared, once or again, by editing the configuration.
var interruptibleChanges = map[string]struct {
	// stride spreads a few interruptions over the change's steps.
	stride  int
	prepare func(f *fixture, round int)
}{
	"create": {2, func(f *fixture, round int) {
		if round > 1 {
			f.writer.Check(f.t)
			f.Destroy()
		}
		f.writer = nil
		f.createHosts()
	}},
	"roll": {6, func(f *fixture, round int) {
		if round == 1 {
			f.start()
		}
		f.setImage(fmt.Sprint("v", round+1), "a", "b", "c")
	}},
	"scale-in": {2, func(f *fixture, round int) {
		f.setImage("v1", "d", "e")
		if f.Apply(); round == 1 {
			f.startWriter()
		}
		f.drop("d", "e")
	}},
}

func (f *fixture) resume() {
	f.t.Helper()
	if f.Apply(); f.writer == nil {
		f.startWriter()
	}
	f.requireOneCluster()
}

func TestResumptionAfterSeveralInterruptions(t *testing.T) {
	t.Parallel()
	for name, change := range interruptibleChanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, machines.Local, "a", "b", "c")
			f.forbidKillingMembers()
			change.prepare(f, 1)
			for i, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT} {
				if !f.interruptAt(signal, anyStep, change.stride) && i < 2 {
					t.Fatalf("the change was over after %d interruptions", i)
				}
			}
			f.resume()
			f.finishUnbroken()
		})
	}
}

func TestResumptionAfterEveryStep(t *testing.T) {
	t.Parallel()
	onlyInSoak(t)
	for name, change := range interruptibleChanges {
		for _, signal := range interruptions {
			t.Run(name+"/"+signal.String(), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, machines.Local, "a", "b", "c")
				f.forbidKillingMembers()
				for step, reached := 1, true; reached; step++ {
					change.prepare(f, step)
					reached = f.interruptAt(signal, anyStep, step)
					f.resume()
					f.RequireEmptyPlan()
					t.Logf("step %d: interrupted %t", step, reached)
				}
				f.finishUnbroken()
			})
		}
	}
}

func TestResumptionAfterAFailedCreate(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	mend := f.spoilMachines("c")
	requireText(t, f.ApplyError(), "Cannot create", "2380")
	mend()
	f.Machines.OnCreate(nil)
	f.forbidKillingMembers()

	const founded = "step done: found the cluster"
	f.interruptAt(syscall.SIGKILL, "step started: found the cluster", 1)
	f.Destroy()
	f.requireDestroyed("a v1", "b v1", "c v1")
	f.requireNoMemberRuns()

	f.createHosts()
	f.interruptAt(syscall.SIGINT, "step started: found the cluster", 1)
	f.setImage("v2", "a", "b", "c")
	requireText(t, f.start().Log, founded)
	f.requireOneCluster()
	f.finishUnbroken()
}

func TestResumptionWhenStateNamesOnlyMembersThatLeft(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.start()
	f.forbidKillingMembers()
	f.setImage("v2", "a")
	if !f.interruptAt(syscall.SIGKILL, "step done: remove", 1) {
		t.Fatal("the old members did not leave")
	}
	f.requireDestroyed()

	plan := f.Plan()
	for _, alarm := range []string{"no quorum", "was not found", "will be refused"} {
		if strings.Contains(plan.Output, alarm) {
			t.Fatalf("the plan says %q:\n%s", alarm, plan.Output)
		}
	}
	requireText(t, plan.Output, "It has quorum")
	f.Apply(plan.File)
	f.requireOneCluster()
	f.finishUnbroken()
}

// anotherRunner is a blank working directory with the same configuration and machines, and a copy of the state.
func (f *fixture) anotherRunner() *fixture {
	f.t.Helper()
	other := *f
	other.Workspace, other.shown = workspace.New(f.t, workspace.Options{Machines: f.Machines}), ""
	other.Set("ssh_key", testbed.ClientKey().PrivatePEM)
	other.render()
	state, err := os.ReadFile(f.stateFile())
	f.succeed(err)
	other.WriteFile("terraform.tfstate", string(state))
	return &other
}

func TestResumptionWithTwoAppliesAndAnOrphan(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.start()

	f.ClusterHCL = `flags = { snapshot-count = "5000" }`
	other := f.anotherRunner()
	saved := other.Plan() // now, so that the first apply is not frozen for that long
	first := f.StartApply()
	if !first.AwaitLog("step done: restart", 1) {
		t.Fatalf("nothing was restarted:\n%s", first.Wait().Output)
	}
	f.succeed(first.SignalGroup(syscall.SIGSTOP))
	second := other.StartApply(saved.File)
	waited := second.AwaitLog(`waiting: the lock on \S+ is held by \S+@\S+ \(process \d+\)`, 1)
	f.succeed(first.SignalGroup(syscall.SIGCONT))
	one, two := first.Wait(), second.Wait()
	if !waited || one.ExitCode != 0 || two.ExitCode != 0 || len(two.Steps()) > 0 {
		t.Fatalf("the second apply should wait for the first, and then find nothing to do:\n%s\n%s\n%s", one.Output, two.Output, two.Log)
	}

	f.setImage("v2", "a")
	orphaned := f.StartApply()
	if !orphaned.AwaitLog("step started: start the learner", 1) {
		t.Fatalf("nobody joined:\n%s", orphaned.Wait().Output)
	}
	f.succeed(orphaned.Signal(syscall.SIGKILL))
	orphaned.Wait()
	f.resume()
	f.finishUnbroken()
}
