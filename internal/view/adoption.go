package view

import (
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// An adopted cluster is running from its first roster on, so nothing that clears up after a founding can touch it.
// The members that another tool runs are called old members. They are unmanaged until they leave, or until a node
// holds their data, so no rule but those of adoption removes, stops or rebuilds them.

// beginAdoption gives the view the roster that the first Record step will write.
func (v *View) beginAdoption() {
	if v.Wanted.Adopt == nil || !v.Wanted.MayFound || v.Roster.Exists() {
		return
	}
	v.Roster = v.BlankRoster()
	v.Roster.Phase, v.Roster.ClusterID, v.Roster.Epoch = cluster.Running, v.ClusterID, 0
	v.Roster.Adoption = &cluster.Adoption{
		Signer: v.Wanted.Trust.Signer, PeerSigner: v.Wanted.Trust.PeerSigner,
		PeerDemand: v.AdoptionProbe.PeerDemand, Old: lists.Map(v.Members, cluster.Member.AsOld),
	}
}

// OldMembers are all that run beside ours while an adoption lasts, including any that the old tool has added since.
func (v *View) OldMembers() []cluster.Member {
	old := lists.Filter(v.Unmanaged, func(m cluster.Member) bool { return v.Roster.Adoption != nil && m.Started() })
	slices.SortStableFunc(old, func(a, b cluster.Member) int { return strings.Compare(a.Name, b.Name) })
	return old
}

// OldMemberOn is the old member whose data lies in the node's folder, still in the old layout, or nil.
func (v *View) OldMemberOn(n *Node) *cluster.Member {
	old := n.Predecessor
	ofThisCluster := old != nil && n.OtherToolsData && old.ClusterID == v.ClusterID
	if ofThisCluster && v.Roster.Adoption.IsOld(old.MemberID) {
		return v.Member(old.MemberID)
	}
	return nil
}

// ToTakeOver lists the wanted nodes that hold an old member.
func (v *View) ToTakeOver() Nodes {
	return v.Where(func(n *Node) bool { return n.OwnedAndWanted() && v.OldMemberOn(n) != nil })
}

// FutureMember is the member that the node has, or is about to take over.
func (v *View) FutureMember(n *Node) cluster.ID {
	if old := v.OldMemberOn(n); old != nil {
		return old.ID
	}
	return v.DataOwner(n)
}

// MidHandover reports a take-over that has stopped the old member, and has not ended.
func (n *Node) MidHandover() bool {
	oldMemberRuns := n.Predecessor != nil && n.Predecessor.Running
	return n.InUse() && n.Handover && !oldMemberRuns
}

// NothingAdoptedYet reports a create that has not yet changed any member.
func (v *View) NothingAdoptedYet() bool {
	return v.Wanted.MayFound && !v.Any(func(n *Node) bool {
		wasTouched := n.Marked && (n.HasData() || n.MidHandover())
		return n.Member != nil || wasTouched
	})
}

// RetiresOldMembers reports that the old members which are not on our hosts are to leave.
func (v *View) RetiresOldMembers() bool {
	asked := v.Wanted.Adopt != nil && v.Wanted.Adopt.Retire
	return asked && v.OwnsSettings() && v.Roster.Adoption != nil
}
