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
	if refusal := v.checkOccasion(step); refusal != nil {
		return refusal
	}
	if refusal := v.gateMachine(step); refusal != nil {
		return refusal
	}
	worst, disruptive := worstCase(step, v.Observed)
	if !disruptive || v.dismantles(step) {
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
	case effects[step.Kind] == addsVoter && now.Voters == 1:
		return nil // there is no other way to grow a sole member
	case pauses(step, v.Observed):
		return nil
	case now.Serving == now.Voters:
		return cluster.Refuse(cluster.Unsupported, "cannot %s: a cluster of %s has no quorum without it. Grow it to 3 voters first.", step, count(now.Voters, "voter"))
	}
	outcome := "only %d of %d voters would serve"
	if effects[step.Kind] == addsVoter {
		outcome += " if the newcomer failed"
	}
	return cluster.Refuse(cluster.QuorumAtRisk, "cannot %s: %s, so "+outcome+", short of a quorum. %s", step, v.votersDown(), worst.Serving, worst.Voters, v.repairAdvice())
}

// checkOccasion refuses a step that stops or replaces the whole cluster, unless that is what was asked for.
func (v *view) checkOccasion(step Step) *cluster.Refusal {
	unasked := func(why string) *cluster.Refusal {
		return cluster.Refuse(cluster.Unsupported, "cannot %s: %s. This is a bug in the provider: please report it.", step, why)
	}
	switch effect, known := effects[step.Kind]; {
	case !known:
		return cluster.Refuse(cluster.Unsupported, "cannot take a step of the kind %q, because its effect on the quorum is not known. "+
			"This is a bug in the provider: please report it.", step.Kind)
	case effect == foundsCluster && !v.founding():
		return unasked("the cluster exists already")
	case effect == replacesCluster && v.pendingRestore() == nil:
		return unasked("no restore is asked for")
	case step.Kind == InstallSeed && v.first(func(p *place) bool { return p.marked && p.Running }) != nil:
		return unasked("a member is still running")
	}
	return nil
}

// dismantles reports a step that clears hosts for a destroy, or of a cluster that is not in service. No quorum is left to protect.
func (v *view) dismantles(step Step) bool {
	return step.Kind == Clear && (!v.Roster.InService() || step.Target().Marker.Roster.Phase == cluster.Destroyed)
}

// worstCase counts the voters at the weakest moment of a step, supposing that a newcomer fails.
func worstCase(step Step, o cluster.Observed) (tally cluster.Tally, disruptive bool) {
	tally = o.Tally()
	effect := effects[step.Kind]
	switch effect {
	case addsVoter:
		tally.Voters++
		return tally, true
	case takesMemberDown, stopsWhateverRuns:
	default:
		return tally, false
	}
	disruptive = effect == takesMemberDown
	for _, m := range o.Members {
		if !hits(step, m, o) {
			continue
		}
		disruptive = disruptive || m.Serving
		if m.Learner {
			continue
		}
		if m.Serving {
			tally.Serving--
		}
		if step.Kind == Remove {
			tally.Voters--
		}
	}
	return tally, disruptive
}

// hits reports a member that a step names, or that runs on a host on which the step acts, whichever member it names there.
func hits(step Step, m cluster.Member, o cluster.Observed) bool {
	return slices.ContainsFunc(step.Targets, func(t Target) bool {
		status := o.StatusOf(t.Host)
		switch {
		case status == nil || step.Kind == Remove:
			return t.Member == m.ID
		case effects[step.Kind] == stopsWhateverRuns && status.Reachable() && !status.Running:
			return false
		}
		return t.Member == m.ID || status.AnswersAs == m.ID
	})
}

// pauses reports a brief stop of a sole voter, or of one of two, which cannot be had without a pause.
func pauses(step Step, o cluster.Observed) bool {
	now := o.Tally()
	worst, _ := worstCase(step, o)
	brief := slices.Contains([]Kind{Restart, RestartOnce, TakeOver, MoveData, Defragment, Unmount}, step.Kind)
	return brief && now.Voters <= 2 && now.Serving == now.Voters && worst.Tolerated() < 0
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
