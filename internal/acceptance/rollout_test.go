package acceptance_test

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// restartDone matches the log line after each restart.
const restartDone = "step done: restart"

// followerHCL adds a lasting learner "d" through an etcd_member.
const followerHCL = `
resource "testbed_machine" "follower" {
  name  = "d"
  image = "v1"
  kind  = "local"
}

resource "etcd_host" "follower" {
  address    = testbed_machine.follower.address
  machine_id = testbed_machine.follower.id
  local { directory = testbed_machine.follower.directory }
}

resource "etcd_member" "follower" {
  cluster = etcd_cluster.main.ref
  name    = "d"
  host    = etcd_host.follower
  learner = true
  lifecycle { create_before_destroy = true }
}
`

// sizeBySoak names one member, or three in a soak, for cases in which size is beside the point.
func sizeBySoak() []string {
	if testbed.Soak() {
		return []string{"a", "b", "c"}
	}
	return []string{"a"}
}

// startWatched creates the cluster, and starts a writer that keeps a watch open.
func (f *fixture) startWatched() {
	f.t.Helper()
	f.Apply()
	f.startWriter(traffic.WriterOptions{Watch: true})
}

// roll applies a change that restarts this many members, each once, and moves leadership at most once.
// The provider's log must say so, and the writer must have seen nothing else.
func (f *fixture) roll(members int, args ...string) cli.Result {
	f.t.Helper()
	before := f.writer.Report()
	result := f.Apply(args...)
	if seen := f.writer.Report().Since(before); len(seen.Outages) > 0 || seen.LeadersLost > 0 || seen.Handovers > 1 {
		f.t.Fatalf("want no outage, no lost leader and at most one handover, but the writer saw: %s", seen)
	}
	steps := result.Steps()
	restarts := stepsStarting(steps, "restart")
	if len(restarts) != members || len(slices.Compact(slices.Sorted(slices.Values(restarts)))) != members || len(stepsStarting(steps, "move leadership")) > 1 {
		f.t.Fatalf("want one restart each of %d members, and at most one move of leadership:\n%s", members, strings.Join(steps, "\n"))
	}
	return result
}

func stepsStarting(steps []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return !strings.HasPrefix(step, prefix) })
}

// forecast plans, and returns the cluster's steps as one text.
func (f *fixture) forecast() string {
	f.t.Helper()
	plan := f.Plan()
	if !slices.Contains(plan.Changed(), clusterAddress) {
		f.t.Fatalf("the plan does not change the cluster:\n%s", plan.Output)
	}
	return strings.Join(f.steps(plan), "\n")
}

// killRollAt kills an apply, with its provider, at the nth line of the log that matches.
func (f *fixture) killRollAt(pattern string, n int) {
	f.t.Helper()
	apply := f.StartApply()
	if !apply.AwaitLog(pattern, n) {
		f.t.Fatalf("the apply ended before line %d with %q:\n%s", n, pattern, apply.Wait().Output)
	}
	noError(f.t, apply.SignalGroup(syscall.SIGKILL))
	apply.Wait()
}

// statusByName asks every member itself.
func (f *fixture) statusByName() map[string]*clientv3.StatusResponse {
	f.t.Helper()
	cluster, statuses := f.Cluster(), map[string]*clientv3.StatusResponse{}
	client := cluster.Client(f.t)
	for _, member := range cluster.Members(f.t) {
		testbed.Eventually(f.t, func() (err error) {
			ctx, cancel := context.WithTimeout(f.t.Context(), 10*time.Second)
			defer cancel()
			statuses[member.Name], err = client.Status(ctx, member.ClientURLs[0])
			return err
		})
	}
	noError(f.t, client.Close())
	return statuses
}

func (f *fixture) requireAllRun(version string) {
	f.t.Helper()
	for name, status := range f.statusByName() {
		if status.Version != version {
			f.t.Fatalf("%q runs etcd %s, want %s", name, status.Version, version)
		}
	}
}

// localFolder is the default data_dir of a member on a local machine.
func (f *fixture) localFolder(name string) string {
	return filepath.Join(f.Machines.Named(name).Directory, "2379")
}

func (f *fixture) localProcess(name string) process.Member {
	f.t.Helper()
	found, err := process.Members(f.Machines.Named(name).Directory)
	if err != nil || len(found) != 1 {
		f.t.Fatalf("want one process for %q, found %v (%v)", name, found, err)
	}
	return found[0]
}

// watchProcesses returns a function that fails the test unless exactly that many local members have restarted since.
func (f *fixture) watchProcesses() (requireRestarted func(count int)) {
	f.t.Helper()
	before := map[string]int{}
	for name := range f.Images {
		before[name] = f.localProcess(name).PID
	}
	return func(count int) {
		f.t.Helper()
		restarted := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool { return f.localProcess(name).PID == before[name] })
		if len(restarted) != count {
			f.t.Fatalf("want %d members restarted, but these were: %q", count, restarted)
		}
	}
}

// restartByHand starts a local member again as an operator might, with further arguments.
func (f *fixture) restartByHand(name string, more ...string) {
	f.t.Helper()
	args := slices.DeleteFunc(f.localProcess(name).Args, func(arg string) bool { return arg == "" })
	f.restartAs(name, append(args, more...))
}

func (f *fixture) restartAs(name string, args []string) {
	f.t.Helper()
	noError(f.t, process.KillMembers(f.Machines.Named(name).Directory))
	log, err := os.Create(filepath.Join(f.t.TempDir(), "by-hand.log"))
	noError(f.t, err)
	command := &exec.Cmd{Path: args[0], Args: args, Env: []string{}, Stderr: log}
	noError(f.t, command.Start())
	noError(f.t, log.Close())
	go func() { _ = command.Wait() }() // It ends by a signal.
	f.statusByName()
}

type memberStatus struct{ Condition, Version string }

// refreshedStatus is what the provider reports of a member after a refresh.
func (f *fixture) refreshedStatus(name string) memberStatus {
	f.t.Helper()
	f.Apply("-refresh-only")
	var statuses map[string]memberStatus
	f.Output("member_status", &statuses)
	return statuses[name]
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keysHeld counts the keys that the member which answers has itself, without asking the leader.
func keysHeld(t *testing.T, at traffic.Cluster, prefix string) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	response, err := at.Client(t).Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithCountOnly(), clientv3.WithSerializable())
	noError(t, err)
	return int(response.Count)
}
