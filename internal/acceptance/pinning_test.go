package acceptance_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
)

const (
	gateHCL = `
ephemeral "etcd_gate" "main" {
  applying = terraform.applying
  cluster  = "main"
}
`
	behindGate   = "depends_on = [ephemeral.etcd_gate.main]"
	destroyFirst = `host_replacement = "destroy_before_create"`
)

// requireDestroyed checks every machine that Terraform has destroyed so far, each given as name and image.
func (f *fixture) requireDestroyed(want ...string) {
	f.t.Helper()
	var got []string
	for _, event := range f.Machines.Events() {
		if event.Action == machines.Destroyed {
			got = append(got, event.Machine.Name+" "+event.Machine.Image)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.t.Fatalf("the destroyed machines are %q, want %q", got, want)
	}
}

// forbidKillingMembers fails the test if a local machine is destroyed before its member has been stopped.
func (f *fixture) forbidKillingMembers() {
	f.Machines.OnDestroy(func(m *machines.Machine) {
		if running, err := process.Members(m.Directory); err != nil || len(running) > 0 {
			f.t.Errorf("machine %s (%s) was destroyed under a running member (%v)", m.Name, m.Image, err)
		}
	})
}

func (f *fixture) requireSameMembers(want map[string]uint64) {
	f.t.Helper()
	if got := f.requireVoters(slices.Collect(maps.Keys(want))...); !maps.Equal(got, want) {
		f.t.Fatalf("the members are %x, want %x", got, want)
	}
}

// requireOnNewestMachines checks that the voters are exactly the configured members, each on its newest machine.
func (f *fixture) requireOnNewestMachines() {
	f.t.Helper()
	f.requireVoters(slices.Collect(maps.Keys(f.Images))...)
	for _, member := range f.Cluster().Members(f.t) {
		if m := f.Machines.Named(member.Name); m.Image != f.Images[m.Name] || member.PeerURLs[0] != "https://"+m.Address+":2380" {
			f.t.Fatalf("%q is at %s, but its newest machine is %s with the image %s", member.Name, member.PeerURLs, m.Address, m.Image)
		}
	}
}

func (f *fixture) requireNoMemberRuns() {
	f.t.Helper()
	running, err := process.Members(filepath.Dir(f.Machines.Events()[0].Machine.Directory))
	if err != nil || len(running) > 0 {
		f.t.Fatalf("members still run: %v (%v)", running, err)
	}
}

// byName is an expression that picks a machine's value from a map.
func byName(t *testing.T, values map[string]string) string {
	t.Helper()
	encoded, err := json.Marshal(values)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("lookup(%s, each.key, null)", encoded)
}

func TestPinningWithoutCreateBeforeDestroy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c", "d", "e")
	f.NoLifecycle = true
	f.start()
	f.forbidKillingMembers()

	f.setImage("v2", "a", "b", "c", "d", "e")
	requireText(t, f.ApplyError(), "Refusing to release the machine", "create_before_destroy = true")
	f.requireDestroyed()

	// Terraform goes by the lifecycle that it last recorded for a resource that is gone.
	f.setImage("v1", "a", "b", "c")
	f.drop("d", "e")
	f.NoLifecycle = false
	requireText(t, f.ApplyError(), "Refusing to release the machine", "put them back, apply once with that line")
	f.requireDestroyed()

	f.setImage("v1", "d", "e")
	f.Apply()
	f.drop("d", "e")
	f.setImage("v2", "a", "b", "c")
	f.Apply()
	f.requireOnNewestMachines()
	f.requireDestroyed("a v1", "b v1", "c v1", "d v1", "e v1")
	f.finishUnbroken()
}

