package plan

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// checkPKI refuses CAs that have nothing to do with the ones that the members trust.
func checkPKI(v *view) Decision {
	w := v.wanted
	if v.founding() || w.Trust.PKI == v.Roster.PKI || w.MayChangePKI || v.signerTrusted() {
		return Decision{}
	}
	return refuse(cluster.Unsupported, "pki is not the etcd_pki that cluster %q was made with, and moving to it locks out every client of the old one. "+
		"To rotate the CA, raise generation on the same etcd_pki. To move all the same, set allow_pki_change = true on the cluster.", w.Name)
}

// trusted is the wanted set of CAs, plus any that a member's certificate still comes from.
func (v *view) trusted() []certs.Fingerprint {
	trusted := without(union(v.wanted.Trust.CAs, v.wanted.Trust.ClientCAs), v.outdatedInRef())
	for _, c := range v.certificatesInUse() {
		trusted = union(trusted, []certs.Fingerprint{c.Issuer})
	}
	return trusted
}

// trustedByPeers is the same for the peer port, and empty where that comes to the same set.
func (v *view) trustedByPeers() []certs.Fingerprint {
	trusted := v.wanted.Trust.CAs
	if v.wanted.Trust.PeerSigner != "" {
		trusted = []certs.Fingerprint{v.wanted.Trust.PeerSigner}
	}
	trusted = without(trusted, v.outdatedInRef())
	for _, c := range v.certificatesInUse() {
		trusted = union(trusted, []certs.Fingerprint{cmp.Or(c.PeerIssuer, c.Issuer)})
	}
	if slices.Equal(union(trusted, nil), v.trusted()) {
		return nil
	}
	return trusted
}

func (v *view) certificatesInUse() []*certs.Leaves {
	var inUse []*certs.Leaves
	for _, p := range v.places {
		if p.marked && p.Data != cluster.NoData && p.Certificates != nil && p.Certificates.Issuer != "" && !v.founding() {
			inUse = append(inUse, p.Certificates)
		}
	}
	return inUse
}

func (v *view) peerSigner() certs.Fingerprint {
	return cmp.Or(v.wanted.Trust.PeerSigner, v.wanted.Trust.Signer)
}

func (v *view) distrustsSigner(p *place) bool {
	return p.marked && p.Running && p.Process != nil && (!slices.Contains(p.Process.Trust, v.wanted.Trust.Signer) || !slices.Contains(p.Process.PeerCAs(), v.peerSigner()))
}

func (v *view) signerTrusted() bool { return v.first(v.distrustsSigner) == nil }

// certify issues certificates where they are missing, due or outdated.
func certify(v *view) Decision {
	why, canWait := "", true
	due := v.where(func(p *place) bool {
		fault := v.certificateFault(p)
		if fault != "" && why == "" && p.Certificates != nil {
			why = "because " + fault
		}
		canWait = canWait && (fault == "" || fault == otherLifetime)
		return fault != ""
	})
	if len(due) == 0 {
		return Decision{}
	}
	if !v.ownsSettings() && (!v.signerTrusted() || slices.Contains(v.outdatedInRef(), v.wanted.Trust.Signer)) {
		return refuse(cluster.Unsupported, "the members of cluster %q do not trust the CA in the ref given as cluster. Apply the cluster first, then use its current ref.", v.wanted.Name)
	}
	return take(Step{Kind: Certify, Why: why, Incidental: canWait, Targets: targets(due, func(p *place, t *Target) {
		t.ServerNames, t.Launch.Trust = v.certificateNames(p), union(v.trusted(), v.trustedByPeers())
		t.Serials = reservedFor(v.Roster.Ledger, p)
	})})
}

