package plan

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Resume returns the UID of the cluster that an earlier Create of the same name and PKI left on the hosts, if any.
func Resume(wanted cluster.Wanted, observed cluster.Observed) string {
	uid := ""
	for _, status := range observed.Hosts {
		m := status.Marker
		if m == nil || m.Retired || m.Roster.Name != wanted.Name {
			continue
		}
		// An adopted cluster's CA is the user's, and stays the same if a kill loses the etcd_pki.
		if m.Roster.PKI == wanted.Trust.PKI || m.Roster.Adoption != nil && m.Roster.Adoption.Signer == wanted.Trust.Signer {
			if uid == "" || m.Roster.Phase == cluster.Running {
				uid = m.Roster.UID
			}
		}
	}
	return uid
}

// unfinishedAttempt reports the remains of a Create that failed under another name or etcd_pki.
func (v *view) unfinishedAttempt(p *place) bool {
	return v.wanted.MayFound && p.markedByAnother() && p.Marker.Roster.Phase == cluster.Founding &&
		(p.Marker.Roster.Name == v.wanted.Name || p.Marker.HostID == p.Host.ID)
}

// foundingToken differs for each attempt, so that the founders of two attempts can never form one cluster.
func foundingToken(r cluster.Roster) string {
	if len(r.Entries) == 0 {
		return ""
	}
	return fmt.Sprintf("%s-%d", r.UID, r.Entries[0].Since)
}

// abandonFounding clears an unfinished founding that cannot be resumed as it was begun.
func abandonFounding(v *view) Decision {
	if !v.founding() {
		return Decision{}
	}
	roster, afresh := v.Roster, !v.resumable()
	if afresh || !roster.Exists() {
		roster = v.blankRoster()
	}
	stale := v.where(func(p *place) bool {
		lostMarker := afresh && p.claimed() && (p.Running || p.Data != cluster.NoData)
		return lostMarker || p.wanted && v.unfinishedAttempt(p) || p.marked && !p.Marker.Retired && foundingToken(p.Marker.Roster) != foundingToken(roster)
	})
	return v.abandon(stale, roster)
}

func (v *view) abandon(stale []*place, roster cluster.Roster) Decision {
	if len(stale) == 0 {
		return Decision{}
	}
	return take(Step{Kind: Clear, Why: "after an unfinished create, and set the data aside", Targets: targets(stale, func(p *place, t *Target) {
		t.Marker = cluster.Marker{HostID: p.Host.ID, Retired: true, Roster: roster}
	})})
}

func (v *view) blankRoster() cluster.Roster {
	w := v.wanted
	return cluster.Roster{
		UID: w.UID, Name: w.Name, Token: w.Token, PKI: w.Trust.PKI, Phase: cluster.Founding, Settings: w.Settings, Epoch: v.Roster.Epoch + 1,
		Ledger: v.Roster.Ledger,
	}
}

func (v *view) resumable() bool {
	if len(v.Roster.Entries) == 0 {
		return true
	}
	anyData := v.first(func(p *place) bool { return p.marked && p.Data != cluster.NoData }) != nil
	return v.first(func(p *place) bool {
		switch {
		case !p.wanted:
			return p.entry != nil
		case p.entry == nil || p.entry.Name != p.name || p.entry.Host.PeerURL() != p.Host.PeerURL():
			return true
		case !p.marked || p.Marker.Retired:
			return anyData
		case p.Process == nil:
			return p.Data != cluster.NoData
		case p.Data != cluster.WholeData && (!p.Running || p.AnswersAs != 0):
			return true
		}
		// A founder that is not enabled was stopped because founding failed, and its data may be why.
		return len(p.Process.Changes(v.wantedLaunch(p))) > 0 || !p.Running && !p.Enabled
	}) == nil
}

// found starts the founders that are not yet running.
func found(v *view) Decision {
	if !v.founding() {
		return Decision{}
	}
	founders := v.where(func(p *place) bool { return p.wanted })
	bootstrap := cluster.Bootstrap{Token: foundingToken(v.Roster)}
	for _, p := range founders {
		bootstrap.Peers = append(bootstrap.Peers, cluster.Peer{Name: p.name, URL: p.Host.PeerURL()})
	}
	// With every founder running, this only waits for them, and reports those that never serve.
	return take(Step{Kind: Found, Bootstrap: bootstrap, Targets: targets(founders, func(p *place, t *Target) { t.Launch = v.wantedLaunch(p) })})
}

// founded reports that the last step of founding, the record, is due.
func (v *view) founded() bool {
	return v.HasQuorum() && len(v.Roster.Entries) > 0 && !slices.ContainsFunc(v.places, func(p *place) bool { return p.wanted && (!p.holds || !p.serving()) })
}
