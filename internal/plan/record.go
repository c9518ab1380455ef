package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// departedKept is enough for several full replacements of the largest cluster.
const departedKept = 64

// record brings every marker up to date. Every later phase relies on that: a change of membership
// must never lead to hosts that the old hosts cannot name.
func record(v *view) Decision {
	roster := v.nextRoster()
	step := Step{Kind: Record, Incidental: v.ownPart(roster).Equal(v.ownPart(v.Roster))}
	for _, p := range v.places {
		if !v.keepsMarker(p) {
			continue
		}
		marker := v.markerFor(p, roster)
		if p.marked && marker.Equal(*p.Marker) && !p.BrokenRevocationList {
			continue
		}
		if p.mine && (!p.marked || marker.HostID != p.Marker.HostID) {
			step.Incidental = false
		}
		target := p.target()
		target.Marker = marker
		step.Targets = append(step.Targets, target)
	}
	if len(step.Targets) == 0 {
		return Decision{}
	}
	v.explainRevocations(&step, roster.Ledger)
	return take(step)
}

func (v *view) keepsMarker(p *place) bool {
	// The old marker of a rolled-back disk is part of the evidence against it.
	if !p.Reachable() || !v.listed(p) || p.rolledBack && p.marked {
		return false
	}
	return p.mine && p.wanted || p.marked && !p.Marker.Retired || p.claimed() && (p.Running || p.Enabled || p.Data != cluster.NoData)
}

// listed reports whether the place belongs in the roster.
func (v *view) listed(p *place) bool {
	occupied := p.marked && !p.Marker.Retired
	switch {
	case v.founding():
		return p.wanted
	case !v.HasQuorum():
		// Nobody can say who has left, and a blank newcomer is of no use yet.
		return p.entry != nil || p.wanted && occupied
	}
	return p.member != nil || p.mine && p.wanted || occupied || p.claimed() && (p.Running || p.Enabled)
}

func (v *view) markerFor(p *place, roster cluster.Roster) cluster.Marker {
	marker := cluster.Marker{HostID: p.Host.ID, Roster: roster}
	switch {
	case v.HasQuorum() && (p.holds || p.awaitsFirstStart()):
		marker.ClusterID, marker.MemberID = v.ClusterID, p.member.ID
	case v.inherited(p) != nil:
		marker.ClusterID, marker.MemberID = v.ClusterID, p.Predecessor.MemberID
	case p.marked && !p.Marker.Retired:
		marker.ClusterID, marker.MemberID = p.Marker.ClusterID, p.Marker.MemberID
	case p.claimed() && p.Data != cluster.NoData:
		marker.ClusterID, marker.MemberID = v.ClusterID, p.entry.MemberID
	}
	return marker
}

func (v *view) nextRoster() cluster.Roster {
	roster := v.Roster
	if !roster.Exists() {
		roster = v.blankRoster()
	}
	if v.ownsSettings() {
		roster.Token, roster.PKI, roster.Settings = v.wanted.Token, v.wanted.Trust.PKI, v.wanted.Settings
		v.settleRestore(&roster)
	}
	if v.founding() && v.founded() {
		roster.Phase, roster.ClusterID = cluster.Running, v.ClusterID
	}
	afresh := v.founding() && !v.resumable()
	roster.Entries = nil
	for _, p := range v.where(v.listed) {
		entry := v.entryFor(p)
		if afresh {
			entry.Since = v.Roster.Epoch + 1
		}
		roster.Entries = append(roster.Entries, entry)
	}
	roster.BalancerTargets, roster.Adoption, roster.Ledger = v.nextListings(), v.nextAdoption(), v.nextLedger()
	roster.Departed = slices.Clone(roster.Departed)
	for _, entry := range v.Roster.Entries {
		if !roster.Mentions(entry.Host.ID) {
			roster.Departed = append(roster.Departed, entry.Host.ID)
		}
	}
	roster.Departed = slices.DeleteFunc(roster.Departed, cluster.Roster{Entries: roster.Entries}.Mentions)
	roster.Departed = roster.Departed[max(0, len(roster.Departed)-departedKept):]
	if !roster.Equal(v.Roster) {
		roster.Epoch = v.Roster.Epoch + 1
	}
	return roster
}

func (v *view) entryFor(p *place) cluster.Entry {
	entry := cluster.Entry{Since: v.Roster.Epoch + 1}
	if p.entry != nil {
		entry = *p.entry
	}
	entry.MemberSpec, entry.Owner, entry.Leaving = cluster.MemberSpec{Name: p.name, Host: p.Host, Learner: p.lastingLearner}, p.owner, !p.wanted
	entry.Mount = p.mountFor()
	if v.HasQuorum() {
		entry.MemberID, entry.Voter = p.target().Member, p.voter()
	}
	return entry
}

// ownPart is what the resource being planned answers for in a roster.
func (v *view) ownPart(r cluster.Roster) cluster.Roster {
	r.Epoch, r.Departed, r.Stragglers, r.BalancerTargets = 0, nil, nil, nil
	r.Adoption, r.Ledger = nil, certs.Ledger{}
	r.Settings.CertificateValidity = 0 // earlier releases recorded their default, and a change by the user is an apply anyway
	r.Entries = slices.DeleteFunc(slices.Clone(r.Entries), func(e cluster.Entry) bool { return e.Owner != v.wanted.Owner })
	for i, entry := range r.Entries {
		r.Entries[i].Mount = ""
		if entry.Host.InGroup() { // a member that healed by itself needs no apply
			r.Entries[i].Host = entry.Host.OnInstance(cloud.Instance{Address: entry.Host.Address})
		}
	}
	return r
}
