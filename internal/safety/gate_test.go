package safety_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// silentStep is a step whose author has not said what it disrupts.
type silentStep struct{ step.Stop }

func (silentStep) Disrupts() step.Disruption { return step.Disruption{} }

func TestGateRefusesWhatNoRuleShouldPropose(t *testing.T) {
	const healthy, oneDown = "have a b c\n", "have a b c\nbut c stopped\n"
	// A target names no member: the gate has to see for itself which one runs there.
	on := func(name string) step.Target { return step.Target{Name: name, Host: scenario.HostOf(name)} }
	revival := func(name string) step.Revival { return step.Revival{Process: step.Process{Target: on(name)}} }
	clearing := func(names ...string) step.Clear {
		return step.Clear{Targets: lists.Map(names, func(name string) step.Clearing {
			return step.Clearing{MarkerWrite: step.MarkerWrite{Target: on(name)}}
		})}
	}
	for _, c := range []struct {
		input   string
		step    step.Step
		refusal string
	}{
		{healthy, silentStep{}, "its effect on the quorum is not known"},
		{healthy, step.Found{}, "the cluster exists already"},
		{healthy, step.Halt{}, "no restore is asked for"},
		{healthy + "but a,b,c stopped\n", step.InstallSeed{Target: on("a")}, "no restore is asked for"},
		{healthy + "want a b c restore=/backups\n", step.InstallSeed{Target: on("a")}, "a member is still running"},
		{healthy, clearing("a", "b"), "no quorum without it"},
		{"have a b\n", step.Stop{Target: on("b")}, "no quorum without it"},

		{oneDown, clearing("b"), "short of a quorum"},
		{oneDown, step.Defragment{Target: on("b")}, "short of a quorum"},
		{oneDown, step.HandBack{Target: on("b")}, "short of a quorum"},
		{oneDown, step.RestartOnRequest{Restart: step.Restart{Revival: revival("b")}, Resumed: true}, "short of a quorum"},
		{oneDown, step.Start{Targets: []step.Revival{revival("b")}}, "short of a quorum"},
		{oneDown, step.Join{Process: revival("b").Process}, "short of a quorum"},

		{oneDown, step.Start{Targets: []step.Revival{revival("c")}}, ""},
		{oneDown, clearing("c"), ""},
	} {
		s := scenario.Parse(t, c.input)
		switch refusal := safety.Gate(safety.Examine(s.Wanted, s.Observed), c.step); {
		case c.refusal == "" && refusal != nil:
			t.Errorf("%q was refused: %v", c.step, refusal)
		case c.refusal != "" && (refusal == nil || !strings.Contains(refusal.Message, c.refusal)):
			t.Errorf("%q: got %v, want %q", c.step, refusal, c.refusal)
		}
	}
}

func TestGateLetsADestroyClearEveryVoter(t *testing.T) {
	s := scenario.Parse(t, "have a b c\n")
	next := scenario.FirstStep[step.Clear](t, s, func(o cluster.Observed) plan.Decision { return plan.Destroy(s.Wanted, o) })
	if len(next.On()) != 3 {
		t.Errorf("got %q", next)
	}
}
