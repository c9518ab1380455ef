package plan

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Chore decides the next step of an action. It takes the cluster as it stands, and changes no setting and no membership.
func Chore(action cluster.Action, wanted cluster.Wanted, observed cluster.Observed) Decision {
	v := newView(cluster.Wanted{UID: wanted.UID, Name: wanted.Name, Owner: bystander}, observed)
	phases := []func(*view) Decision{checkCluster, refuseDispute, finishRestart, requireQuorum, checkChore}
	if action.Snapshot {
		phases = append(phases, snapshotOnce)
	}
	if action.Defragment {
		phases = append(phases, func(v *view) Decision { return v.defragmentAll(action) }, disarmNoSpace)
	}
	if action.Restart {
		phases = append(phases, func(v *view) Decision { return v.restartAll(action) })
	}
	for _, phase := range phases {
		if decision := v.gated(phase(v)); !decision.Done() {
			if decision.Step != nil && decision.Step.Kind == Restart {
				decision.Step.Kind = RestartOnce
			}
			return decision
		}
	}
	return Decision{}
}

func checkChore(v *view) Decision {
	switch {
	case v.Roster.Restoring != nil:
		return refuse(cluster.Unsupported, "cluster %q is in the middle of a restore. Apply the cluster first.", v.wanted.Name)
	case v.Alarmed(cluster.CorruptAlarm):
		return refuse(cluster.Unsupported, "cluster %q has a CORRUPT alarm, so some member's data cannot be trusted. Apply the cluster first.", v.wanted.Name)
	}
	return Decision{}
}

func snapshotOnce(v *view) Decision {
	if v.ThisRun.SnapshotTaken {
		return Decision{}
	}
	return v.snapshot("on request")
}

// checkReach refuses a chore that would leave out one of the provider's members.
func (v *view) checkReach(chore string, concerns func(*place) bool) Decision {
	if p := v.first(func(p *place) bool { return concerns(p) && !p.Reachable() }); p != nil {
		return refuse(cluster.Unreachable, "cannot %s every member: the host of %q cannot be reached (%s). Bring it back or replace it first.", chore, p.name, p.Unreachable)
	}
	return Decision{}
}

// disturb takes a step unless it would pause the cluster unasked. An action has no plan that could warn of that.
func (v *view) disturb(action cluster.Action, p *place, step Step) Decision {
	if pauses(step, v.Observed) && !action.AllowPause {
		return refuse(cluster.Unsupported, "cannot %s: a cluster of %s serves nobody meanwhile. Set allow_pause = true to accept that.", step, count(v.Tally().Voters, "voter"))
	}
	return v.afterLeaderMoves(p, step)
}

// defragmentAll leaves out learners, for which etcd refuses it.
func (v *view) defragmentAll(action cluster.Action) Decision {
	due := func(p *place) bool {
		return p.voter() && !slices.Contains(v.ThisRun.Action.Defragmented, p.member.ID)
	}
	p := v.leaderLast(v.where(due))
	if p == nil {
		return Decision{}
	}
	step := Step{Kind: Defragment, Targets: []Target{p.target()}}
	if v.Tally().Serving < v.Tally().Voters {
		return refuse(cluster.QuorumAtRisk, "cannot %s: that needs every voter serving, but %s. %s", step, v.votersDown(), v.repairAdvice())
	}
	if refused := v.checkReach("defragment", due); !refused.Done() {
		return refused
	}
	next := v.disturb(action, p, step)
	if next.Refusal == nil && action.Compact && !v.ThisRun.Action.Compacted {
		return take(Step{Kind: Compact, Targets: targets(v.where((*place).voter), nil)})
	}
	return next
}

// restartAll begins with those that do not serve, which costs no quorum. A member that is stopped stays so.
func (v *view) restartAll(action cluster.Action) Decision {
	due := func(p *place) bool {
		return p.member != nil && (p.Running || !p.Reachable()) && !slices.Contains(v.ThisRun.Action.Restarted, p.member.ID)
	}
	if refused := v.checkReach("restart", due); !refused.Done() {
		return refused
	}
	if p := v.first(func(p *place) bool { return due(p) && (!p.holds || p.Process == nil) }); p != nil {
		return refuse(cluster.Unsupported, "cannot restart %q: its data or its launch record is missing, so it would not come back. Apply the cluster first.", p.name)
	}
	p := v.first(func(p *place) bool { return due(p) && !p.serving() })
	if p == nil {
		if p = v.leaderLast(v.where(due)); p == nil {
			return Decision{}
		}
	}
	process, _ := p.running()
	return v.disturb(action, p, v.restart(p, process, ""))
}

// finishRestart starts the member that this run stopped before it lost the connection to its host.
func finishRestart(v *view) Decision {
	p := v.first(func(p *place) bool {
		return v.survives(p) && v.dataOwner(p) == v.ThisRun.Action.Restarting && !p.Running && p.Process != nil
	})
	if p == nil {
		return Decision{}
	}
	return take(Step{Kind: RestartOnce, Targets: []Target{{Name: p.name, Host: p.Host, Member: v.dataOwner(p), Launch: *p.Process, Undo: p.Process}}})
}

// AssessChore tells of the members that a finished chore left out, and of an alarm that remains.
func AssessChore(action cluster.Action, wanted cluster.Wanted, observed cluster.Observed) (findings []cluster.Finding) {
	v := newView(cluster.Wanted{UID: wanted.UID, Name: wanted.Name, Owner: bystander}, observed)
	leftOut := func(summary, detail string, done []cluster.ID) {
		if rest := slices.DeleteFunc(slices.Clone(v.Members), func(m cluster.Member) bool { return slices.Contains(done, m.ID) }); len(rest) > 0 {
			findings = append(findings, cluster.Finding{Summary: summary + quoted(v.namesOf(rest)), Detail: detail})
		}
	}
	if action.Defragment {
		leftOut("Not defragmented: ", "The action leaves out learners, for which etcd refuses it, and members that the provider does not run.", v.ThisRun.Action.Defragmented)
	}
	if action.Restart {
		leftOut("Not restarted: ", "The action leaves out members that are stopped, and members that the provider does not run.", v.ThisRun.Action.Restarted)
	}
	if v.Alarmed(cluster.NoSpaceAlarm) {
		findings = append(findings, cluster.Finding{Summary: fmt.Sprintf("Cluster %q still has a NOSPACE alarm", wanted.Name), Detail: v.noSpaceAdvice()})
	}
	return findings
}
