package view

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// DataOwner is the member of this cluster whose data the node is recorded to hold, or zero.
func (v *View) DataOwner(n *Node) cluster.ID {
	switch {
	case n.RestoredFor != 0 && n.RestoredFor != v.ClusterID:
		return 0
	case v.HasOwnLog(n): // the log is the better witness, since the data may have been swapped under the marker
		return n.Log.MemberID
	case n.Log != nil:
		return 0
	case n.InUse() && n.Marker.ClusterID == v.ClusterID:
		return n.Marker.MemberID
	case n.LostItsMarker():
		return n.Entry.MemberID
	}
	return 0
}

// Survives reports a node that has the data of a member of the present cluster.
func (v *View) Survives(n *Node) bool { return n.Data == cluster.WholeData && v.DataOwner(n) != 0 }

// Damaged reports a member that could not start on its data in this run.
func (v *View) Damaged(id cluster.ID) bool { return slices.Contains(v.ThisRun.Damaged, id) }

// HasOwnLog reports a raft log that was read, and that is of the cluster which the roster describes.
func (v *View) HasOwnLog(n *Node) bool { return n.Log != nil && n.Log.ClusterID == v.ClusterID }

// Lacks is what the node's log lacks of another's. Both logs must have been read.
func (n *Node) Lacks(other *Node) cluster.Shortfall { return n.Log.Lacks[other.Log.At] }

// TakesWrites reports a process that says it has a quorum, whichever cluster that is of.
func (n *Node) TakesWrites() bool { return n.Answer.HasQuorum }

// FullestLog is the node from which a rebuild loses least, or nil if no log was read.
func (v *View) FullestLog(nodes Nodes) *Node {
	logs := nodes.Where(v.HasOwnLog)
	if len(logs) == 0 {
		return nil
	}
	return slices.MinFunc(logs, func(a, b *Node) int { return a.Log.CompareWrites(*b.Log) })
}

// SurvivorsCalled takes a name or a member ID. Halfway through a replacement, two members share a name.
func (v *View) SurvivorsCalled(label string) Nodes {
	return v.Where(v.Survives).Where(func(n *Node) bool { return n.Name == label || v.DataOwner(n).String() == label })
}

// LabelOf is what to write in the restore block's member to mean this survivor alone.
func (v *View) LabelOf(n *Node) string {
	if len(v.SurvivorsCalled(n.Name)) > 1 {
		return v.DataOwner(n).String()
	}
	return n.Name
}

// mayRunUnseen reports a host that cannot be inspected, unless its machine is gone or its volume is mounted on another.
func (v *View) mayRunUnseen(n *Node) bool {
	hasItsVolume := func(other *Node) bool { return other.Reachable() && SameVolume(n.HostStatus, other.HostStatus) }
	return n.OutOfReach() && !v.Any(hasItsVolume)
}

// MissingVoters may still be running somewhere. Without a roster, any host may be one.
func (v *View) MissingVoters() Nodes {
	return v.Where(v.mayRunUnseen).Where(func(n *Node) bool { return n.RecordedVoter() || !v.Roster.Exists() })
}

// MissingMembers adds the learners to MissingVoters, since one may be all that is left of the last writes.
func (v *View) MissingMembers() Nodes {
	return v.Where(v.mayRunUnseen).Where(func(n *Node) bool {
		return n.RecordedVoter() || n.HasJoined() || !v.Roster.Exists()
	})
}

// PendingRestore is the restore that is asked for and has not switched over yet, or nil.
func (v *View) PendingRestore() *cluster.Restore {
	if request := v.Wanted.Restore; request != nil && !slices.Contains(v.UsedRestoreIDs(), request.ID) {
		return request
	}
	return nil
}

// UsedRestoreIDs includes those that only Terraform's state remembers, as after the loss of every machine.
func (v *View) UsedRestoreIDs() []string {
	return cluster.JoinRestoreIDs(v.LastSeen.Restored, v.Roster.Restored)
}

// InstalledSeed is the node that holds restored data while the roster does not say so yet, or nil.
func (v *View) InstalledSeed() *Node {
	restoring := v.Roster.Restoring
	if restoring == nil || restoring.Switched {
		return nil
	}
	return v.First(func(n *Node) bool { return n.Marked && n.RestoredFor == restoring.Seed.ClusterID })
}

// Regrowing reports that the cluster is to bring back every member after a restore, those of etcd_members too.
func (v *View) Regrowing() bool {
	return v.OwnsSettings() && v.Roster.Restoring != nil && v.Roster.Restoring.Switched
}

// UnfinishedCreate reports the remains of a create that failed under another name or etcd_pki.
func (v *View) UnfinishedCreate(n *Node) bool {
	if !v.Wanted.MayFound || !n.MarkedByAnother() || n.Marker.Roster.Phase != cluster.Founding {
		return false
	}
	return n.Marker.Roster.Name == v.Wanted.Name || n.Marker.HostID == n.Host.ID
}

// Stays reports a machine that this apply is known to keep. An etcd_member may yet replace its own.
func (v *View) Stays(n *Node) bool { return n.OwnedAndWanted() && !v.Stale(n.Host) }

// OutlastsApply reports a data_dir that is still there afterwards.
// A volume outlasts the instance that its group replaces.
func (v *View) OutlastsApply(n *Node) bool {
	keepsItsVolume := n.OwnedAndWanted() && n.Host.HasCloudVolume()
	return v.Stays(n) || n.VolumeGoesTo != nil || keepsItsVolume
}

// DueToBeCleared lists the hosts that removed members have left for good. While only more removals are to come it is
// empty, so that those hosts are cleared together. No newcomer waits for their ports then.
func (v *View) DueToBeCleared() Nodes {
	allWantedServe := !v.Any(func(n *Node) bool { return n.OwnedAndWanted() && !n.Serving() })
	if allWantedServe && v.Any((*Node).Leaving) {
		return nil
	}
	return v.Where(func(n *Node) bool { return n.AwaitsClearing() && !n.Wanted })
}
