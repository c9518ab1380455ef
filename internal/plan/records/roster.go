// Package records has the rules that keep what is stored on hosts up to date: the roster in their markers,
// their certificates, and the ledger by which those are revoked.
package records

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// departedKept is enough for several full replacements of the largest cluster.
const departedKept = 64

// Record brings every marker up to date. Every later rule relies on that: a change of membership
// must never lead to hosts that the old hosts cannot name.
func Record(v *view.View) rule.Decision {
	roster := nextRoster(v)
	stale := v.Where(func(n *view.Node) bool { return keepsMarker(v, n) }).Where(func(n *view.Node) bool {
		return !n.Marked || n.BrokenRevocationList || !MarkerFor(v, n, roster).Equal(*n.Marker)
	})
	if len(stale) == 0 {
		return rule.Decision{}
	}
	why, revokes := explainRevocations(v, roster.Ledger)
	pinsAHost := stale.Any(func(n *view.Node) bool { return n.Owned && (!n.Marked || n.Marker.HostID != n.Host.ID) })
	changesOwnPart := !ownPart(v, roster).Equal(ownPart(v, v.Roster))
	writes := lists.Map(stale, func(n *view.Node) step.MarkerWrite { return n.MarkedWith(MarkerFor(v, n, roster)) })
	return rule.Decision{Step: step.Record{Targets: writes, Why: why}, NotWorthAnApply: !revokes && !pinsAHost &&
		!changesOwnPart}
}

func keepsMarker(v *view.View, n *view.Node) bool {
	isOurs := n.OwnedAndWanted() || n.BelongsToCluster()
	canBeWritten := n.Reachable() && safety.MayRewriteMarker(n)
	return isOurs && canBeWritten && belongsInRoster(v, n)
}

func belongsInRoster(v *view.View, n *view.Node) bool {
	switch {
	case v.Founding():
		return n.Wanted
	case !v.HasQuorum():
		// Nobody can say who has left, and a blank newcomer is of no use yet.
		return n.Entry != nil || n.Wanted && n.InUse()
	}
	isToBeCleared := n.InUse() || n.LostItsMarker() && n.MayRun()
	return n.Member != nil || n.OwnedAndWanted() || isToBeCleared
}

// MarkerFor gives the marker that a node should have with this roster.
// It says whose data the folder holds, by the best evidence.
func MarkerFor(v *view.View, n *view.Node, roster cluster.Roster) cluster.Marker {
	marker := cluster.Marker{HostID: n.Host.ID, Roster: roster}
	switch {
	case v.HasQuorum() && (n.HoldsMember() || n.AwaitsFirstStart()):
		marker.ClusterID, marker.MemberID = v.ClusterID, n.Member.ID
	case v.OldMemberOn(n) != nil:
		marker.ClusterID, marker.MemberID = v.ClusterID, n.Predecessor.MemberID
	case n.InUse():
		marker.ClusterID, marker.MemberID = n.Marker.ClusterID, n.Marker.MemberID
	case n.LostItsMarker() && n.HasData():
		marker.ClusterID, marker.MemberID = v.ClusterID, n.Entry.MemberID
	}
	return marker
}

func nextRoster(v *view.View) cluster.Roster {
	roster := v.Roster
	if !roster.Exists() {
		roster = v.BlankRoster()
	}
	if v.OwnsSettings() {
		roster.Token, roster.PKI, roster.Settings = v.Wanted.Token, v.Wanted.Trust.PKI, v.Wanted.Settings
		settleRestore(v, &roster)
	}
	if members.FoundersServe(v) {
		roster.Phase, roster.ClusterID = cluster.Running, v.ClusterID
	}
	afresh := members.FoundsAfresh(v)
	roster.Entries = lists.Map(v.Where(func(n *view.Node) bool {
		return belongsInRoster(v, n)
	}), func(n *view.Node) cluster.Entry {
		entry := EntryFor(v, n)
		if afresh {
			entry.Since = v.Roster.Epoch + 1
		}
		return entry
	})
	roster.BalancerTargets, roster.Adoption, roster.Ledger = members.BalancerTargets(v), nextAdoption(v), nextLedger(v)
	roster.Departed = departedSince(v.Roster, roster)
	return WithNextEpoch(v, roster)
}

