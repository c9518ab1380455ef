package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// Members' certificates last as long as their CA, so they must stop working when their host leaves. A dead host cannot say
// which it had. So their serials go into the roster's ledger before they are issued, and a host writes its revocation list
// from that ledger whenever it writes its marker.

// knownLedger includes what only Terraform's state remembers, as after the loss or the rollback of every host.
func (v *view) knownLedger() certs.Ledger { return v.Roster.Ledger.Joining(v.LastSeen.Ledger) }

// nextLedger is the ledger that the next roster has.
func (v *view) nextLedger() certs.Ledger {
	holders := v.where(v.mayHoldCertificates)
	ledger := noteHoldings(v.knownLedger(), holders)
	ledger = revokeDisused(ledger, holders)
	if v.ownsSettings() {
		ledger = v.revokeRequested(v.dropUntrusted(ledger), holders)
	}
	ledger.Revoked = filter(ledger.Revoked, func(r certs.Revocation) bool { return !r.ExpiredBy(v.At) })
	return v.reserveSerials(ledger, holders)
}

func (v *view) mayHoldCertificates(p *place) bool {
	return v.listed(p) || p.marked && !p.Marker.Retired
}

// revokeReleased is for a host that is deleted with no update of its cluster, as after an etcd_member's create was killed.
// It changes nothing in the roster but the ledger.
func (v *view) revokeReleased(h cluster.Host) Decision {
	if !v.HasQuorum() || !v.Roster.InService() {
		return Decision{}
	}
	holders, roster := v.where(v.mayHoldCertificates), v.Roster
	roster.Epoch, roster.Ledger.Held = roster.Epoch+1, nil
	for _, held := range v.Roster.Ledger.Held {
		if held.Holder == h.Holder() && disuse(held, holders) == certs.HolderLeft {
			roster.Ledger = roster.Ledger.Revoking(certs.Revocation{Cause: certs.HolderLeft, Issued: held.Issued})
		} else {
			roster.Ledger.Held = append(roster.Ledger.Held, held)
		}
	}
	staying := v.where(func(p *place) bool { return p.marked && v.keepsMarker(p) })
	if len(roster.Ledger.Held) == len(v.Roster.Ledger.Held) || len(staying) == 0 {
		return Decision{}
	}
	return take(Step{Kind: Record, Targets: targets(staying, func(p *place, t *Target) {
		t.Marker = *p.Marker
		t.Marker.Roster = roster
	})})
}

// serials are those of the certificates that the place is seen to have.
func (p *place) serials() []certs.Serial {
	if p.Certificates == nil {
		return nil
	}
	return p.Certificates.Serials
}

// noteHoldings brings the ledger up to what the hosts have.
func noteHoldings(ledger certs.Ledger, holders []*place) certs.Ledger {
	ledger.Held = slices.Clone(ledger.Held)
	for _, p := range holders {
		for i, held := range ledger.Held {
			switch {
			case held.Reserved && slices.Equal(held.Serials, p.serials()):
				ledger.Held[i].Issued, ledger.Held[i].Reserved = p.Certificates.Issued, false
			case !p.Reachable() && p.entry != nil && p.entry.Host.Holder() == held.Holder:
				// The host may go by a new address, while its member still needs certificates that cannot be replaced now.
				ledger.Held[i].Holder = p.Host.Holder()
			}
		}
		if p.marked && p.Certificates != nil {
			ledger = ledger.Holding(certs.Holding{Holder: p.Host.Holder(), Issued: p.Certificates.Issued})
		}
	}
	return ledger
}

// revokeDisused revokes the certificates that no host of the cluster has any more.
func revokeDisused(ledger certs.Ledger, holders []*place) certs.Ledger {
	next := certs.Ledger{Revoked: ledger.Revoked}
	for _, held := range ledger.Held {
		if cause := disuse(held, holders); cause != "" {
			next = next.Revoking(certs.Revocation{Cause: cause, Issued: held.Issued})
		} else if !ledger.Revokes(held.Serials...) || !held.Reserved {
			next.Held = append(next.Held, held)
		}
	}
	return next
}

