package survey

import (
	"cmp"
	"context"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Members that follow one leader can still hold different data: raft goes by term and index,
// and members whose disks went back in time use both again. This file looks for that.

// agreement is what a survey knows of the data of the members that follow the leader.
type agreement struct {
	revisionsAgree bool
	// hashesWanted is set once a step depends on the hashes.
	hashesWanted, hashesDiffer bool
	// hashed are the members whose hashes were compared. A hash reads the whole database, so that is not done twice.
	hashed []cluster.ID
}

// dataAgrees is false if the members' logs have to be compared, although they all follow the leader.
func (s *Survey) dataAgrees(ctx context.Context, o cluster.Observed, following []cluster.HostStatus) bool {
	voters := slices.DeleteFunc(slices.Clone(following), func(status cluster.HostStatus) bool {
		return !status.Answer.HasQuorum
	})
	known := &s.agreement
	if len(voters) < 2 {
		return true
	}
	known.revisionsAgree = known.revisionsAgree || s.FirstBehind(ctx, voters) == nil
	// A disk goes back with a restart, and that takes an election.
	last := s.LastSeen
	mayHaveParted := last.ClusterID == o.ClusterID && (last.Unsettled || voters[0].Answer.Term != last.Position.Term)
	// A newcomer has copied the leader, so it gives no reason to compare again.
	unchecked := known.hashed == nil || slices.ContainsFunc(voters, func(status cluster.HostStatus) bool {
		return slices.Contains(last.Voters, status.AnswersAs) && !slices.Contains(known.hashed, status.AnswersAs)
	})
	if unchecked && (known.hashesWanted || mayHaveParted) {
		known.hashesDiffer = s.hashesDiffer(ctx, voters)
		for _, status := range voters {
			known.hashed = append(known.hashed, status.AnswersAs)
		}
	}
	return known.revisionsAgree && !known.hashesDiffer
}

// ConfirmsHashes reports whether the members' hashes were compared, and has the next observation do so otherwise.
func (s *Survey) ConfirmsHashes() bool {
	asked := s.agreement.hashesWanted
	s.agreement.hashesWanted = true
	return asked || s.agreement.hashed != nil
}

// FirstBehind finds a voter whose linearizable read lacks a revision that another had before it, or returns nil.
func (w World) FirstBehind(ctx context.Context, voters []cluster.HostStatus) *cluster.HostStatus {
	var highest int64
	for _, status := range voters {
		highest = max(highest, status.Answer.Revision)
	}
	lower := lists.Filter(voters, func(status cluster.HostStatus) bool { return status.Answer.Revision < highest })
	return cmp.Or(lists.InParallel(lower, func(status cluster.HostStatus) *cluster.HostStatus {
		probe, err := w.Probe(ctx, status.Endpoint())
		if err == nil && probe.Unreadable == "" && probe.Revision < highest {
			return &status
		}
		return nil
	})...)
}

// hashesDiffer goes by a revision that all have. A hash that fails, or that covers another compaction, proves nothing.
func (w World) hashesDiffer(ctx context.Context, voters []cluster.HostStatus) bool {
	ctx, cancel := context.WithTimeout(ctx, hashTimeout)
	defer cancel()
	revision := voters[0].Answer.Revision
	for _, status := range voters {
		revision = min(revision, status.Answer.Revision)
	}
	hashes := lists.InParallel(voters, func(status cluster.HostStatus) cluster.Hash {
		hash, err := w.Etcd.Hash(ctx, status.Endpoint(), revision)
		if err != nil {
			return cluster.Hash{}
		}
		return hash
	})
	return slices.ContainsFunc(hashes, func(a cluster.Hash) bool {
		return slices.ContainsFunc(hashes, func(b cluster.Hash) bool {
			return a.ComparableWith(b) && a.Sum != b.Sum
		})
	})
}
