package plan

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/adoption"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/records"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Destroy decides the next step of stopping a cluster for good. It needs no quorum, and deletes no data.
func Destroy(wanted cluster.Wanted, observed cluster.Observed) Decision {
	v := safety.Examine(wanted, observed)
	if !safety.OwnsCluster(v) {
		return Decision{}
	}
	return decide(v, adoption.Withdraw, rule.Check(safety.CheckDestroy), members.ClearAll)
}

// ReleaseHost decides what has to happen before an etcd_host may be deleted, and so its machine destroyed.
func ReleaseHost(h cluster.Host, observed cluster.Observed) Decision {
	return decide(safety.ExamineAsItStands(observed), func(v *view.View) Decision {
		switch conditions, refusal := safety.MayHostGo(v, h); {
		case refusal != nil:
			return rule.Refused(refusal)
		case len(conditions) > 0:
			return meet(v, conditions[0])
		}
		return records.RevokeReleased(v, h)
	})
}

// meet gives the next step towards a condition on which a host may go.
func meet(v *view.View, condition safety.Condition) Decision {
	switch n := condition.Node; condition.Preparation {
	case safety.RemoveOrphanedLearner:
		return rule.Take(members.Removal(v, n))
	case safety.RemoveAdoptionsLearner:
		return rule.Take(step.Remove{Target: n.Target(), Why: members.NeverFinishedJoining})
	case safety.ClearHost:
		return members.Clear(v, view.Nodes{n}, true, "before the host is deleted")
	case safety.ClearBesideOldMember:
		return members.Clear(v, view.Nodes{n}, true, "and leave its old member as it is")
	case safety.HandBackMember:
		return rule.Take(step.HandBack{Target: process.DataOwner(v, n)})
	default:
		return backups.CarryBeforeStop(v, n).
			Or(members.Drain(v, view.Nodes{n})).
			Or(rule.AfterLeaderMoves(v, n, safety.StopBeforeDestroy(n)))
	}
}
