package upkeep

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Act is the rule for an action.
func Act(action cluster.Action) rule.Rule {
	var rules []rule.Rule
	if action.Snapshot {
		rules = append(rules, snapshotOnce)
	}
	if action.RestoreKeys {
		rules = append(rules, restoreKeysOnce)
	}
	if action.Defragment {
		rules = append(rules, request(action).defragmentAll, DisarmNoSpace)
	}
	if action.Restart {
		rules = append(rules, request(action).restartAll)
	}
	return rule.FirstOf(rules...)
}

type request cluster.Action

func snapshotOnce(v *view.View) rule.Decision {
	if v.ThisRun.SnapshotTaken {
		return rule.Decision{}
	}
	return members.Snapshot(v, "on request")
}

// restoreKeysOnce spares the leader's host the replay, if it can.
func restoreKeysOnce(v *view.View) rule.Decision {
	if v.ThisRun.Action.KeysRestored {
		return rule.Decision{}
	}
	n := rule.LeaderLast(v, v.Where(func(n *view.Node) bool { return n.ServingVoter() && n.Reachable() && n.Process != nil }))
	if n == nil {
		return rule.Refuse(cluster.Unreachable, "cannot bring keys back: the host of no serving voter can be reached.")
	}
	return rule.Take(step.RestoreKeys{Process: n.RunningWith(*n.Process)})
}

// checkAllInReach refuses an action that would leave out one of the provider's members.
func checkAllInReach(verb string, due view.Nodes) *cluster.Refusal {
	n := due.First((*view.Node).MemberOutOfReach)
	if n == nil {
		return nil
	}
	return cluster.Refuse(cluster.Unreachable,
		"cannot %s every member: the host of %q cannot be reached (%s). Bring it back or replace it first.",
		verb, n.Name, n.Unreachable)
}

// defragmentAll leaves out learners, for which etcd refuses it.
func (r request) defragmentAll(v *view.View) rule.Decision {
	voters := v.Where((*view.Node).Voter)
	due := voters.Where(func(n *view.Node) bool { return !slices.Contains(v.ThisRun.Action.Defragmented, n.Member.ID) })
	n := rule.LeaderLast(v, due)
	if n == nil {
		return rule.Decision{}
	}
	defragment := step.Defragment{Target: n.Target()}
	switch refusal := cmp.Or(
		safety.CheckAllVotersServing(v, defragment),
		checkAllInReach("defragment", due),
		safety.CheckUnaskedPause(v, defragment, r.AllowPause),
	); {
	case refusal != nil:
		return rule.Refused(refusal)
	case r.Compact && !v.ThisRun.Action.Compacted:
		return rule.Take(step.Compact{Targets: voters.Targets(), KeepRevisions: r.KeepRevisions})
	}
	return rule.AfterLeaderMoves(v, n, defragment)
}

// restartAll begins with those that do not serve, which costs no quorum. A member that is stopped stays so.
func (r request) restartAll(v *view.View) rule.Decision {
	due := v.Where(func(n *view.Node) bool {
		mayBeRunning := n.Member != nil && (n.Running || !n.Reachable())
		return mayBeRunning && !slices.Contains(v.ThisRun.Action.Restarted, n.Member.ID)
	})
	n := cmp.Or(due.First(func(n *view.Node) bool { return !n.Serving() }), rule.LeaderLast(v, due))
	if n == nil {
		return rule.Decision{}
	}
	config, _ := n.PresentConfig()
	restart := step.RestartOnRequest{Restart: members.Restart(n, config, "")}
	refusal := cmp.Or(checkAllInReach("restart", due), safety.CheckComesBack(due),
		safety.CheckUnaskedPause(v, restart, r.AllowPause))
	return rule.Refused(refusal).Or(rule.AfterLeaderMoves(v, n, restart))
}

// FinishRestart starts the member that this run stopped before it lost the connection to its host.
func FinishRestart(v *view.View) rule.Decision {
	n := v.Where(v.Survives).First(func(n *view.Node) bool {
		return v.DataOwner(n) == v.ThisRun.Action.Restarting && !n.Running && n.Process != nil
	})
	if n == nil {
		return rule.Decision{}
	}
	restart := step.RestartOnRequest{Restart: members.Restart(n, *n.Process, ""), Resumed: true}
	restart.Target = process.DataOwner(v, n)
	return rule.Take(restart)
}