// WithNextEpoch raises the epoch of a roster that differs from the present one.
func WithNextEpoch(v *view.View, roster cluster.Roster) cluster.Roster {
	if !roster.Equal(v.Roster) {
		roster.Epoch = v.Roster.Epoch + 1
	}
	return roster
}

// departedSince gives the latest hosts to leave, the oldest first.
func departedSince(last, next cluster.Roster) []string {
	next.Departed = lists.Filter(next.Departed, func(hostID string) bool { return !next.Lists(hostID) })
	for _, entry := range last.Entries {
		if !next.Mentions(entry.Host.ID) {
			next.Departed = append(next.Departed, entry.Host.ID)
		}
	}
	return next.Departed[max(0, len(next.Departed)-departedKept):]
}

// EntryFor gives a node's entry in the next roster. Only a quorum can change which member it has.
func EntryFor(v *view.View, n *view.Node) cluster.Entry {
	entry := *cmp.Or(n.Entry, &cluster.Entry{Since: v.Roster.Epoch + 1})
	if n.Mount != "" && n.MissingMount == "" {
		entry.Mount = n.Mount
	} else if entry.Host.DiskKey() != n.Host.DiskKey() { // a host that cannot be seen keeps the mount that it had
		entry.Mount = ""
	}
	entry.MemberSpec, entry.Owner, entry.Leaving = n.Spec(), n.Owner, !n.Wanted
	if v.HasQuorum() {
		entry.MemberID, entry.Voter = n.Target().Member, n.Voter()
	}
	return entry
}

// ownPart is what the resource being planned answers for in a roster. Only a change of that is worth an apply.
func ownPart(v *view.View, r cluster.Roster) cluster.Roster {
	r.Epoch, r.Departed, r.Stragglers, r.BalancerTargets = 0, nil, nil, nil
	r.Adoption, r.Ledger, r.RegrownByHand = nil, certs.Ledger{}, false
	// Earlier releases recorded their default, and a change by the user is an apply anyway.
	r.Settings.CertificateValidity = 0
	r.Entries = lists.Filter(r.Entries, func(e cluster.Entry) bool { return e.Owner == v.Wanted.Owner })
	for i, entry := range r.Entries {
		r.Entries[i].Mount = ""
		if entry.Host.InGroup() { // a member that healed by itself needs no apply
			r.Entries[i].Host = entry.Host.OnInstance(cloud.Instance{Address: entry.Host.Address})
		}
	}
	return r
}

// settleRestore brings the roster's account of restores up to date, once the rules of recovery have nothing to do.
// A restore that has not switched over by then is no longer asked for.
func settleRestore(v *view.View, roster *cluster.Roster) {
	if restoring := roster.Restoring; restoring != nil && (!restoring.Switched || v.ThisRun.HashesAgree) {
		roster.Restoring = nil
	}
	roster.RegrownByHand = false
	// With a quorum there is nothing to recover from, now or later.
	if request := v.PendingRestore(); request != nil && !request.FromSnapshot() && v.HasQuorum() {
		roster.Restored = append(slices.Clone(roster.Restored), request.ID)
	}
	roster.Stragglers = lists.Filter(roster.Stragglers, func(straggler cluster.Straggler) bool {
		status := v.StatusOf(straggler.Host)
		isBeingDealtWith := status != nil && status.Reachable() && v.HasQuorum()
		return !isBeingDealtWith && !v.At.After(straggler.Until)
	})
}

// nextAdoption ends an adoption once no old member is left, and none of ours shows the name that they demanded.
func nextAdoption(v *view.View) *cluster.Adoption {
	if v.Roster.Adoption == nil || !v.HasQuorum() {
		return v.Roster.Adoption
	}
	next := *v.Roster.Adoption
	next.Old = lists.Map(v.OldMembers(), cluster.Member.AsOld)
	nameIsStillBorrowed := next.PeerName != "" && v.Any(func(n *view.Node) bool {
		return n.Member != nil && (n.Certificates == nil || n.Certificates.BorrowedName != "")
	})
	if !next.HasOld() && !nameIsStillBorrowed {
		return nil
	}
	return &next
}
