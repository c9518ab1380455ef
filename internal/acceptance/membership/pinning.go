package membership

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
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

func requireSameMembers(f *fixture.Fixture, want map[string]uint64) {
	f.T.Helper()
	if got := f.RequireVoters(slices.Collect(maps.Keys(want))...); !maps.Equal(got, want) {
		f.T.Fatalf("the members are %x, want %x", got, want)
	}
}

func TestPinningWithoutCreateBeforeDestroy(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c", "d", "e")
	f.NoLifecycle = true
	f.StartCluster()
	f.ForbidKillingMembers()

	f.SetImage("v2", "a", "b", "c", "d", "e")
	fixture.RequireText(t, f.ApplyError(), "Refusing to release the machine", "create_before_destroy = true")
	f.RequireDestroyed()

	// Terraform goes by the lifecycle that it last recorded for a resource that is gone.
	f.SetImage("v1", "a", "b", "c")
	f.Drop("d", "e")
	f.NoLifecycle = false
	fixture.RequireText(t, f.ApplyError(), "Refusing to release the machine", "put them back, apply once with that line")
	f.RequireDestroyed()

	f.SetImage("v1", "d", "e")
	f.Apply()
	f.Drop("d", "e")
	f.SetImage("v2", "a", "b", "c")
	f.Apply()
	f.RequireOnNewestMachines()
	f.RequireDestroyed("a v1", "b v1", "c v1", "d v1", "e v1")
	f.FinishUnbroken()
}

func TestPinningWithFixedAddresses(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	addresses := map[string]string{}
	for name := range f.Images {
		addresses[name] = f.Machines.NewAddress(f.Kind)
	}
	f.NoLifecycle, f.ClusterHCL = true, destroyFirst
	f.MachineHCL = "address = " + fixture.ByName(t, addresses) + "\ndisk = " + fixture.ByName(t, map[string]string{"a": "kept"})
	f.StartCluster()
	f.ForbidKillingMembers()
	ids := f.RequireVoters("a", "b", "c")

	f.SetImage("v2", "a", "b")
	fixture.RequireText(t, f.ApplyError(), "Change one machine in each apply", "Do not use -target")

	f.SetImage("v1", "b")
	f.ClusterHCL = ""
	fixture.RequireText(t, f.ApplyError(), "Apply the change of host_replacement by itself first")
	f.ClusterHCL = destroyFirst

	saved := f.Plan()
	f.CrashLocal("c")
	fixture.RequireText(t, f.ApplyError(saved.File), "Refusing to release the machine", `"c"`, "Change one machine in each apply")
	fixture.RequireText(t, f.PlanError(), `"c"`, "Change one machine in each apply", "Do not use -target")
	f.RequireDestroyed()
	f.SetImage("v1", "a")
	f.Apply()

	bystanders := f.LocalPIDs("b", "c")
	f.SetImage("v2", "a")
	f.Apply()
	requireSameMembers(f, ids)
	f.RequireLocalPIDs(bystanders, "b", "c")

	bystanders = f.LocalPIDs("a", "c")
	f.SetImage("v2", "b")
	fixture.RequireSequence(t, f.Apply().Steps(), `stop "b"`, `remove "b"`, `add "b" as a learner`, `promote "b"`)
	f.RequireRenewed(ids, "b")
	f.RequireLocalPIDs(bystanders, "a", "c")
	f.RequireDestroyed("a v1", "b v1")
	f.FinishUnbroken()
}

func TestPinningGateRefusesTargets(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.MachineHCL = behindGate
	f.ExtraHCL = gateHCL + `resource "terraform_data" "dns" { input = [for m in testbed_machine.node : m.address] }`
	f.StartCluster()
	f.ForbidKillingMembers()

	f.SetImage("v2", "a", "b", "c")
	for _, target := range []string{"testbed_machine.node", `testbed_machine.node["a"]`, `etcd_host.node["a"]`, "terraform_data.dns"} {
		fixture.RequireText(t, f.ApplyError("-target="+target), `This plan leaves out the etcd_cluster "main"`)
	}
	f.SetImage("v1", "a", "b")
	f.Drop("c")
	fixture.RequireText(t, f.ApplyError(`-target=testbed_machine.node["c"]`), `This plan leaves out the etcd_cluster "main"`)
	f.RequireDestroyed()

	f.SetImage("v2", "c")
	f.Apply(f.Plan("-target=" + fixture.ClusterAddress).File)
	f.Apply("-refresh=false")
	f.RequireOnNewestMachines()
	f.RequireDestroyed("c v1")
	f.FinishUnbroken()

	f.Destroy()
	f.RequireDestroyed("a v1", "b v1", "c v1", "c v2")
}

