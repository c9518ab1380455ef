package survey

import (
	"context"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// hashTimeout lets a member read the largest database from a slow disk.
const hashTimeout = 5 * time.Minute

// alarmsTimeout bounds a request that goes through raft.
const alarmsTimeout = 10 * time.Second

// audit adds each voter's hash under a CORRUPT alarm.
// That alarm stops all writes, so sound members are at one revision.
func (s *Survey) audit(ctx context.Context, o *cluster.Observed) {
	if !o.Alarmed(cluster.CorruptAlarm) || !o.HasQuorum() {
		return
	}
	audits := s.hashAll(ctx, *o)
	if differ(audits) {
		// A difference costs a member its place, so it must not come from a write that got through,
		// as after a disarming by hand.
		for i, again := range s.hashAll(ctx, *o) {
			if again != audits[i] {
				audits[i] = cluster.Audit{Failure: "two hashes in a row were not the same"}
			}
		}
	}
	voter := lists.Find(o.Members, cluster.Member.ServingVoter)
	ctx, cancel := context.WithTimeout(ctx, alarmsTimeout)
	defer cancel()
	accused, err := s.Alarms.Alarms(ctx, s.EndpointOf(*o, voter.ID), cluster.CorruptAlarm)
	for i := range o.Members {
		switch m := &o.Members[i]; {
		case err != nil:
			m.Audit.Failure = "the alarm could not be confirmed: " + err.Error()
		case len(accused) == 0:
			m.Alarms = slices.DeleteFunc(m.Alarms, func(alarm string) bool { return alarm == cluster.CorruptAlarm })
		default:
			m.Audit = audits[i]
			m.Audit.Accused = slices.Contains(accused, m.ID)
			m.Audit.Suspected = slices.Contains(accused, 0)
		}
	}
}

// hashAll asks only voters that gave a linearizable read, and so have applied every write from before the alarm.
func (s *Survey) hashAll(ctx context.Context, o cluster.Observed) []cluster.Audit {
	ctx, cancel := context.WithTimeout(ctx, hashTimeout)
	defer cancel()
	return lists.InParallel(o.Members, func(m cluster.Member) cluster.Audit {
		if m.Learner || !m.Serving {
			return cluster.Audit{}
		}
		hash, err := s.Etcd.Hash(ctx, s.EndpointOf(o, m.ID), 0)
		if err != nil {
			return cluster.Audit{Failure: err.Error()}
		}
		return cluster.Audit{Hash: hash}
	})
}

func differ(audits []cluster.Audit) bool {
	seen := map[cluster.Hash]bool{}
	for _, audit := range audits {
		seen[audit.Hash] = true
	}
	delete(seen, cluster.Hash{})
	return len(seen) > 1
}
