package upkeep

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Turn is an agent's wish to stop the members that its machine has of one cluster.
type Turn struct {
	Members []cluster.ID
	// AllowPause lets a cluster of one or two voters stop serving meanwhile.
	AllowPause bool
	// Unattended turns are taken only in a cluster that has no trouble of any kind.
	Unattended bool
	// Unavoidable is for a reboot that goes ahead in the end, whatever the answer. It waits only where that can help.
	Unavoidable bool
	// Overdue is for such a reboot that has waited long. It settles for a quorum among the others.
	Overdue bool
}

// Next is the rule for an agent. A refusal is a reason to wait, and no step at all means that there is none.
func (t Turn) Next(v *view.View) rule.Decision {
	own := v.Where(func(n *view.Node) bool { return n.Member != nil && slices.Contains(t.Members, n.Member.ID) })
	stop := step.StopForTurn{Targets: own.Targets()}
	switch {
	case !v.HasQuorum():
		return rule.Refuse(cluster.NoQuorum, "the cluster has no quorum")
	case !own.Any((*view.Node).Voter), t.Unavoidable && !safety.WaitingCanSaveQuorum(v, stop):
		return rule.Decision{}
	case t.Unavoidable && !own.Any((*view.Node).ServingVoter):
		// That is so for a moment whenever leadership moves, while the other machines count on this one.
		return rule.Refuse(cluster.NoQuorum, "this machine's member is not part of the quorum")
	}
	if refusal := t.check(v, stop); refusal != nil {
		return rule.Refused(refusal)
	}
	successor := v.First(func(n *view.Node) bool { return n.ServingVoter() && !own.Has(n) })
	leads := own.Any(func(n *view.Node) bool { return rule.Leads(v, n) })
	if leads && successor != nil && !safety.Pauses(stop, v.Observed) {
		return rule.Take(step.MoveLeader{Target: successor.Target()})
	}
	return rule.Take(stop)
}

func (t Turn) check(v *view.View, stop step.StopForTurn) *cluster.Refusal {
	switch {
	case t.Unattended:
		return cmp.Or(safety.CheckUnattendedStop(v, stop, t.AllowPause), safety.CheckTurn(v, stop))
	case t.Overdue:
		return safety.Gate(v, stop)
	}
	return cmp.Or(safety.CheckUnaskedPause(v, stop, t.AllowPause), safety.CheckTurn(v, stop))
}
