package upkeep

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// HealCorruption removes the members that differ from the majority, sets their data aside and disarms the alarm.
// Later rules then bring them back as newcomers. None of those runs before, since a newcomer copies the leader.
// The alarm goes last, so that the next apply knows of the job after a kill.
func HealCorruption(v *view.View) rule.Decision {
	if v.Founding() || !v.HasQuorum() || !v.Alarmed(cluster.CorruptAlarm) {
		return rule.Decision{}
	}
	verdict := safety.JudgeHashes(v)
	differing := v.Where(func(n *view.Node) bool {
		return slices.ContainsFunc(verdict.Differing, func(m cluster.Member) bool { return v.NodeOf(m) == n })
	})
	// An etcd_member that has nothing to change, and whose own member is sound, leaves the job to its cluster.
	concernsUs := func(n *view.Node) bool { return n.Owned && (differing.Has(n) || changesMembership(n)) }
	if !v.OwnsSettings() && !v.Any(concernsUs) {
		return rule.Decision{}
	}
	return setRemovedDataAside(v).Or(removeDoubtful(v, verdict, differing)).Or(disarmCorrupt(v, verdict))
}

func changesMembership(n *view.Node) bool {
	isJoining := n.Learner() && (!n.StaysLearner || !n.Member.Started())
	return n.Newcomer() || n.Leaving() || isJoining
}

func setRemovedDataAside(v *view.View) rule.Decision {
	removed := v.Where(func(n *view.Node) bool { return n.InUse() && n.Member == nil && n.HasData() })
	return rule.TakeIfAny(step.Clear{Why: "after its removal",
		Targets: lists.Map(removed, func(n *view.Node) step.Clearing {
			return step.Clearing{
				MarkerWrite: n.MarkedWith(cluster.Marker{HostID: n.Host.ID, Retired: !n.Wanted, Roster: v.Roster}),
			}
		})})
}

// removeDoubtful removes the members that differ, and then the voters that gave no hash and are to leave anyway.
func removeDoubtful(v *view.View, verdict safety.Verdict, differing view.Nodes) rule.Decision {
	if n := rule.LeaderLast(v, differing); n != nil {
		removal := step.Remove{Target: n.Target(), Why: "(its data differs from the majority's)"}
		if n.Learner() {
			removal.Why = "(a learner whose data may be corrupt)"
		}
		return rule.AfterLeaderMoves(v, n, removal)
	}
	n := rule.LeaderLast(v, v.Where(func(n *view.Node) bool {
		return n.Voter() && !n.Member.GaveHash() && n.Leaving()
	}))
	if n == nil || !verdict.Agreed {
		return rule.Decision{}
	}
	return rule.AfterLeaderMoves(v, n, members.Removal(v, n))
}

func disarmCorrupt(v *view.View, verdict safety.Verdict) rule.Decision {
	if refusal := safety.CheckCorruptionIsSettled(v, verdict); refusal != nil {
		return members.RestartSilent(v).Or(rule.Refused(refusal)) // after a restart, a silent voter may give its hash
	}
	// On 3.5, disarming either alarm lifts both until a member restarts.
	// That one would then refuse writes that the others apply.
	if lowest, _ := v.Minors(); lowest == 5 && v.Alarmed(cluster.NoSpaceAlarm) {
		return rule.Take(step.Disarm{
			Alarm: cluster.NoSpaceAlarm, Why: "first, as etcd 3.5 needs (it returns if space is still short)",
		})
	}
	return rule.Take(step.Disarm{Alarm: cluster.CorruptAlarm, Why: "now that all voters hold the same data"})
}
