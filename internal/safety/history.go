package safety

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Raft is safe only while no member forgets what it has stored. A disk that goes back in time breaks that rule, and
// members that have forgotten the same entries can elect a leader among themselves, and serve the past.
// This file finds such members from their logs. dispute.go says when that needs the user's word.

// judgeHistory marks the nodes whose disks have gone back in time. Their members must never start.
func judgeHistory(v *view.View) {
	logs := v.Where(v.HasOwnLog)
	if len(logs) == 0 {
		return
	}
	newest := slices.MinFunc(logs, newerHistoryFirst)
	// A member that merely lags is behind too, so that alone proves nothing.
	behindNewest := logs.Where(func(n *view.Node) bool { return n.Lacks(newest).Committed })
	v.History.Newest = newest
	v.History.Overtaken = behindNewest.Where(func(n *view.Node) bool {
		wentItsOwnWay := newest.Lacks(n).Committed
		return wentItsOwnWay || n.TakesWrites() || votesInElectionAmong(n, behindNewest)
	})
	v.History.Conflict = logs.Any(func(n *view.Node) bool {
		mayHaveUnseenWrites := n.TakesWrites() && behindNewest.Has(n) && newest.Lacks(n).Unseen
		return newest.Lacks(n).Writes > 0 || mayHaveUnseenWrites
	})
	behindState := logs.Where(func(n *view.Node) bool { return logIsBehindState(v, n) })
	for _, n := range logs {
		n.RolledBack = v.History.Overtaken.Has(n) || votesInElectionAmong(n, behindState)
	}
}

// newerHistoryFirst goes by what each log lacks. Terms come last, since a rolled-back member can reach any term.
func newerHistoryFirst(a, b *view.Node) int {
	lacksOfA, lacksOfB := a.Log.Worst(), b.Log.Worst()
	return cmp.Or(
		lists.TrueFirst(lacksOfA.Writes == 0, lacksOfB.Writes == 0),
		lists.TrueFirst(!lacksOfA.Committed, !lacksOfB.Committed),
		cmp.Compare(markerEpoch(b), markerEpoch(a)),
		lists.TrueFirst(a.TakesWrites(), b.TakesWrites()),
		b.Log.End.Compare(a.Log.End),
	)
}

func markerEpoch(n *view.Node) uint64 {
	if !n.Marked {
		return 0
	}
	return n.Marker.Roster.Epoch
}

// knownVoters are the members that the node's data takes for the voters, which may be those of long ago.
func knownVoters(n *view.Node) []cluster.ID {
	if n.Log.Voters == nil && n.Marked {
		return n.Marker.Roster.Voters()
	}
	return n.Log.Voters
}

// votesInElectionAmong reports whether n could help to elect a leader with no vote from outside the group.
// Among members that all lack a committed entry, raft rules that out.
// So there it proves that their disks went back in time.
func votesInElectionAmong(n *view.Node, group view.Nodes) bool {
	return group.Any(func(candidate *view.Node) bool {
		voters := knownVoters(candidate)
		supporters := group.Where(func(other *view.Node) bool {
			return slices.Contains(voters, other.Log.MemberID) && other.Log.End.Compare(candidate.Log.End) <= 0
		})
		votes := lists.Common(voters, lists.Map(supporters, func(other *view.Node) cluster.ID {
			return other.Log.MemberID
		}))
		return supporters.Has(candidate) && supporters.Has(n) && len(votes) >= quorum.Majority(len(voters))
	})
}

// logIsBehindState reports a log that lacks what Terraform's state has seen.
// A member that serves is judged by its answer instead.
func logIsBehindState(v *view.View, n *view.Node) bool {
	if n.TakesWrites() || v.LastSeen.ClusterID != v.ClusterID {
		return false
	}
	return n.Log.End.Index < v.LastSeen.Position.Committed || predatesAVoter(v, n, knownVoters(n))
}

// predatesAVoter reports a member that is from before one of the present voters joined. A roster that was written on
// only some hosts leaves the others one epoch behind, and a voter that joins takes more epochs than that.
func predatesAVoter(v *view.View, n *view.Node, voters []cluster.ID) bool {
	missesAVoter := len(lists.Without(v.LastSeen.Voters, voters)) > 0
	return missesAVoter && n.Marked && markerEpoch(n)+1 < v.LastSeen.Epoch
}

// restoredByHand lists the nodes with data of another etcd cluster than the one that the provider put there,
// as etcdutl snapshot restore makes it.
func restoredByHand(v *view.View) view.Nodes {
	return v.Where(func(n *view.Node) bool {
		if n.Log == nil || v.HasOwnLog(n) || n == v.InstalledSeed() {
			return false
		}
		// A marker that went back with its data names the same cluster, or none if it is from the founding.
		markerAgrees := n.Marked && (n.Marker.ClusterID == n.Log.ClusterID || n.Marker.ClusterID == 0)
		return !markerAgrees
	})
}

// MustStartLate lists the stopped members that have to miss the first election, so that the fullest log wins it.
// A log marks its last write as committed only with the next one, so a rollback past that write alone leaves no proof.
func MustStartLate(v *view.View, stopped view.Nodes) (late view.Nodes) {
	able := v.Where(func(n *view.Node) bool { return n.Running && !n.RolledBack || stopped.Has(n) })
	fullest := v.FullestLog(able)
	// Equivalent mutant `fullest == nil`: with no log read, nobody would be found behind either.
	if fullest == nil || v.HasQuorum() {
		return nil
	}
	behind := able.Where(func(n *view.Node) bool { return v.HasOwnLog(n) && n.Lacks(fullest).LastWrites })
	for _, n := range stopped {
		if votesInElectionAmong(n, lists.Without(behind, late)) {
			late = append(late, n)
		}
	}
	return late
}

// MayRewriteMarker keeps the old marker of a rolled-back disk, which is part of the evidence against it.
func MayRewriteMarker(n *view.Node) bool { return !n.RolledBack || !n.Marked }
