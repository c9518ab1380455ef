package members

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// ClearRemoved clears the hosts whose member the cluster no longer lists: for good, or for a fresh start.
func ClearRemoved(v *view.View) rule.Decision {
	left, why := v.DueToBeCleared(), "after their removal"
	if len(left) == 1 {
		why = "after its removal"
	}
	toRejoin := v.Where((*view.Node).AwaitsClearing).Where(func(n *view.Node) bool {
		hadAMember := n.HasTraces() || n.Marker.MemberID != 0
		return n.Wanted && !n.Host.Maintenance && hadAMember
	})
	return Clear(v, left, true, why).Or(Clear(v, toRejoin, false, "for a fresh start"))
}

// Clear clears hosts, and erases their data if that is safe. A retired host is free for another cluster.
func Clear(v *view.View, nodes view.Nodes, retired bool, why string) rule.Decision {
	return rule.TakeIfAny(step.Clear{Why: why, Targets: lists.Map(nodes, func(n *view.Node) step.Clearing {
		marker := cluster.Marker{HostID: n.Host.ID, Retired: retired, Roster: v.Roster}
		return step.Clearing{MarkerWrite: n.MarkedWith(marker), Erase: safety.MayErase(v, n)}
	})})
}

// retireKeepingData clears hosts for good, and sets their data aside.
func retireKeepingData(nodes view.Nodes, roster cluster.Roster, why string) rule.Decision {
	return rule.TakeIfAny(step.Clear{Why: why, Targets: lists.Map(nodes, func(n *view.Node) step.Clearing {
		return step.Clearing{
			MarkerWrite: n.MarkedWith(cluster.Marker{HostID: n.Host.ID, Retired: true, Roster: roster}),
		}
	})})
}

// ClearAll stops a cluster for good. Its hosts keep a roster that says so, for any member that comes back.
func ClearAll(v *view.View) rule.Decision {
	roster := v.Roster
	if roster.Phase != cluster.Destroyed {
		roster.Phase, roster.Epoch = cluster.Destroyed, roster.Epoch+1
	}
	return retireKeepingData(v.Where((*view.Node).BelongsToCluster), roster, "to destroy the cluster")
}
