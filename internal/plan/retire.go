package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// retire clears the hosts whose member the cluster no longer lists: for good, or for a fresh start.
func retire(v *view) Decision {
	unlisted := func(p *place) bool { return p.mine && p.marked && !p.Marker.Retired && p.member == nil }
	if gone := v.where(func(p *place) bool { return unlisted(p) && !p.wanted }); len(gone) > 0 && !v.onlyRemovalsLeft() {
		return take(Step{Kind: Clear, Why: "after " + possessive(len(gone)) + " removal", Targets: targets(gone, v.clear(true))})
	}
	stale := v.where(func(p *place) bool {
		return unlisted(p) && p.wanted && !p.Host.Maintenance && (p.Data != cluster.NoData || p.Running || p.Enabled || p.Marker.MemberID != 0)
	})
	if len(stale) > 0 {
		return take(Step{Kind: Clear, Why: "for a fresh start", Targets: targets(stale, v.clear(false))})
	}
	return Decision{}
}

// onlyRemovalsLeft lets the hosts of several members be cleared together. No newcomer waits for their ports then.
func (v *view) onlyRemovalsLeft() bool {
	return v.first((*place).leaving) != nil && v.first(func(p *place) bool { return p.mine && p.wanted && !p.serving() }) == nil
}

func (v *view) clear(retired bool) func(*place, *Target) {
	return func(p *place, t *Target) {
		t.Marker = cluster.Marker{HostID: p.Host.ID, Retired: retired, Roster: v.Roster}
		t.Erase = v.mayErase(p)
	}
}

// mayErase reports data that is certain to be of no more use. All other data is set aside.
func (v *view) mayErase(p *place) bool {
	id := v.dataOwner(p)
	// A member list is not enough: that of a rolled-back member lacks the very members that hold the newest data.
	removedOnPurpose := slices.Contains(v.ThisRun.Removed, id)
	// A request to remove it may have failed, and without a quorum every copy may be needed.
	clusterServesWithout := v.HasQuorum() && v.Member(id) == nil
	markerAgrees := p.marked && p.Marker.MemberID == id
	return markerAgrees && removedOnPurpose && clusterServesWithout
}

func possessive(owners int) string {
	if owners == 1 {
		return "its"
	}
	return "their"
}