// disuse says why certificates are no longer needed. It is empty while a member may need them.
func disuse(held certs.Holding, holders []*place) certs.RevocationCause {
	if slices.ContainsFunc(holders, func(p *place) bool { return held.Overlaps(p.serials()) }) {
		return "" // even on another host, to which a disk has moved: that one gets its own first
	}
	homes := filter(holders, func(p *place) bool { return p.Host.Holder() == held.Holder })
	hasOthers := func(p *place) bool { return len(p.serials()) > 0 }
	hasLostThem := func(p *place) bool { return p.Reachable() && p.Certificates == nil && !p.Running }
	switch {
	case len(homes) == 0:
		return certs.HolderLeft
	case held.Reserved:
		return ""
	case slices.ContainsFunc(homes, hasOthers):
		return certs.Overwritten
	case slices.ContainsFunc(homes, hasLostThem):
		return certs.HolderLeft
	}
	return ""
}

// revokeRequested adds the serials that the etcd_pki names. One that a member uses waits until that member has new certificates.
func (v *view) revokeRequested(ledger certs.Ledger, holders []*place) certs.Ledger {
	trust := v.wanted.Trust
	unused := filter(trust.Revoked, func(serial certs.Serial) bool {
		return !slices.ContainsFunc(holders, func(p *place) bool {
			awaitsItsOwn := slices.Contains(p.serials(), serial) && v.certificateFault(p) != ""
			sendsItInChain := p.member != nil && p.Certificates != nil && slices.Contains(p.Certificates.Chain, serial)
			return awaitsItsOwn || sendsItInChain
		})
	})
	return ledger.Revoking(certs.Revocation{Cause: certs.OnRequest, Issued: certs.Issued{Serials: unused, Issuers: trust.Names}})
}

// dropUntrusted forgets the revocations that no longer matter, because no member trusts a CA that vouches for those certificates.
func (v *view) dropUntrusted(ledger certs.Ledger) certs.Ledger {
	trust := v.wanted.Trust
	mayTrustOthers := func(p *place) bool {
		return p.member != nil && (p.Process == nil || len(without(p.Process.AllCAs(), trust.All())) > 0)
	}
	settled := len(trust.Names) > 0 && v.HasQuorum() && v.first(mayTrustOthers) == nil
	var kept []certs.Revocation
	for _, r := range ledger.Revoked {
		// etcd goes by the number alone, so a serial that a CA in the members' own chain shares would shut them all out.
		r.Serials = without(r.Serials, trust.Chain)
		untrusted := settled && len(r.Issuers) > 0 && len(common(r.Issuers, trust.Names)) == 0
		if len(r.Serials) > 0 && !untrusted {
			kept = append(kept, r)
		}
	}
	ledger.Revoked = kept
	return ledger
}

// reserveSerials chooses the serials of the certificates that this run is about to issue.
func (v *view) reserveSerials(ledger certs.Ledger, holders []*place) certs.Ledger {
	for _, p := range holders {
		blank := p.mine && p.wanted && p.Reachable() && p.Certificates == nil
		if (blank || v.certificateFault(p) != "") && reservedFor(ledger, p) == nil {
			ledger = ledger.Holding(certs.Holding{Holder: p.Host.Holder(), Issued: certs.Issued{Serials: v.newSerials(p)}, Reserved: true})
		}
	}
	return ledger
}

// newSerials gives one each for the admin, peer and server certificate. The planner has no randomness, but the cluster's UID is random.
func (v *view) newSerials(p *place) []certs.Serial {
	sum := sha256.Sum256(fmt.Append(nil, v.wanted.UID, v.Roster.Epoch, p.Host.Holder(), v.At.UnixNano()))
	serials := make([]certs.Serial, 3)
	for i := range serials {
		serials[i] = certs.Serial(fmt.Sprintf("4%d%X", i, sum[:12]))
	}
	return serials
}

func reservedFor(ledger certs.Ledger, p *place) []certs.Serial {
	for _, held := range ledger.Held {
		if held.Reserved && held.Holder == p.Host.Holder() {
			return held.Serials
		}
	}
	return nil
}

// ledgerFault says why the ledger calls for new certificates on a host, or nothing.
func (v *view) ledgerFault(p *place) string {
	ledger, own := v.Roster.Ledger, p.Certificates.Issued
	if ledger.Revokes(own.Serials...) || own.Overlaps(v.wanted.Trust.Revoked) {
		return "theirs are revoked"
	}
	for _, held := range ledger.Held {
		switch {
		case !held.Overlaps(own.Serials):
		case held.Holder != p.Host.Holder():
			return "theirs were issued to another host"
		case held.Reserved && !slices.Equal(held.Serials, own.Serials):
			return "only some of theirs were written"
		}
	}
	return ""
}

