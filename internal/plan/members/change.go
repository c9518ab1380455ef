// Package members has the rules that found a cluster, repair its members, add and remove them,
// restart them with new settings, and keep clients pointed at those that serve.
package members

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// comfortableVoters is how far a cluster may grow before it shrinks, unless it is meant to be larger.
const comfortableVoters = 7

// Change grows before it shrinks, which is faster and keeps the way back open.
func Change(v *view.View) rule.Decision {
	newcomers, leaving, voters := v.Where((*view.Node).Newcomer), v.Where((*view.Node).Leaving), v.Tally().Voters
	votersInTheEnd := voters - len(leaving) + len(newcomers)
	mayGrow := len(leaving) == 0 || voters < max(comfortableVoters, votersInTheEnd+1)
	var inTheWay view.Nodes
	for _, n := range newcomers {
		blocker := leaving.First(func(other *view.Node) bool {
			holdsLastLearnerSlot := other.Learner() && !hasRoomForLearner(v)
			return collide(other, n) || other.Member.PeerURL == n.Host.PeerURL() || holdsLastLearnerSlot
		})
		switch {
		case blocker != nil && canMoveData(blocker, n):
			return rule.AfterLeaderMoves(v, blocker, moveData(v, blocker, n))
		case blocker != nil:
			inTheWay = append(inTheWay, blocker)
		case mayGrow:
			return AddLearner(v, n)
		}
	}
	if len(inTheWay) > 0 {
		leaving = inTheWay
	}
	return removeLive(v, leaving)
}

// collide reports a member that cannot run beside a newcomer: they share a port,
// or are one host whose data_dir changed.
func collide(member, newcomer *view.Node) bool {
	_, sharePort := member.Host.SharedPort(newcomer.Host)
	holdsItsPort := member.Running && member.Process != nil &&
		len(lists.Common(newcomer.BusyPorts, member.Process.Ports())) > 0
	isInItsWay := member.Host.ID == newcomer.Host.ID || holdsItsPort
	return sharePort || member.Machine == newcomer.Machine && isInItsWay
}

// canMoveData reports that a member can simply carry on in the newcomer's folder, which needs no copy over the network.
func canMoveData(from, to *view.Node) bool {
	givesUpItsData := from.HoldsMember() && !from.Wanted
	keepsItsRole := from.Member.Learner == to.StaysLearner
	onOneMachine := from.Machine == to.Machine && collide(from, to)
	return givesUpItsData && keepsItsRole && onOneMachine
}

func moveData(v *view.View, from, to *view.Node) step.MoveData {
	return step.MoveData{
		From: from.MarkedWith(cluster.Marker{HostID: from.Host.ID, Retired: true, Roster: v.Roster}),
		To: to.MarkedWith(cluster.Marker{
			HostID: to.Host.ID, ClusterID: v.ClusterID, MemberID: from.Member.ID, Roster: v.Roster,
		}),
	}
}

// RemoveDead removes members that are leaving and contribute nothing. They go first: etcd adds nobody past them.
func RemoveDead(v *view.View) rule.Decision {
	n := v.First(func(n *view.Node) bool {
		joining := n.Owned && n.Learner() && !n.StaysLearner
		leavesUnused := n.Leaving() && (joining || !n.Serving())
		cannotFinishJoining := joining && !n.Reachable() && !n.Serving()
		neverStarted := n.Learner() && !n.Member.Started() && !n.Running
		// No other newcomer could join until the maintenance ends.
		heldBack := neverStarted && joining && n.Host.Maintenance
		// The cluster is applied before its etcd_members, so it cannot wait for one to deal with its unstarted learner.
		abandoned := neverStarted && !n.Owned && v.OwnsSettings()
		// Nor can it wait for one to rebuild its member. That resource then only has to add it again.
		othersMemberLostItsData := n.LostItsData() && !n.Host.Maintenance && !n.Owned && v.OwnsSettings()
		return leavesUnused || cannotFinishJoining || heldBack || abandoned || othersMemberLostItsData
	})
	if n == nil {
		return rule.Decision{}
	}
	// A voter that runs on sound data may only be in the middle of an election.
	return rule.Decision{Step: Removal(v, n), OnlyIfItLasts: n.Voter() && n.Running && !n.LostItsData()}
}

func removeLive(v *view.View, leaving view.Nodes) rule.Decision {
	n := rule.LeaderLast(v, leaving)
	if n == nil {
		return rule.Decision{}
	}
	removal := Removal(v, n)
	removal.Drains = mayDrain(v, n)
	return rule.Refused(safety.CheckAnotherHasTheData(v, n)).Or(AfterClientsMove(v, n, leaving, removal))
}

const (
	// NeverFinishedJoining is the reason for removing a learner whose apply was cut short.
	NeverFinishedJoining = "(a learner that never finished joining)"
	// InstanceIsTerminated is the reason for removing a voter on the cloud's word.
	InstanceIsTerminated = "(its instance is terminated)"
)

// Removal is the step that removes a node's member, with the reason.
func Removal(v *view.View, n *view.Node) step.Remove {
	removal := step.Remove{Target: n.Target()}
	switch {
	case n.Learner() && (!n.StaysLearner || !n.Member.Started()):
		removal.Why = NeverFinishedJoining
	case n.RolledBack:
		removal.Why = "(its disk has gone back in time)"
	case n.LostItsData():
		removal.Why = "(its data is lost or damaged)"
	case n.Wanted:
		removal.Why = "(it is to rejoin as a learner)"
	case v.Any(func(other *view.Node) bool { return other.Wanted && other.Name == n.Name }):
		removal.Why = "from its old host"
	}
	return removal
}