func TestPinningWithFixedAddresses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	addresses := map[string]string{}
	for name := range f.Images {
		addresses[name] = f.Machines.NewAddress(f.Kind)
	}
	f.NoLifecycle, f.ClusterHCL = true, destroyFirst
	f.MachineHCL = "address = " + byName(t, addresses) + "\ndisk = " + byName(t, map[string]string{"a": "kept"})
	f.start()
	f.forbidKillingMembers()
	ids := f.requireVoters("a", "b", "c")

	f.setImage("v2", "a", "b")
	requireText(t, f.ApplyError(), "Change one machine in each apply", "Do not use -target")

	f.setImage("v1", "b")
	f.ClusterHCL = ""
	requireText(t, f.ApplyError(), "Apply the change of host_replacement by itself first")
	f.ClusterHCL = destroyFirst

	saved := f.Plan()
	f.crashLocal("c")
	requireText(t, f.ApplyError(saved.File), "Refusing to release the machine", `"c"`, "Change one machine in each apply")
	requireText(t, f.PlanError(), `"c"`, "Change one machine in each apply", "Do not use -target")
	f.requireDestroyed()
	f.setImage("v1", "a")
	f.Apply()

	bystanders := f.localPIDs("b", "c")
	f.setImage("v2", "a")
	f.Apply()
	f.requireSameMembers(ids)
	f.requireLocalPIDs(bystanders, "b", "c")

	bystanders = f.localPIDs("a", "c")
	f.setImage("v2", "b")
	requireSequence(t, f.Apply().Steps(), `stop "b"`, `remove "b"`, `add "b" as a learner`, `promote "b"`)
	f.requireRenewed(ids, "b")
	f.requireLocalPIDs(bystanders, "a", "c")
	f.requireDestroyed("a v1", "b v1")
	f.finishUnbroken()
}

func TestPinningGateRefusesTargets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.MachineHCL = behindGate
	f.ExtraHCL = gateHCL + `resource "terraform_data" "dns" { input = [for m in testbed_machine.node : m.address] }`
	f.start()
	f.forbidKillingMembers()

	f.setImage("v2", "a", "b", "c")
	for _, target := range []string{"testbed_machine.node", `testbed_machine.node["a"]`, `etcd_host.node["a"]`, "terraform_data.dns"} {
		requireText(t, f.ApplyError("-target="+target), `This plan leaves out the etcd_cluster "main"`)
	}
	f.setImage("v1", "a", "b")
	f.drop("c")
	requireText(t, f.ApplyError(`-target=testbed_machine.node["c"]`), `This plan leaves out the etcd_cluster "main"`)
	f.requireDestroyed()

	f.setImage("v2", "c")
	f.Apply(f.Plan("-target=" + clusterAddress).File)
	f.Apply("-refresh=false")
	f.requireOnNewestMachines()
	f.requireDestroyed("c v1")
	f.finishUnbroken()

	f.Destroy()
	f.requireDestroyed("a v1", "b v1", "c v1", "c v2")
}

func TestPinningAgainstReplacement(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.start()
	ids, pids := f.requireVoters("a", "b", "c"), f.localPIDs("a", "b", "c")

	f.Apply(`-replace=etcd_host.node["a"]`, `-replace=etcd_host.node["b"]`, `-replace=etcd_host.node["c"]`)
	requireText(t, f.ApplyError("-replace=etcd_pki.main"), "An etcd_pki cannot be replaced")
	f.Run("taint", "etcd_pki.main")
	requireText(t, f.ApplyError(), "unrelated CA", "terraform untaint")
	f.Run("untaint", "etcd_pki.main")

	requireText(t, f.ApplyError("-replace="+clusterAddress), "An etcd_cluster cannot be replaced")
	requireText(t, f.ApplyError("-replace="+clusterAddress, "-refresh=false"), "An etcd_cluster cannot be replaced")
	f.Name = "other"
	requireText(t, f.ApplyError(), "name cannot be changed")
	f.Name = "main"

	f.Run("taint", clusterAddress)
	requireText(t, f.ApplyError(), "An etcd_cluster cannot be replaced", "terraform untaint")
	// Without a refresh nothing shows the taint. New machines must not get a second cluster, and the old ones keep the first.
	f.setImage("v2", "a", "b", "c")
	requireText(t, f.ApplyError("-refresh=false"), "already runs")
	f.setImage("v1", "a", "b", "c")
	f.Apply("-refresh=false")

	f.Run("state", "rm", clusterAddress)
	f.setImage("v2", "a", "b", "c")
	requireText(t, f.ApplyError(), "already runs")
	f.setImage("v1", "a", "b", "c")
	f.Apply()

	f.requireSameMembers(ids)
	f.requireLocalPIDs(pids, "a", "b", "c")
	f.requireDestroyed()
	f.finishUnbroken()
}

