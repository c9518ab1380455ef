package plan

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Raft is safe only while no member forgets what it has stored. A disk that goes back in time breaks that rule, and
// members that have forgotten the same entries can elect a leader among themselves, and serve the past.
// This file finds such members from their logs. dispute.go says when that needs the user's word.

// history is what the members' logs show.
type history struct {
	// newest holds the history to go by. It is nil if no log was read.
	newest *place
	// conflict is set if even newest lacks, or may lack, writes that another member has acknowledged.
	conflict bool
	// overtaken are the members that must not run, because of what newest holds.
	overtaken []*place
}

// judgeHistory marks the places whose disks have gone back in time.
func (v *view) judgeHistory() {
	logs := v.where(v.hasOwnLog)
	if len(logs) == 0 {
		return
	}
	newest := slices.MinFunc(logs, newerHistoryFirst)
	behindNewest := filter(logs, func(p *place) bool { return p.lacks(newest).Committed })
	v.history = history{newest: newest}
	v.history.overtaken = filter(behindNewest, func(p *place) bool {
		wentItsOwnWay := newest.lacks(p).Committed
		return wentItsOwnWay || p.Answer.HasQuorum || votesInElectionAmong(p, behindNewest)
	})
	v.history.conflict = slices.ContainsFunc(logs, func(p *place) bool {
		servesUnseen := p.Answer.HasQuorum && slices.Contains(behindNewest, p) && newest.lacks(p).Unseen
		return newest.lacks(p).Writes > 0 || servesUnseen
	})
	behindState := filter(logs, v.logIsBehindState)
	for _, p := range logs {
		p.rolledBack = slices.Contains(v.history.overtaken, p) || slices.Contains(behindState, p) && votesInElectionAmong(p, behindState)
	}
}

// newerHistoryFirst goes by what each log lacks. Terms come last, since a rolled-back member can reach any term.
func newerHistoryFirst(a, b *place) int {
	lacksOfA, lacksOfB := a.Log.Worst(), b.Log.Worst()
	return cmp.Or(
		trueFirst(lacksOfA.Writes == 0, lacksOfB.Writes == 0),
		trueFirst(!lacksOfA.Committed, !lacksOfB.Committed),
		cmp.Compare(b.markerEpoch(), a.markerEpoch()),
		trueFirst(a.Answer.HasQuorum, b.Answer.HasQuorum),
		b.Log.End.Compare(a.Log.End),
	)
}

// hasOwnLog reports a log that was read, and that is of the cluster which the roster describes.
func (v *view) hasOwnLog(p *place) bool { return p.Log != nil && p.Log.ClusterID == v.ClusterID }

func (p *place) lacks(other *place) cluster.Shortfall { return p.Log.Lacks[other.Log.At] }

func (p *place) markerEpoch() uint64 {
	if !p.marked {
		return 0
	}
	return p.Marker.Roster.Epoch
}

// knownVoters are the members that the place's data takes for the voters, which may be those of long ago.
func (p *place) knownVoters() []cluster.ID {
	if p.Log.Voters == nil && p.marked {
		return p.Marker.Roster.Voters()
	}
	return p.Log.Voters
}

// votesInElectionAmong reports whether p could help to elect a leader with no vote from outside the group.
// Among members that all lack a committed entry, raft rules that out. So there it proves that their disks went back in time.
func votesInElectionAmong(p *place, group []*place) bool {
	return slices.ContainsFunc(group, func(candidate *place) bool {
		voters := candidate.knownVoters()
		supporters := filter(group, func(other *place) bool {
			return slices.Contains(voters, other.Log.MemberID) && other.Log.End.Compare(candidate.Log.End) <= 0
		})
		votes := filter(voters, func(id cluster.ID) bool {
			return slices.ContainsFunc(supporters, func(other *place) bool { return other.Log.MemberID == id })
		})
		return slices.Contains(supporters, candidate) && slices.Contains(supporters, p) && len(votes) >= cluster.Majority(len(voters))
	})
}

// logIsBehindState reports a log that lacks what Terraform's state has seen. A member that serves is judged by its answer instead.
func (v *view) logIsBehindState(p *place) bool {
	if p.Answer.HasQuorum || v.LastSeen.ClusterID != v.ClusterID {
		return false
	}
	return p.Log.End.Index < v.LastSeen.Position.Committed || v.predatesAVoter(p, p.knownVoters())
}

// predatesAVoter reports a member that is from before one of the present voters joined. A roster that was written on only
// some hosts leaves the others one epoch behind, and a voter that joins takes more epochs than that.
func (v *view) predatesAVoter(p *place, voters []cluster.ID) bool {
	unknown := slices.ContainsFunc(v.LastSeen.Voters, func(id cluster.ID) bool { return !slices.Contains(voters, id) })
	return unknown && p.marked && p.markerEpoch()+1 < v.LastSeen.Epoch
}

// restoredByHand reports data of another etcd cluster than the one that the provider put there, as etcdutl snapshot restore makes.
func (v *view) restoredByHand(p *place) bool {
	if p.Log == nil || v.hasOwnLog(p) || p == v.installedSeed() {
		return false
	}
	// A marker that went back with its data names the same cluster, or none if it is from the founding.
	return !p.marked || p.Marker.ClusterID != p.Log.ClusterID && p.Marker.ClusterID != 0
}

// fullestLog is the place that a rebuild loses least by, or nil if no log was read.
func (v *view) fullestLog(places []*place) *place {
	logs := filter(places, v.hasOwnLog)
	if len(logs) == 0 {
		return nil
	}
	return slices.MinFunc(logs, func(a, b *place) int { return a.Log.CompareWrites(*b.Log) })
}

// lateStarters are the stopped members that have to miss the first election, so that the fullest log wins it.
// A log marks its last write as committed only with the next one, so a rollback past that write alone leaves no proof.
func (v *view) lateStarters(stopped []*place) (late []*place) {
	able := v.where(func(p *place) bool { return p.Running && !p.rolledBack || slices.Contains(stopped, p) })
	fullest := v.fullestLog(able)
	if fullest == nil || v.HasQuorum() {
		return nil
	}
	behind := filter(able, func(p *place) bool { return v.hasOwnLog(p) && p.lacks(fullest).LastWrites })
	for _, p := range stopped {
		if slices.Contains(behind, p) && votesInElectionAmong(p, behind) {
			late, behind = append(late, p), filter(behind, func(other *place) bool { return other != p })
		}
	}
	return late
}
