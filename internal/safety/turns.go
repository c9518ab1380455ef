package safety

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Machines take turns to be patched and rebooted. No lock outlasts a reboot,
// so what holds the others back meanwhile is that they see the member missing.

// CheckTurn lets a machine go only while every voter elsewhere serves. One that is stopped for maintenance is excused,
// if a quorum remains without it.
func CheckTurn(v *view.View, s step.Step) *cluster.Refusal {
	missing := lists.Find(v.Voters(), func(m cluster.Member) bool {
		n := v.NodeOf(m)
		isInMaintenance := n != nil && n.Host.Maintenance
		return !m.Serving && !isInMaintenance && !hits(s.Disrupts(), m, v.Observed)
	})
	if missing != nil {
		return cluster.Refuse(cluster.QuorumAtRisk,
			"cannot %s while %q is not serving: %s", s, v.NameOf(*missing), missing.Problem)
	}
	return Gate(v, s)
}

// WaitingCanSaveQuorum reports that the quorum would survive a stop if all the other voters served.
func WaitingCanSaveQuorum(v *view.View, s step.Step) bool {
	stopped := lists.Filter(v.Voters(), func(m cluster.Member) bool { return hits(s.Disrupts(), m, v.Observed) })
	atBest := quorum.Tally{Voters: len(v.Voters()), Serving: len(v.Voters()) - len(stopped)}
	return atBest.HasMajority()
}