func TestPinningThroughRefactoring(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.start()
	f.forbidKillingMembers()
	ids, pids := f.requireVoters("a", "b", "c"), f.localPIDs("a", "b", "c")

	renamed := strings.NewReplacer(`"etcd_cluster" "main"`, `"etcd_cluster" "new"`, "etcd_cluster.main", "etcd_cluster.new").Replace(f.shown)
	f.Config(renamed)
	requireText(t, f.Workspace.ApplyError(), "moved block")
	requireText(t, f.Workspace.ApplyError("-refresh=false"), "moved block")

	renamed = strings.NewReplacer(`"etcd_host" "node"`, `"etcd_host" "new"`, "etcd_host.node", "etcd_host.new").Replace(renamed)
	const moved = "moved {\n  from = %[1]s.%[2]s\n  to = %[1]s.%[3]s\n}\n"
	f.Config(renamed + fmt.Sprintf(moved, "etcd_cluster", "main", "new") + fmt.Sprintf(moved, "etcd_host", "node", "new"))
	if steps := f.Workspace.Apply().Steps(); len(steps) > 0 {
		t.Fatalf("moving took steps: %q", steps)
	}

	// The hosts go back without a moved block, which replaces them on the same machines.
	f.Config(f.shown + fmt.Sprintf(moved, "etcd_cluster", "new", "main"))
	f.Workspace.Apply()
	f.requireSameMembers(ids)
	f.requireLocalPIDs(pids, "a", "b", "c")

	// A name is not worth a restart, so etcd goes on listing the old one until there is another reason.
	f.Members = `{ for name, host in etcd_host.node : (name == "c" ? "z" : name) => host }`
	f.Apply()
	var status map[string]struct{ ID, Condition string }
	f.Output("member_status", &status)
	if id, err := strconv.ParseUint(status["z"].ID, 16, 64); err != nil || id != ids["c"] || status["z"].Condition != "serving" {
		t.Fatalf("z should be the member %x, and serve: %v", ids["c"], status)
	}
	f.requireSameMembers(ids)
	f.requireLocalPIDs(pids, "a", "b", "c")
	f.requireDestroyed()
	f.finishUnbroken()
}

// spoilMachines occupies the peer port of each new machine whose name has the prefix, until the returned function is called.
func (f *fixture) spoilMachines(prefix string) (mend func()) {
	listeners := make(chan net.Listener, 8)
	f.Machines.OnCreate(func(m *machines.Machine) error {
		if !strings.HasPrefix(m.Name, prefix) {
			return nil
		}
		listener, err := net.Listen("tcp", m.Address+":2380")
		if err == nil {
			listeners <- listener
		}
		return err
	})
	mend = func() {
		for len(listeners) > 0 {
			_ = (<-listeners).Close()
		}
	}
	f.t.Cleanup(mend)
	return mend
}

func TestPinningWithABadMachine(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"retry", "revert"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, machines.Local, "a", "b", "c")
			f.start()
			f.forbidKillingMembers()

			f.setImage("v2", "a", "b", "c")
			f.Machines.OnCreate(func(m *machines.Machine) error {
				if m.Name == "c" {
					return errors.New("no capacity")
				}
				return nil
			})
			requireText(t, f.ApplyError(), "no capacity")
			f.Machines.OnCreate(nil)

			apply := f.StartApply()
			if !apply.AwaitLog(`step started: add .*a.* as a learner`, 1) {
				t.Fatalf("the roll did not begin:\n%s", apply.Wait().Output)
			}
			squatter, err := net.Listen("tcp", f.Machines.Named("c").Address+":2380")
			f.succeed(err)
			t.Cleanup(func() { _ = squatter.Close() })
			requireText(t, apply.Wait().Output, "Cannot update", "2380")
			f.requireDestroyed()

			if way == "retry" {
				f.succeed(squatter.Close())
			} else {
				f.setImage("v1", "a", "b", "c")
			}
			f.Apply()
			f.requireOnNewestMachines()
			if live := f.Machines.Live(); len(live) != 3 {
				t.Fatalf("%d machines are left, want 3", len(live))
			}
			f.finishUnbroken()
		})
	}
}
