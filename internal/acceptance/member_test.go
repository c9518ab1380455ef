package acceptance_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// extraMembersHCL declares an etcd_member on a machine of its own for each entry of var.extras. It takes the expression for the ref.
const extraMembersHCL = `
variable "extras" { type = map(object({ image = string, learner = bool })) }

resource "testbed_machine" "extra" {
  for_each = var.extras
  name     = each.key
  image    = each.value.image
  kind     = "local"
}

resource "etcd_host" "extra" {
  for_each   = testbed_machine.extra
  address    = each.value.address
  machine_id = each.value.id
  local { directory = each.value.directory }
}

resource "etcd_member" "extra" {
  for_each = var.extras
  cluster  = %s
  name     = each.key
  host     = etcd_host.extra[each.key]
  learner  = each.value.learner
  lifecycle { create_before_destroy = true }
}
`

const extraLifecycle = "learner  = each.value.learner\n  lifecycle { create_before_destroy = true }"

type extraMember struct {
	Image   string `json:"image"`
	Learner bool   `json:"learner"`
}

type extraMembers map[string]extraMember

// requireRoles asks etcd for its members, and takes the name of a learner with a question mark.
func (f *fixture) requireRoles(want ...string) {
	f.t.Helper()
	var got []string
	for _, member := range f.Cluster().Members(f.t) {
		if member.IsLearner {
			member.Name += "?"
		}
		got = append(got, member.Name)
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the members are %q, want %q", got, want)
	}
}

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
	f := newFixture(t, machines.Local, "a")
	f.ExtraHCL = fmt.Sprintf(extraMembersHCL, "etcd_cluster.main.ref")
	extras := extraMembers{}
	f.Set("extras", extras)
	f.start()
	f.forbidKillingMembers()
	pids := f.localPIDs("a")

	names := []string{"x1", "x2", "x3", "x4", "x5"}
	for _, name := range names {
		extras[name] = extraMember{Image: "v1"}
	}
	f.Set("extras", extras)
	mend := f.spoilMachines("x")
	output := f.ApplyError()
	if skipped := strings.Count(output, "was not attempted"); skipped != 4 {
		t.Fatalf("%d members were skipped after the first failed, want 4:\n%s", skipped, output)
	}
	f.requireVoters("a")

	mend()
	requireInTurn(t, f.Apply().Steps(), 5)
	f.requireVoters(append(names, "a")...)
	f.RequireEmptyPlan()

	maps.DeleteFunc(extras, func(name string, _ extraMember) bool { return name > "x2" })
	f.Set("extras", extras)
	requireInTurn(t, f.Apply().Steps(), 3)
	f.requireVoters("a", "x1", "x2")
	f.requireLocalPIDs(pids, "a")
	f.finishUnbroken()

	f.Destroy()
	f.requireDestroyed("a v1", "x1 v1", "x2 v1", "x3 v1", "x4 v1", "x5 v1")
}

func TestMemberIsPinned(t *testing.T) {
	t.Parallel()
	const address = `etcd_member.extra["x"]`
	f := newFixture(t, machines.Local, "a")
	pinned := fmt.Sprintf(extraMembersHCL, "etcd_cluster.main.ref")
	f.ExtraHCL = strings.Replace(pinned, extraLifecycle, "", 1)
	f.Set("extras", extraMembers{"x": {Image: "v1"}})
	f.start()
	f.forbidKillingMembers()
	ids, pids := f.requireVoters("a", "x"), f.localPIDs("a")

	requireText(t, f.ApplyError("-replace="+address), "An etcd_member cannot be replaced")
	f.Run("taint", address)
	requireText(t, f.ApplyError(), "An etcd_member cannot be replaced")
	f.Run("untaint", address)
	f.ExtraHCL = strings.Replace(pinned, `"etcd_member" "extra"`, `"etcd_member" "renamed"`, 1)
	requireText(t, f.ApplyError("-refresh=false"), "moved block")

	f.ExtraHCL = strings.Replace(pinned, extraLifecycle, "", 1)
	f.Set("extras", extraMembers{"x": {Image: "v2"}})
	requireText(t, f.ApplyError(), "Refusing to release the machine", "create_before_destroy = true")

	f.ExtraHCL = strings.Replace(pinned, `kind     = "local"`, "kind = \"local\"\n"+behindGate, 1) + strings.Replace(gateHCL, `cluster  = "main"`, `member = "x"`, 1)
	requireText(t, f.ApplyError("-target=etcd_host.extra"), `This plan leaves out the etcd_member "x"`)
	f.requireDestroyed()

	plan := f.Plan()
	if actions := plan.Change(address).Actions; !actions.Update() {
		t.Fatalf("a new host means %v for the member, want an update", actions)
	}
	requireSequence(t, f.Apply(plan.File).Steps(), `add "x" as a learner`, `promote "x"`, `remove "x"`)
	f.requireRenewed(ids, "x")
	f.requireDestroyed("x v1")
	f.requireLocalPIDs(pids, "a")
	f.finishUnbroken()
}