// pressing lists the revocations that are worth an apply, and a restart. Overwritten certificates are not known to exist anywhere.
func pressing(ledger certs.Ledger) []certs.Serial {
	return ledger.RevokedFor(certs.HolderLeft, certs.OnRequest)
}

// mustReadRevocations reports a member that an earlier release started with no revocation list, once that matters.
func (v *view) mustReadRevocations(p *place) bool {
	return v.ownsSettings() && p.IgnoresRevocations && len(pressing(v.Roster.Ledger)) > 0
}

// explainRevocations says what a Record step does to the revocation lists, where that is more than bookkeeping.
func (v *view) explainRevocations(step *Step, next certs.Ledger) {
	members := v.where(func(p *place) bool { return v.tends(p) && p.marked && v.keepsMarker(p) && p.Process != nil })
	lacks := func(p *place, serials []certs.Serial) bool {
		listed := p.Marker.Roster.Ledger.RevokedSerials()
		return slices.ContainsFunc(serials, func(serial certs.Serial) bool {
			_, found := slices.BinarySearch(listed, serial)
			return !found
		})
	}
	broken := filter(members, func(p *place) bool { return p.BrokenRevocationList })
	switch urgent, requested := pressing(next), next.RevokedFor(certs.OnRequest); {
	case len(broken) > 0:
		step.Incidental, step.Why = false, "and repair the revocation list of "+quotedNames(broken)
	case slices.ContainsFunc(members, func(p *place) bool { return lacks(p, requested) }):
		step.Incidental, step.Why = false, "and revoke the certificates that the etcd_pki names"
	case slices.ContainsFunc(members, func(p *place) bool { return lacks(p, urgent) }):
		step.Incidental = false
	}
}

// checkRevocationList refuses serials that members would never read.
func checkRevocationList(v *view) Decision {
	if !v.ownsSettings() || len(v.wanted.Trust.Revoked) == 0 || !v.settings().HasOwnRevocationList() {
		return Decision{}
	}
	return refuse(cluster.Unsupported, "the etcd_pki revokes certificates, but etcd reads one list for each port, and flags names your own. "+
		"Take %s and %s out of flags, and put the serials of your list in revoked_serials.", cluster.ClientRevocationFlag, cluster.PeerRevocationFlag)
}

// refuseHalfRevocation keeps the apply that revokes a serial from succeeding while some member would still accept it.
func refuseHalfRevocation(v *view) Decision {
	added := without(v.wanted.Trust.Revoked, v.wanted.StateTrust.Revoked)
	if hidden := v.first((*place).outOfSight); v.ownsSettings() && len(added) > 0 && hidden != nil {
		return refuse(cluster.Unreachable, "cannot revoke certificates on %q: its host cannot be reached (%s). The other members refuse them already. "+
			"Bring it back or replace it, and apply again.", hidden.name, hidden.Unreachable)
	}
	return Decision{}
}

// noteRevocations reports the lists that need repair, and the certificates that could not be revoked.
func (v *view) noteRevocations(note func(summary, detail string)) {
	if broken := v.where(func(p *place) bool { return p.marked && p.BrokenRevocationList && p.Process != nil }); len(broken) > 0 {
		note("has a damaged revocation list", fmt.Sprintf("On the host of %s, tls/revoked.crl is missing or not as the provider wrote it. "+
			"A member that cannot read it refuses every new connection. An apply writes it again, with no restart.", quotedNames(broken)))
	}
	ledger := v.knownLedger()
	unrecorded := v.where(func(p *place) bool {
		if p.Answers() || p.entry == nil || p.entry.MemberID == 0 {
			return false
		}
		return !slices.ContainsFunc(ledger.Held, func(held certs.Holding) bool { return held.Holder == p.entry.Host.Holder() })
	})
	if len(unrecorded) > 0 {
		note("has certificates that it cannot revoke", fmt.Sprintf("The host of %s cannot be reached, and an earlier release of the provider did not record its certificates. "+
			"If it leaves without having answered, they work until they expire. Destroy its disk, or rotate the CA and retire the old one.", quotedNames(unrecorded)))
	}
}
