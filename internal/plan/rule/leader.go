package rule

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Leads reports the node whose member is the leader.
func Leads(v *view.View, n *view.Node) bool { return n.Member != nil && n.Member.ID == v.Leader }

// LeaderLast picks the next of several members to disturb, so that leadership moves only once.
// It is nil if there is none.
func LeaderLast(v *view.View, nodes view.Nodes) *view.Node {
	follower := nodes.First(func(n *view.Node) bool { return !Leads(v, n) })
	if follower == nil && len(nodes) > 0 {
		return nodes[0]
	}
	return follower
}

// AfterLeaderMoves takes a step that disturbs a node.
// If that leads, it first hands over to a member that is already done, which spares the clients an election.
func AfterLeaderMoves(v *view.View, n *view.Node, s step.Step) Decision {
	candidates := v.Where(func(other *view.Node) bool {
		return other != n && other.ServingVoter() && !other.LostItsData()
	})
	if !Leads(v, n) || len(candidates) == 0 {
		return Take(s)
	}
	// Moving first gains nothing if the step is then refused, or stops all clients anyway.
	if safety.Gate(v, s) != nil || safety.Pauses(s, v.Observed) {
		return Take(s)
	}
	stays := func(n *view.Node) bool { return n.Wanted && !n.Leaving() && !n.Host.Maintenance }
	next := slices.MinFunc(candidates, func(a, b *view.Node) int {
		return cmp.Or(
			lists.TrueFirst(stays(a), stays(b)),
			lists.TrueFirst(a.Reachable(), b.Reachable()),
			lists.TrueFirst(process.Outdated(v, a) == "", process.Outdated(v, b) == ""),
		)
	})
	return Take(step.MoveLeader{Target: next.Target()})
}
