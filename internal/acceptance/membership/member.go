package membership

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const extraLifecycle = "learner  = each.value.learner\n  lifecycle { create_before_destroy = true }"

// requireInTurn checks that the steps of one member never lie between those of another.
func requireInTurn(t *testing.T, steps []string, members int) {
	t.Helper()
	var turns []string
	for _, match := range regexp.MustCompile(`"x\d"`).FindAllString(strings.Join(steps, "\n"), -1) {
		turns = slices.Compact(append(turns, match))
	}
	if len(turns) != members {
		t.Fatalf("%d members took the turns %s:\n%s", members, turns, strings.Join(steps, "\n"))
	}
}

func TestMemberJoinsAndLeavesInTurn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.ExtraHCL = fixture.ExtraMembersHCL(machines.Local, "etcd_cluster.main.ref")
	extras := fixture.ExtraMembers{}
	f.Set("extras", extras)
	f.StartCluster()
	f.ForbidKillingMembers()
	pids := f.LocalPIDs("a")

	names := []string{"x1", "x2", "x3", "x4", "x5"}
	for _, name := range names {
		extras[name] = fixture.ExtraMember{Image: "v1"}
	}
	f.Set("extras", extras)
	mend := f.SpoilMachines("x")
	output := f.ApplyError()
	if skipped := strings.Count(output, "was not attempted"); skipped != 4 {
		t.Fatalf("%d members were skipped after the first failed, want 4:\n%s", skipped, output)
	}
	f.RequireVoters("a")

	mend()
	requireInTurn(t, f.Apply().Steps(), 5)
	f.RequireVoters(append(names, "a")...)
	f.RequireEmptyPlan()

	maps.DeleteFunc(extras, func(name string, _ fixture.ExtraMember) bool { return name > "x2" })
	f.Set("extras", extras)
	requireInTurn(t, f.Apply().Steps(), 3)
	f.RequireVoters("a", "x1", "x2")
	f.RequireLocalPIDs(pids, "a")
	f.FinishUnbroken()

	f.Destroy()
	f.RequireDestroyed("a v1", "x1 v1", "x2 v1", "x3 v1", "x4 v1", "x5 v1")
}

func TestMemberIsPinned(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	const address = `etcd_member.extra["x"]`
	f := fixture.New(t, machines.Local, "a")
	pinned := fixture.ExtraMembersHCL(machines.Local, "etcd_cluster.main.ref")
	f.ExtraHCL = strings.Replace(pinned, extraLifecycle, "", 1)
	f.Set("extras", fixture.ExtraMembers{"x": {Image: "v1"}})
	f.StartCluster()
	f.ForbidKillingMembers()
	ids, pids := f.RequireVoters("a", "x"), f.LocalPIDs("a")

	fixture.RequireText(t, f.ApplyError("-replace="+address), "An etcd_member cannot be replaced")
	f.Run("taint", address)
	fixture.RequireText(t, f.ApplyError(), "An etcd_member cannot be replaced")
	f.Run("untaint", address)
	f.ExtraHCL = strings.Replace(pinned, `"etcd_member" "extra"`, `"etcd_member" "renamed"`, 1)
	fixture.RequireText(t, f.ApplyError("-refresh=false"), "moved block")

	f.ExtraHCL = strings.Replace(pinned, extraLifecycle, "", 1)
	f.Set("extras", fixture.ExtraMembers{"x": {Image: "v2"}})
	fixture.RequireText(t, f.ApplyError(), "Refusing to release the machine", "create_before_destroy = true")

	f.ExtraHCL = strings.Replace(pinned, `kind     = "local"`, "kind = \"local\"\n"+behindGate, 1) + strings.Replace(gateHCL, `cluster  = "main"`, `member = "x"`, 1)
	fixture.RequireText(t, f.ApplyError("-target=etcd_host.extra"), `This plan leaves out the etcd_member "x"`)
	f.RequireDestroyed()

	plan := f.Plan()
	if actions := plan.Change(address).Actions; !actions.Update() {
		t.Fatalf("a new host means %v for the member, want an update", actions)
	}
	fixture.RequireSequence(t, f.Apply(plan.File).Steps(), `add "x" as a learner`, `promote "x"`, `remove "x"`)
	f.RequireRenewed(ids, "x")
	f.RequireDestroyed("x v1")
	f.RequireLocalPIDs(pids, "a")
	f.FinishUnbroken()
}

func TestMemberInAnotherState(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Version = mirror.V36Previous
	f.ExtraHCL = "output \"ref\" {\n  value = etcd_cluster.main.ref\n  sensitive = true\n}"
	f.StartCluster()
	f.ForbidKillingMembers()

	far := workspace.New(t, workspace.Options{Machines: f.Machines})
	far.Config(fixture.ExtraMembersHCL(machines.Local, "data.terraform_remote_state.cluster.outputs.ref") + fmt.Sprintf(`
data "terraform_remote_state" "cluster" {
  backend = "local"
  config  = { path = %q }
}`, f.StateFile()))
	far.Set("extras", fixture.ExtraMembers{"x": {Image: "v1", Learner: true}})
	far.Apply()
	f.RequireRoles("a", "x?")
	f.RequireEmptyPlan()

	// Afterwards the member's state names only hosts that are gone, and a CA that no longer signs.
	f.Version, f.PKIHCL = mirror.V36, "generation = 2"
	f.SetImage("v2", "a")
	f.Apply()
	f.RequireRoles("a", "x?")
	learner := f.ProcessOf("x")
	fixture.RequireText(t, learner.Args[0], mirror.V36)
	certificate, err := fixture.Handshake(f.Cluster(), "https://"+f.Machines.Named("x").Address+":2379")
	f.Succeed(err)
	fixture.RequireText(t, certificate.Issuer.CommonName, "etcd CA 2")

	plan := far.Plan()
	if len(plan.Warnings) > 0 {
		t.Fatalf("the plan warns: %q", plan.Warnings)
	}
	if steps := far.Apply(plan.File).Steps(); len(steps) > 0 {
		t.Fatalf("the member undid or repeated the cluster's work: %q", steps)
	}

	far.Set("extras", fixture.ExtraMembers{"x": {Image: "v1"}})
	far.Apply()
	f.RequireRoles("a", "x")
	f.RequireLocalPIDs([]int{learner.PID}, "x")
	far.RequireEmptyPlan()
	f.RequireEmptyPlan()

	far.Destroy()
	f.RequireRoles("a")
	f.FinishUnbroken()
}

func TestKilledCreateOfAMemberIsReverted(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	f := fixture.New(t, machines.Local, "a")
	f.ExtraHCL = fixture.ExtraMembersHCL(machines.Local, "etcd_cluster.main.ref")
	f.Set("extras", fixture.ExtraMembers{})
	f.StartCluster()
	f.ForbidKillingMembers()
	f.Set("extras", fixture.ExtraMembers{"x": {Image: "v1"}})
	f.Apply("-target=etcd_host.extra")
	f.KillRollAt("step done: start the learner", 1)
	if members := f.Cluster().Members(t); !members[0].IsLearner && !members[1].IsLearner {
		t.Skip("the promotion came before the kill")
	}

	left := f.KeysOf("x")
	f.Set("extras", fixture.ExtraMembers{})
	fixture.RequireSequence(t, f.Apply().Steps(), `remove "x"`, `clear the host of "x"`)
	f.RequireOnlyRevoked("a", left)
	f.RequireVoters("a")
	f.RequireDestroyed("x v1")
	f.FinishUnbroken()
}