func TestMemberInAnotherState(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Version = mirror.V36Previous
	f.ExtraHCL = "output \"ref\" {\n  value = etcd_cluster.main.ref\n  sensitive = true\n}"
	f.start()
	f.forbidKillingMembers()

	far := workspace.New(t, workspace.Options{Machines: f.Machines})
	far.Config(fmt.Sprintf(extraMembersHCL, "data.terraform_remote_state.cluster.outputs.ref") + fmt.Sprintf(`
data "terraform_remote_state" "cluster" {
  backend = "local"
  config  = { path = %q }
}`, f.stateFile()))
	far.Set("extras", extraMembers{"x": {Image: "v1", Learner: true}})
	far.Apply()
	f.requireRoles("a", "x?")
	f.RequireEmptyPlan()

	// Afterwards the member's state names only hosts that are gone, and a CA that no longer signs.
	f.Version, f.PKIHCL = mirror.V36, "generation = 2"
	f.setImage("v2", "a")
	f.Apply()
	f.requireRoles("a", "x?")
	learner := f.processOf("x")
	requireText(t, learner.Args[0], mirror.V36)
	certificate, err := handshake(f.Cluster(), "https://"+f.Machines.Named("x").Address+":2379")
	f.succeed(err)
	requireText(t, certificate.Issuer.CommonName, "etcd CA 2")

	plan := far.Plan()
	if len(plan.Warnings) > 0 {
		t.Fatalf("the plan warns: %q", plan.Warnings)
	}
	if steps := far.Apply(plan.File).Steps(); len(steps) > 0 {
		t.Fatalf("the member undid or repeated the cluster's work: %q", steps)
	}

	far.Set("extras", extraMembers{"x": {Image: "v1"}})
	far.Apply()
	f.requireRoles("a", "x")
	f.requireLocalPIDs([]int{learner.PID}, "x")
	far.RequireEmptyPlan()
	f.RequireEmptyPlan()

	far.Destroy()
	f.requireRoles("a")
	f.finishUnbroken()
}

func TestKilledCreateOfAMemberIsReverted(t *testing.T) {
	t.Parallel()
	onlyInSoak(t)
	f := newFixture(t, machines.Local, "a")
	f.ExtraHCL = fmt.Sprintf(extraMembersHCL, "etcd_cluster.main.ref")
	f.Set("extras", extraMembers{})
	f.start()
	f.forbidKillingMembers()
	f.Set("extras", extraMembers{"x": {Image: "v1"}})
	f.Apply("-target=etcd_host.extra")
	f.killRollAt("step done: start the learner", 1)
	if members := f.Cluster().Members(t); !members[0].IsLearner && !members[1].IsLearner {
		t.Skip("the promotion came before the kill")
	}

	left := f.keysOf("x")
	f.Set("extras", extraMembers{})
	requireSequence(t, f.Apply().Steps(), `remove "x"`, `clear the host of "x"`)
	f.requireOnlyRevoked("a", left)
	f.requireVoters("a")
	f.requireDestroyed("x v1")
	f.finishUnbroken()
}
