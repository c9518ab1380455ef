package safety

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// MayErase reports data that is certain to be of no more use. All other data is set aside.
func MayErase(v *view.View, n *view.Node) bool {
	id := v.DataOwner(n)
	// Data that was swapped under its marker is not what the provider put there.
	markerAgrees := n.Marked && n.Marker.MemberID == id
	// A member list is not enough: that of a rolled-back member lacks the very members that hold the newest data.
	removedOnPurpose := slices.Contains(v.ThisRun.Removed, id)
	// The request to remove it may have failed, and without a quorum every copy may be needed.
	clusterServesWithout := v.HasQuorum() && v.Member(id) == nil
	// A removed member cannot serve. If it does, its disk has gone back in time since, and it may have writes of its own.
	return markerAgrees && removedOnPurpose && clusterServesWithout && !n.TakesWrites()
}

// MayStart reports a stopped member whose data is fit to start on.
// One that started on a blank or older folder would vote again for what it has forgotten.
func MayStart(v *view.View, n *view.Node) bool {
	id := v.DataOwner(n)
	soundData := v.Survives(n) && !n.RolledBack && !v.Damaged(id)
	if !soundData || n.Running || n.Entry == nil {
		return false
	}
	if v.HasQuorum() {
		return n.HoldsMember()
	}
	// A move of data_dir that is cut short leaves two copies of one member's data. Only one may ever run.
	return !v.Any(func(other *view.Node) bool {
		isSoundCopy := v.Survives(other) && !other.RolledBack && v.DataOwner(other) == id
		return isSoundCopy && (other.Running || startsBefore(v, other, n))
	})
}

// startsBefore chooses between two stopped copies.
// Where neither is wanted, one that is enabled is the one that ran last.
func startsBefore(v *view.View, a, b *view.Node) bool {
	return cmp.Or(
		lists.TrueFirst(a.Wanted, b.Wanted),
		lists.TrueFirst(a.Enabled, b.Enabled),
		lists.TrueFirst(a.Process != nil, b.Process != nil),
		cmp.Compare(slices.Index(v.Nodes, a), slices.Index(v.Nodes, b)),
	) < 0
}

// CheckAnotherHasTheData refuses to remove a member that serves from memory and open files,
// while no voter has data on disk.
// That process is then the last copy.
func CheckAnotherHasTheData(v *view.View, n *view.Node) *cluster.Refusal {
	if !n.LostItsData() || v.Where((*view.Node).ServingVoter).Any((*view.Node).HoldsMember) {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"%q is still serving, but its data is gone from %s and no other voter has its own. "+
			"Take a snapshot now, while it runs, and restore that.", n.Name, n.Host.DataDir)
}

// MayDisarmNoSpace reports that the alarm would not come straight back.
// One member that is over its quota stops the writes of the whole cluster.
func MayDisarmNoSpace(v *view.View) bool {
	return v.Alarmed(cluster.NoSpaceAlarm) && len(v.ShortOfSpace()) == 0
}
