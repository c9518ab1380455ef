// Package adoption has the rules that take over a cluster which another tool runs. Its members are called old members.
// One that is on a wanted host is taken over in place. New hosts join through the ordinary rules.
package adoption

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// FinishTakeOver comes before all else that acts, because the member is down, or has yet to prove itself.
func FinishTakeOver(v *view.View) rule.Decision {
	n := v.First((*view.Node).MidHandover)
	if n == nil || !v.OwnsSettings() || !v.Roster.Adoption.HasOld() {
		return rule.Decision{}
	}
	ours := step.Process{Target: process.DataOwner(v, n), Config: process.First(v, n)}
	if !slices.Contains(n.Staged, ours.Config.Version) {
		return rule.Take(step.Stage{Targets: []step.Process{ours}})
	}
	return rule.Take(step.FinishTakeOver{Process: ours})
}

// TakeOver moves one old member to our unit, the leader last.
func TakeOver(v *view.View) rule.Decision {
	n := rule.LeaderLast(v, lists.Map(v.ToTakeOver(), func(n *view.Node) *view.Node {
		withOldMember := *n
		withOldMember.Member = v.OldMemberOn(n)
		return &withOldMember
	}))
	if n == nil {
		return rule.Decision{}
	}
	takeOver := step.TakeOver{Process: n.RunningWith(process.First(v, n)), Unit: n.Predecessor.Unit}
	lowest, highest := v.Minors()
	switch refusal, wanted := safety.CheckTakeOver(v, takeOver), v.Settings().Version.Minor; {
	case refusal != nil:
		return rule.Refused(refusal)
	case highest < wanted && !v.ThisRun.SnapshotTaken:
		return rule.Take(step.SnapshotOld{Process: takeOver.Process, Why: members.BeforeGoing(lowest, wanted)})
	}
	return rule.AfterLeaderMoves(v, n, takeOver)
}

// hostless stands in for the host of an old member, where a rule needs a node.
func hostless(m cluster.Member) *view.Node { return &view.Node{Name: m.Name, Member: &m} }

func removal(m cluster.Member) step.Remove {
	return step.Remove{Target: hostless(m).Target(), Why: fmt.Sprintf("(the old member %s)", m.ID)}
}

// RetireDead goes before any newcomer, which etcd would not add past a dead voter.
func RetireDead(v *view.View) rule.Decision {
	for _, m := range v.OldMembers() {
		onOurHost := v.Any(func(n *view.Node) bool { return n.Wanted && n.Host.PeerURL() == m.PeerURL })
		if v.RetiresOldMembers() && !m.Serving && !onOurHost {
			return rule.Decision{Step: removal(m), OnlyIfItLasts: true}
		}
	}
	return rule.Decision{}
}

// RetireOld removes the old members, once all of ours vote and clients can find them.
func RetireOld(v *view.View) rule.Decision {
	n := rule.LeaderLast(v, lists.Map(v.OldMembers(), hostless))
	if n == nil || !v.RetiresOldMembers() {
		return rule.Decision{}
	}
	first := rule.Refused(safety.CheckOursCanCarryOn(v, removal(*n.Member))).
		Or(members.Register(v, func(g cloud.TargetGroup, n *view.Node) bool {
			return g.AnyHealthy() && n.Host.HealthIn(g) != cloud.Healthy
		}))
	const required = true // the endpoint may know only old members
	return first.
		Or(members.AwaitEndpoint(v, v.Where((*view.Node).OwnedAndWanted), required)).
		Or(rule.AfterLeaderMoves(v, n, removal(*n.Member)))
}

// Withdraw comes before a destroy.
// While old members are left the cluster is theirs too, so ours leave it as they found it.
func Withdraw(v *view.View) rule.Decision {
	if !v.Roster.Adoption.HasOld() || v.Founding() {
		return rule.Decision{}
	}
	ours, old := v.Where(func(n *view.Node) bool { return n.Member != nil }), v.OldMembers()
	n := cmp.Or(ours.First(func(n *view.Node) bool { return !n.Serving() }), rule.LeaderLast(v, ours))
	switch refusal := safety.CheckWithdrawal(v); {
	case refusal != nil, n == nil, len(old) == 0:
		return rule.Refused(refusal)
	case rule.Leads(v, n):
		return rule.Take(step.MoveLeader{Target: hostless(*lists.Find(old, cluster.Member.ServingVoter)).Target()})
	}
	return rule.Take(step.Remove{Target: n.Target(), Why: "and leave the cluster to its old members"})
}
