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
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

func TestGateOnStoppingAMember(t *testing.T) {
	cases{
		{"one of three", "", allowed},
		{"a second of three", "but c stopped", "quorum-at-risk|only 1 of 3 voters would serve, short"},
		{"a member that is down already", "but b hung", allowed},
		{"one that seems down may be what a quorum would need", "but b,c hung", "no-quorum"},
		{"a learner has no vote to lose", "have a c b:learner", allowed},
		{"a sole voter would stay down", "have b", "unsupported|Grow it to 3 voters"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, step.Stop{Target: g.node.Target()}) })
}

func TestGateOnAHostThatWasNotObserved(t *testing.T) {
	cases{
		{"the member that the step names counts", "but c stopped", "quorum-at-risk"},
		{"no other does", "", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.Gate(g.View, step.Stop{Target: step.Target{Host: scenario.HostOf("z"), Member: g.node.Member.ID}})
	})
}

func TestGateOnARestart(t *testing.T) {
	cases{
		{"a sole voter could never be changed otherwise", "have b", allowed},
		{"nor could two", "have a b", allowed},
		{"three with one down do not pause", "but c stopped", "quorum-at-risk"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, restartOf(g.node)) })
}

func TestGateOnARemoval(t *testing.T) {
	cases{
		{"one of two leaves a quorum of one", "have a b", allowed},
		{"the departing member need not be healthy", "but b dead", allowed},
		{"a live member would leave one of two", "but c dead", "quorum-at-risk|only 1 of 2 voters"},
		{"the only voter", "have b", "unsupported|only voter"},
		{"a learner leaves the voters as they are", "have a b:learner", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, step.Remove{Target: g.node.Target()}) })
}

func TestGateOnRemovingAnotherMemberThanTheHosts(t *testing.T) {
	cases{
		{"a removal stops nobody on the host", "have a b c d; but d stopped", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.Gate(g.View, step.Remove{Target: step.Target{Host: g.host, Member: g.scenario.MemberOn("c").ID}})
	})
}

func TestGateOnAddingAVoter(t *testing.T) {
	cases{
		{"a healthy cluster survives the newcomer's failure", "", allowed},
		{"one with a voter down would not",
			"but c dead", "quorum-at-risk|only 2 of 4 voters would serve if the newcomer failed"},
		{"a sole member has no other way to grow", "have a", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, step.Promote{}) })
}

func TestGateOnClearingAHost(t *testing.T) {
	cases{
		{"a voter that the quorum needs", "but c stopped", "quorum-at-risk"},
		{"a founding has no quorum to protect", "but c stopped; cluster: founding", allowed},
		{"a host on which nothing serves needs no quorum", "but b,c stopped", allowed},
		{"nor does one whose member runs without serving", "but b,c hung", allowed},
		{"a member that serves may be out of the host's sight", "but c stopped; but b no-ssh", "quorum-at-risk"},
		{"its member serves from another folder", "but c stopped; b: idle", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		clearing := step.Clearing{MarkerWrite: g.node.MarkedWith(cluster.Marker{})}
		return safety.Gate(g.View, step.Clear{Targets: []step.Clearing{clearing}})
	})
}

func TestGateOnStoppingAMemberThatSeemsIdle(t *testing.T) {
	cases{
		{"a step that is aimed at a member counts it wherever it runs", "but c stopped; b: idle", "quorum-at-risk"},
		{"a founding is no excuse for a restart", "but c stopped; cluster: founding", "quorum-at-risk"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, restartOf(g.node)) })
}

func TestGateOnFounding(t *testing.T) {
	cases{
		{"a second cluster would be founded", "", "unsupported|exists already"},
		{"there is none yet", "but a,b,c blank", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, step.Found{}) })
}

func TestGateOnReplacingData(t *testing.T) {
	cases{
		{"all have stopped for a restore", allStopped + "want a b c restore=file.db", allowed},
		{"a member would take writes that are then lost",
			"but a,b stopped; want a b c restore=file.db", "still running"},
		{"another cluster's member may go on", "but a,b stopped; want a b c restore=file.db; c: foreign", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.Gate(g.View, step.InstallSeed{}) })
}

func TestPauses(t *testing.T) {
	cases{
		{"one of two", "have a b", yes},
		{"one of three", "", no},
		{"a learner beside a sole voter", "have a b:learner", no},
		{"the other of two is down already", "have a b; a: silent", no},
	}.answers(t, func(g given) bool { return safety.Pauses(restartOf(g.node), g.Observed) })
}

func TestStoppingTwoOfThreeIsNoPause(t *testing.T) {
	g := parse(t, "")
	move := step.MoveData{From: g.Nodes[0].MarkedWith(cluster.Marker{}), To: g.Nodes[1].MarkedWith(cluster.Marker{})}
	if safety.Pauses(move, g.Observed) {
		t.Error("a cluster of three voters would be paused")
	}
}

func restartOf(n *view.Node) step.Restart {
	return step.Restart{Revival: step.Revival{Process: step.Process{Target: n.Target()}}}
}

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
	next := scenario.FirstStep[step.Clear](t, s, func(o cluster.Observed) plan.Decision {
		return plan.Destroy(s.Wanted, o)
	})
	if len(next.On()) != 3 {
		t.Errorf("got %q", next)
	}
}