// certificateNames keeps a former address for as long as the member listens there, or its peers look for it there.
func (v *view) certificateNames(p *place) []string {
	names := v.settings().ServerNames(p.Host)
	if p.Running && p.Process != nil {
		names = append(names, p.Process.Address)
	}
	if p.holds {
		if listed, err := url.Parse(p.member.PeerURL); err == nil {
			names = append(names, listed.Hostname())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *place) outOfSight() bool { return p.member != nil && p.kept() && !p.Reachable() }

// refuseHalfRotation keeps an apply from succeeding while certificates wait for a member that is out of sight.
func refuseHalfRotation(v *view) Decision {
	waiting := v.first(func(p *place) bool {
		return p.wanted && p.holds && p.Certificates != nil && p.Certificates.Issuer != v.wanted.Trust.Signer
	})
	if hidden := v.first((*place).outOfSight); v.ownsSettings() && waiting != nil && hidden != nil {
		return refuse(cluster.Unreachable, "cannot give %q certificates from the new CA: %q may not trust it yet, and its host cannot be reached (%s). Bring it back or replace it first.",
			waiting.name, hidden.name, hidden.Unreachable)
	}
	return Decision{}
}

func (v *view) certificateFault(p *place) string {
	if !v.tends(p) || !p.marked || p.Marker.Retired || !p.wanted && (p.Data != cluster.WholeData && !p.Running || v.HasQuorum() && p.member == nil) {
		return ""
	}
	c := p.Certificates
	switch {
	case c == nil:
		return "they are missing"
	case !c.NotAfter.After(v.At):
		return "theirs have expired"
	case !slices.Contains(c.PeerNames, p.Host.Address):
		return "the address has changed"
	case v.ledgerFault(p) != "":
		return v.ledgerFault(p)
	case !v.ownsSettings() && p.Data != cluster.NoData && (c.Issuer != v.wanted.Trust.Signer || slices.Equal(c.ServerNames, v.certificateNames(p))):
		return "" // renewal and rotation are the cluster's, but an etcd_member finishes its own move
	case c.Issuer == "":
		return "theirs come from an unknown CA"
	case !v.signerTrusted():
		return ""
	case c.Issuer != v.wanted.Trust.Signer && v.first((*place).outOfSight) != nil:
		return "" // a member that is out of sight may not trust the new CA yet
	case c.Issuer != v.wanted.Trust.Signer || cmp.Or(c.PeerIssuer, c.Issuer) != v.peerSigner():
		return "the CA has changed"
	case c.BorrowedName != v.Roster.Adoption.BorrowedName():
		return "no old member demands its own name of them any more"
	case !slices.Equal(c.ServerNames, v.certificateNames(p)):
		return "their names have changed"
	case len(without(c.Chain, v.wanted.Trust.Chain)) > 0:
		return "theirs carry a signature that the etcd_pki has dropped"
	}
	return lifetimeFault(c, v.settings().MemberValidity(), v.At)
}

const (
	// otherLifetime is no reason for an apply, so that a new default does not show in the plans of an upgraded provider.
	otherLifetime = "their lifetime has changed"
	// lastRenewalWindow is for certificates that should last as long as their CA, but do not: it is a third of a year.
	lastRenewalWindow = 365 * 24 * time.Hour / 3
	// clockAllowance is how far the clock of the machine that issued a certificate may be ahead.
	clockAllowance = time.Hour
)

// lifetimeFault takes a validity of zero for as long as the CA.
func lifetimeFault(c *certs.Leaves, validity time.Duration, now time.Time) string {
	switch left := c.NotAfter.Sub(now); {
	case !c.Capped && left < cmp.Or(validity/3, lastRenewalWindow):
		return "theirs are due for renewal"
	case validity == 0 && !c.Capped, validity != 0 && left > validity+clockAllowance:
		return otherLifetime
	}
	return ""
}

// trustSigner restarts the members that do not yet trust the CA that signs. Where a restart is not safe
// it lets membership go first, and a newcomer gets in by the cross-certificate.
func trustSigner(v *view) Decision {
	if !v.ownsSettings() || v.first((*place).newcomer) == nil {
		return Decision{} // rollSettings gets there with one restart fewer
	}
	p := v.leaderLast(v.where(func(p *place) bool { return p.holds && v.distrustsSigner(p) }))
	if p == nil {
		return Decision{}
	}
	process := v.revivalLaunch(p)
	step := v.restart(p, process, "to trust the new CA")
	// An unrelated CA has no cross-certificate, so no newcomer gets in first: the restart comes now, with a pause or as a refusal.
	crossSigned := slices.ContainsFunc(p.Process.PeerCAs(), func(ca certs.Fingerprint) bool {
		return ca == v.peerSigner() || v.wanted.Trust.PeerSigner == "" && slices.Contains(v.wanted.Trust.CAs, ca)
	})
	if crossSigned && (v.gate(step) != nil || pauses(step, v.Observed)) || !slices.Contains(p.Staged, process.Version) {
		return Decision{}
	}
	return v.afterLeaderMoves(p, step)
}

func union(a, b []certs.Fingerprint) []certs.Fingerprint {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}