func TestPinningAgainstReplacement(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()
	ids, pids := f.RequireVoters("a", "b", "c"), f.LocalPIDs("a", "b", "c")

	f.Apply(`-replace=etcd_host.node["a"]`, `-replace=etcd_host.node["b"]`, `-replace=etcd_host.node["c"]`)
	fixture.RequireText(t, f.ApplyError("-replace=etcd_pki.main"), "An etcd_pki cannot be replaced")
	f.Run("taint", "etcd_pki.main")
	fixture.RequireText(t, f.ApplyError(), "unrelated CA", "terraform untaint")
	f.Run("untaint", "etcd_pki.main")

	fixture.RequireText(t, f.ApplyError("-replace="+fixture.ClusterAddress), "An etcd_cluster cannot be replaced")
	fixture.RequireText(t, f.ApplyError("-replace="+fixture.ClusterAddress, "-refresh=false"), "An etcd_cluster cannot be replaced")
	f.Name = "other"
	fixture.RequireText(t, f.ApplyError(), "name cannot be changed")
	f.Name = "main"

	f.Run("taint", fixture.ClusterAddress)
	fixture.RequireText(t, f.ApplyError(), "An etcd_cluster cannot be replaced", "terraform untaint")
	// Without a refresh nothing shows the taint. New machines must not get a second cluster, and the old ones keep the first.
	f.SetImage("v2", "a", "b", "c")
	fixture.RequireText(t, f.ApplyError("-refresh=false"), "already runs")
	f.SetImage("v1", "a", "b", "c")
	f.Apply("-refresh=false")

	f.Run("state", "rm", fixture.ClusterAddress)
	f.SetImage("v2", "a", "b", "c")
	fixture.RequireText(t, f.ApplyError(), "already runs")
	f.SetImage("v1", "a", "b", "c")
	f.Apply()

	requireSameMembers(f, ids)
	f.RequireLocalPIDs(pids, "a", "b", "c")
	f.RequireDestroyed()
	f.FinishUnbroken()
}

func TestPinningThroughRefactoring(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()
	f.ForbidKillingMembers()
	ids, pids := f.RequireVoters("a", "b", "c"), f.LocalPIDs("a", "b", "c")

	renamed := strings.NewReplacer(`"etcd_cluster" "main"`, `"etcd_cluster" "new"`, "etcd_cluster.main", "etcd_cluster.new").Replace(f.Shown)
	f.Config(renamed)
	fixture.RequireText(t, f.Workspace.ApplyError(), "moved block")
	fixture.RequireText(t, f.Workspace.ApplyError("-refresh=false"), "moved block")

	renamed = strings.NewReplacer(`"etcd_host" "node"`, `"etcd_host" "new"`, "etcd_host.node", "etcd_host.new").Replace(renamed)
	const moved = "moved {\n  from = %[1]s.%[2]s\n  to = %[1]s.%[3]s\n}\n"
	f.Config(renamed + fmt.Sprintf(moved, "etcd_cluster", "main", "new") + fmt.Sprintf(moved, "etcd_host", "node", "new"))
	if steps := f.Workspace.Apply().Steps(); len(steps) > 0 {
		t.Fatalf("moving took steps: %q", steps)
	}

	// The hosts go back without a moved block, which replaces them on the same machines.
	f.Config(f.Shown + fmt.Sprintf(moved, "etcd_cluster", "new", "main"))
	f.Workspace.Apply()
	requireSameMembers(f, ids)
	f.RequireLocalPIDs(pids, "a", "b", "c")

	// A name is not worth a restart, so etcd goes on listing the old one until there is another reason.
	f.Members = `{ for name, host in etcd_host.node : (name == "c" ? "z" : name) => host }`
	f.Apply()
	var status map[string]struct{ ID, Condition string }
	f.Output("member_status", &status)
	if id, err := strconv.ParseUint(status["z"].ID, 16, 64); err != nil || id != ids["c"] || status["z"].Condition != "serving" {
		t.Fatalf("z should be the member %x, and serve: %v", ids["c"], status)
	}
	requireSameMembers(f, ids)
	f.RequireLocalPIDs(pids, "a", "b", "c")
	f.RequireDestroyed()
	f.FinishUnbroken()
}

func TestPinningWithABadMachine(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	for _, way := range []string{"retry", "revert"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t, machines.Local, "a", "b", "c")
			f.StartCluster()
			f.ForbidKillingMembers()

			f.SetImage("v2", "a", "b", "c")
			f.Machines.OnCreate(func(m *machines.Machine) error {
				if m.Name == "c" {
					return errors.New("no capacity")
				}
				return nil
			})
			fixture.RequireText(t, f.ApplyError(), "no capacity")
			f.Machines.OnCreate(nil)

			apply := f.StartApply()
			if !apply.AwaitLog(`step started: add .*a.* as a learner`, 1) {
				t.Fatalf("the roll did not begin:\n%s", apply.Wait().Output)
			}
			squatter, err := net.Listen("tcp", f.Machines.Named("c").Address+":2380")
			f.Succeed(err)
			t.Cleanup(func() { _ = squatter.Close() })
			fixture.RequireText(t, apply.Wait().Output, "Cannot update", "2380")
			f.RequireDestroyed()

			if way == "retry" {
				f.Succeed(squatter.Close())
			} else {
				f.SetImage("v1", "a", "b", "c")
			}
			f.Apply()
			f.RequireOnNewestMachines()
			if live := f.Machines.Live(); len(live) != 3 {
				t.Fatalf("%d machines are left, want 3", len(live))
			}
			f.FinishUnbroken()
		})
	}
}
