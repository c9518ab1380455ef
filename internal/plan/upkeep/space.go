// Package upkeep has the rules that deal with alarms and space,
// and those of actions and of the agent's defragmentation.
package upkeep

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// DefragMakesRoom reports that every member which is short of space can be defragmented now, and has room afterwards.
func DefragMakesRoom(v *view.View) bool {
	return v.AllServing() && lists.All(v.ShortOfSpace(), func(m cluster.Member) bool {
		n := v.NodeOf(m)
		canBeDefragmented := n != nil && n.HoldsMember() && !m.Learner
		triedAlready := slices.Contains(v.ThisRun.Action.Defragmented, m.ID)
		return canBeDefragmented && !triedAlready && v.Space(m).DefragMakesRoom()
	})
}

// ClearNoSpace comes after the roll that raises the quota.
// Where nothing makes room it has no work, and the report gives the way out.
func ClearNoSpace(v *view.View) rule.Decision {
	if !v.OwnsSettings() || !v.Alarmed(cluster.NoSpaceAlarm) {
		return rule.Decision{}
	}
	if len(v.ShortOfSpace()) == 0 || !DefragMakesRoom(v) {
		return DisarmNoSpace(v)
	}
	n := rule.LeaderLast(v, v.Where(func(n *view.Node) bool {
		return n.Member != nil && !v.Space(*n.Member).HasRoom()
	}))
	return rule.AfterLeaderMoves(v, n, step.Defragment{Target: n.Target(), Why: "to get below its quota"})
}

// DisarmNoSpace lets writes go on once every member has room. An alarm outlasts its cause.
func DisarmNoSpace(v *view.View) rule.Decision {
	if !safety.MayDisarmNoSpace(v) {
		return rule.Decision{}
	}
	return rule.Take(step.Disarm{Alarm: cluster.NoSpaceAlarm})
}

// ScheduleDefrag sets up or ends scheduled defragmentation.
func ScheduleDefrag(v *view.View) rule.Decision {
	wanted := v.Settings().Defrag
	differing := backups.HostsWithAgents(v).Where(func(n *view.Node) bool {
		if n.Defrag == nil || wanted == nil {
			return n.Defrag != nil || wanted != nil
		}
		return n.Defrag.Broken || *wanted != n.Defrag.Schedule
	})
	return rule.TakeIfAny(step.ScheduleDefrag{Targets: differing.Targets(), Defrag: wanted})
}

// OwnDefrag is an agent's wish to defragment the member on its own host.
type OwnDefrag struct {
	Member   cluster.ID
	Schedule cluster.Defrag
	// WaitsForFollowers is cleared after a while, since the followers' agents may never act.
	WaitsForFollowers bool
}

// Next is the rule for an agent.
func (own OwnDefrag) Next(v *view.View) rule.Decision {
	n := v.First(func(n *view.Node) bool { return n.Voter() && n.Member.ID == own.Member })
	if n == nil {
		return rule.Refuse(cluster.Unreachable, "the member does not answer as a voter")
	}
	defragment := step.Defragment{Target: n.Target()}
	followers := lists.Filter(v.Voters(), func(m cluster.Member) bool { return m.ID != own.Member })
	alsoDue := lists.Find(followers, func(m cluster.Member) bool {
		return v.NodeOf(m) != nil && own.Schedule.Worthwhile(m.Space)
	})
	switch refusal := safety.CheckUnattendedStop(v, defragment, own.Schedule.AllowPause); {
	case refusal != nil:
		return rule.Refused(refusal)
	case rule.Leads(v, n) && own.WaitsForFollowers && alsoDue != nil:
		return rule.Refuse(cluster.QuorumAtRisk, "the leader goes last, after %q", v.NameOf(*alsoDue))
	case !own.Schedule.Worthwhile(n.Member.Space):
		return rule.Decision{} // an action has done it meanwhile
	case !rule.Leads(v, n) || safety.Pauses(defragment, v.Observed):
		return rule.Take(defragment)
	}
	// Leadership goes to the voter that will be the last to need defragmenting.
	next := slices.MinFunc(followers, func(a, b cluster.Member) int {
		return cmp.Compare(a.Space.Unused(), b.Space.Unused())
	})
	return rule.Take(step.MoveLeader{Target: step.Target{Name: v.NameOf(next), Member: next.ID}})
}
