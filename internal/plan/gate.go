package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// gated passes a decision through the one check of quorum that every step must pass.
func (v *view) gated(decision Decision) Decision {
	if decision.Step == nil {
		return decision
	}
	if refusal := v.gate(*decision.Step); refusal != nil {
		return Decision{Refusal: refusal}
	}
	return decision
}

func (v *view) gate(step Step) *cluster.Refusal {
	if refusal := v.gateMachine(step); refusal != nil {
		return refusal
	}
	worst, disruptive := worstCase(step, v.Observed)
	if !disruptive {
		return nil
	}
	if !v.HasQuorum() {
		return v.noQuorum()
	}
	now := v.Tally()
	switch {
	case worst.Voters == 0:
		return cluster.Refuse(cluster.Unsupported, "cannot %s: it is the only voter. Add another member first.", step)
	case worst.Tolerated() >= 0:
		return nil
	case (step.Kind == AddLearner || step.Kind == Promote) && now.Voters == 1:
		return nil // there is no other way to grow a sole member
	case pauses(step, v.Observed):
		return nil
	case now.Serving == now.Voters:
		return cluster.Refuse(cluster.Unsupported, "cannot %s: a cluster of %s has no quorum without it. Grow it to 3 voters first.", step, count(now.Voters, "voter"))
	}
	outcome := "only %d of %d voters would serve"
	if step.Kind == AddLearner || step.Kind == Promote {
		outcome += " if the newcomer failed"
	}
	return cluster.Refuse(cluster.QuorumAtRisk, "cannot %s: %s, so "+outcome+", short of a quorum. %s", step, v.votersDown(), worst.Serving, worst.Voters, v.repairAdvice())
}

// worstCase counts the voters at the weakest moment of a step, supposing that a newcomer fails.
func worstCase(step Step, o cluster.Observed) (tally cluster.Tally, disruptive bool) {
	tally = o.Tally()
	switch step.Kind {
	case AddLearner, Promote:
		tally.Voters++
	case Remove, Restart, TakeOver, Stop, MoveData, Defragment, Unmount, Terminate:
		m := o.Member(step.Target().Member)
		if (step.Kind == Unmount || step.Kind == Terminate) && (m == nil || !m.Serving) {
			return tally, false
		}
		if m == nil || m.Learner {
			break
		}
		if m.Serving {
			tally.Serving--
		}
		if step.Kind == Remove {
			tally.Voters--
		}
	default:
		return tally, false
	}
	return tally, true
}

// pauses reports a brief stop of a sole voter, or of one of two, which cannot be had without a pause.
func pauses(step Step, o cluster.Observed) bool {
	now := o.Tally()
	worst, _ := worstCase(step, o)
	return slices.Contains([]Kind{Restart, TakeOver, MoveData, Defragment, Unmount}, step.Kind) && now.Voters <= 2 && now.Serving == now.Voters && worst.Tolerated() < 0
}

// votersDown says which voters are not serving, and why.
func (v *view) votersDown() string {
	var down []string
	for _, m := range v.Members {
		if !m.Learner && !m.Serving {
			down = append(down, fmt.Sprintf("%q is not serving (%s)", v.nameOf(m), m.Problem))
		}
	}
	return strings.Join(down, " and ")
}

// repairAdvice names the members that are down, since a refusal also names the one that the step is for.
func (v *view) repairAdvice() string {
	if v.walledOff() {
		return wayInAdvice
	}
	var down []string
	for _, m := range v.Members {
		if !m.Serving {
			down = append(down, v.nameOf(m))
		}
	}
	if p := v.first(func(p *place) bool { return p.Host.Maintenance && p.member != nil && !p.serving() }); p != nil {
		return fmt.Sprintf("End the maintenance of %q first.", p.name)
	}
	if len(down) > 1 {
		return fmt.Sprintf("Bring %s back or replace their hosts first.", quoted(down))
	}
	return fmt.Sprintf("Bring %s back or replace its host first.", quoted(down))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
