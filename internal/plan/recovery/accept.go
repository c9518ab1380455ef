package recovery

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/records"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// AcceptHosts makes the data that is on the hosts the cluster's own, on the user's word. It only writes markers,
// so no member stops. Like a restore, it begins a new history, and ends by comparing the members' hashes.
func AcceptHosts(v *view.View) rule.Decision {
	request := v.PendingRestore()
	if request == nil || request.From != cluster.FromHosts {
		return rule.Decision{}
	}
	if v.Founding() {
		return rule.Refuse(cluster.Unsupported,
			`cannot restore from "hosts": no host that can be reached holds cluster %q. Restore from a snapshot.`,
			v.Wanted.Name)
	}
	dispute := safety.FindDispute(v)
	if dispute == nil || len(dispute.Acceptable) == 0 {
		return rule.Decision{}
	}
	roster := acceptedRoster(v, *request, dispute.Acceptable)
	accept := step.Accept{Targets: lists.Map(dispute.Acceptable, func(n *view.Node) step.MarkerWrite {
		marker := cluster.Marker{
			HostID: n.Host.ID, ClusterID: roster.ClusterID, MemberID: v.DataOwner(n), Roster: roster,
		}
		if n.Log != nil {
			marker.MemberID = n.Log.MemberID
		}
		return mustWrite(n, marker)
	})}
	return rule.Refused(safety.CheckAcceptance(v, dispute.Acceptable)).Or(rule.Take(accept).WithAnyLocks())
}

func acceptedRoster(v *view.View, request cluster.Restore, accepted view.Nodes) cluster.Roster {
	seed := cluster.Seed{ClusterID: v.ClusterID, Source: "the hosts", Floor: v.HighestRevision()}
	for _, n := range accepted {
		if seed.Revision = max(seed.Revision, n.Answer.Revision); n.Log != nil {
			seed.ClusterID = n.Log.ClusterID
		}
	}
	roster := beginHistory(v, cluster.Restoring{ID: request.ID, From: request.From, Seed: seed})
	// Stopped members do not tell their revision, but no snapshot of this cluster is beyond the highest one seen.
	roster.RevisionFloor = cmp.Or(seed.Revision, seed.Floor)
	if seed.ClusterID == v.ClusterID {
		return roster
	}
	// A restore by hand gives every member a new ID, which only its log tells.
	listed := v.Where(func(n *view.Node) bool { return n.Entry != nil || accepted.Has(n) })
	roster.Entries = lists.Map(listed, func(n *view.Node) cluster.Entry {
		entry := records.EntryFor(v, n)
		if entry.MemberID, entry.Voter = 0, false; accepted.Has(n) {
			entry.MemberID, entry.Voter = n.Log.MemberID, n.Log.Voters == nil ||
				slices.Contains(n.Log.Voters, n.Log.MemberID)
		}
		return entry
	})
	return roster
}
