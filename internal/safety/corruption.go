package safety

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Verdict is what the members' hashes say under a CORRUPT alarm. Whom the alarm names counts for little:
// etcd compares each member with the leader, which may itself be the corrupt one.
type Verdict struct {
	// Agreed is set if a majority of the voters has one hash. The lists are empty otherwise.
	Agreed bool
	// Differing are the voters with another hash, and the doubtful learners, which give none.
	Differing []cluster.Member
	// Unheard are the voters that gave no hash.
	Unheard []cluster.Member
}

// JudgeHashes says whose data may be set aside as corrupt.
func JudgeHashes(v *view.View) (verdict Verdict) {
	good, agreed := majorityHash(v)
	if verdict.Agreed = agreed; !agreed {
		return verdict
	}
	leader := v.Member(v.Leader)
	leaderDiffers := leader != nil && leader.GaveHash() && leader.Audit.Hash != good
	for _, m := range v.Members {
		// A learner that copied a corrupt leader agrees with it, and so is not accused.
		suspect := (leaderDiffers || m.Audit.Suspected) && v.NodeOf(m) != nil
		doubtful := m.Audit.Accused || suspect
		switch {
		case m.Audit.Hash == good, m.Learner && !doubtful:
		case m.Learner, m.GaveHash():
			verdict.Differing = append(verdict.Differing, m)
		default:
			verdict.Unheard = append(verdict.Unheard, m)
		}
	}
	return verdict
}

func majorityHash(v *view.View) (hash cluster.Hash, found bool) {
	// A sole voter agrees with itself, which proves nothing.
	enough, votes := max(2, quorum.Majority(v.Tally().Voters)), map[cluster.Hash]int{}
	for _, m := range lists.Filter(v.Voters(), cluster.Member.GaveHash) {
		if votes[m.Audit.Hash]++; votes[m.Audit.Hash] >= enough {
			return m.Audit.Hash, true
		}
	}
	return hash, false
}

// CheckCorruptionIsSettled keeps the alarm for as long as any voter's data is in doubt,
// since disarming it lets bad data spread. It supposes that the differing members which the provider runs are gone.
func CheckCorruptionIsSettled(v *view.View, verdict Verdict) *cluster.Refusal {
	unmanaged := lists.Find(verdict.Differing, func(m cluster.Member) bool { return v.NodeOf(m) == nil })
	switch {
	case !verdict.Agreed && lists.All(v.Voters(), cluster.Member.GaveHash):
		return cluster.Refuse(cluster.Unsupported,
			"no majority of two or more voters holds the same data, "+
				"so the provider cannot tell which copy is right:\n%s\nRestore a snapshot from before the alarm, "+
				"with a restore block. Or, if you know which copy is right, "+
				"run etcdctl member remove for every other member, then etcdctl alarm disarm, and apply.",
			v.DescribeHashes())
	case !verdict.Agreed:
		return cluster.Refuse(cluster.Unreachable,
			"too few voters have given a hash of their data to make a majority that agrees:\n%s\n"+
				"Bring the others back and apply again, or restore a snapshot from before the alarm.",
			v.DescribeHashes())
	case unmanaged != nil:
		return cluster.Refuse(cluster.Unsupported,
			"the data of %q differs from the majority's, and the provider does not run that member. "+
				"Run etcdctl member remove %s, and apply again.", v.NameOf(*unmanaged), unmanaged.ID)
	case len(verdict.Unheard) > 0:
		return cluster.Refuse(cluster.Unreachable,
			"the CORRUPT alarm stays until every voter's data has been compared:\n%s\n"+
				"Bring %s back or replace its host, and apply again.", v.DescribeHashes(), v.NamesOf(verdict.Unheard))
	}
	return nil
}
