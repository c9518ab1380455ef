package cluster

import (
	"slices"
	"time"
)

// Serial is a certificate's serial number, in the hexadecimal form that openssl prints.
type Serial string

// IssuerName stands for a CA's subject. Unlike a Fingerprint, it stays the same when the CA's certificate is renewed.
type IssuerName string

// Issued identifies some certificates, and says for how long anything could accept them.
type Issued struct {
	Serials []Serial `json:"serials,omitempty"`
	// Issuers are the CAs that vouch for them, directly or through their chain. Empty means unknown.
	Issuers []IssuerName `json:"issuers,omitempty"`
	// Expires is when the last of them ends. Zero means unknown.
	Expires time.Time `json:"expires,omitzero"`
}

// Overlaps reports whether any of the serials is among these certificates.
func (i Issued) Overlaps(serials []Serial) bool {
	return slices.ContainsFunc(serials, func(serial Serial) bool { return slices.Contains(i.Serials, serial) })
}

// ExpiredBy allows a day for a host whose clock is behind.
func (i Issued) ExpiredBy(now time.Time) bool {
	return !i.Expires.IsZero() && now.Sub(i.Expires) > 24*time.Hour
}

// Holder names the place where a member's keys are kept.
type Holder string

// Holder is the folder on its machine. In a group it is the volume, which carries the keys to the next instance with no apply.
func (h Host) Holder() Holder {
	if h.InGroup() && h.Volume.EBS != "" {
		return Holder(h.Volume.EBS)
	}
	return Holder(h.MachineID + "@" + h.Address + ":" + h.DataDir)
}

// Holding is the certificates that one host was given together.
type Holding struct {
	Holder Holder `json:"holder"`
	Issued
	// Reserved serials are for the holder's next certificates. They count as issued, since an apply can be killed just after it wrote them.
	Reserved bool `json:"reserved,omitempty"`
}

// RevocationCause says why certificates were revoked.
type RevocationCause string

// The causes.
const (
	// HolderLeft certificates are on a host or disk that the cluster no longer has.
	HolderLeft RevocationCause = "left"
	// Overwritten certificates gave way to new ones in the same files.
	Overwritten RevocationCause = "overwritten"
	// OnRequest certificates are named by the etcd_pki.
	OnRequest RevocationCause = "requested"
)

// Revocation is certificates that members refuse.
type Revocation struct {
	Cause RevocationCause `json:"cause"`
	Issued
}

// Ledger is a cluster's record of its members' certificates, by which those of a dead host can be revoked.
// Its methods return a changed copy.
type Ledger struct {
	Held    []Holding    `json:"held,omitempty"`
	Revoked []Revocation `json:"revoked,omitempty"`
}

// RevokedSerials is the content of a member's revocation list, sorted.
func (l Ledger) RevokedSerials() []Serial {
	return l.RevokedFor(HolderLeft, Overwritten, OnRequest)
}

// RevokedFor lists the serials that were revoked for one of the causes, sorted.
func (l Ledger) RevokedFor(causes ...RevocationCause) []Serial {
	var serials []Serial
	for _, revocation := range l.Revoked {
		if slices.Contains(causes, revocation.Cause) {
			serials = append(serials, revocation.Serials...)
		}
	}
	slices.Sort(serials)
	return slices.Compact(serials)
}

// Revokes reports whether any of the serials is revoked.
func (l Ledger) Revokes(serials ...Serial) bool {
	return slices.ContainsFunc(l.Revoked, func(r Revocation) bool { return r.Overlaps(serials) })
}

func (l Ledger) knows(serial Serial) bool {
	return l.Revokes(serial) || slices.ContainsFunc(l.Held, func(h Holding) bool { return slices.Contains(h.Serials, serial) })
}

// Holding adds those of the certificates that are not on record yet.
func (l Ledger) Holding(holding Holding) Ledger {
	if holding.Serials = slices.DeleteFunc(slices.Clone(holding.Serials), l.knows); len(holding.Serials) > 0 {
		l.Held = append(slices.Clip(l.Held), holding)
	}
	return l
}

// Revoking adds a revocation. Those that differ only in their serials share one record, which keeps the marker small.
func (l Ledger) Revoking(revocation Revocation) Ledger {
	already := l.RevokedFor(revocation.Cause)
	revocation.Serials = slices.DeleteFunc(slices.Clone(revocation.Serials), func(serial Serial) bool {
		_, found := slices.BinarySearch(already, serial)
		return found
	})
	if len(revocation.Serials) == 0 {
		return l
	}
	l.Revoked = slices.Clone(l.Revoked)
	for i, r := range l.Revoked {
		if r.Cause == revocation.Cause && r.Expires.Equal(revocation.Expires) && slices.Equal(r.Issuers, revocation.Issuers) {
			l.Revoked[i].Serials = slices.Concat(r.Serials, revocation.Serials)
			return l
		}
	}
	l.Revoked = append(l.Revoked, revocation)
	return l
}

// Joining adds what only the other ledger knows.
func (l Ledger) Joining(other Ledger) Ledger {
	for _, revocation := range other.Revoked {
		l = l.Revoking(revocation)
	}
	for _, holding := range other.Held {
		l = l.Holding(holding)
	}
	return l
}

// ledgerAfter is what Terraform's state remembers of certificates. It outlasts the loss or the rollback of every host,
// and has those that a refresh saw and no apply has recorded.
func (seen LastSeen) ledgerAfter(o Observed) Ledger {
	remembered := seen.Ledger
	if o.Roster.Phase == Running && o.Roster.Epoch >= seen.Epoch {
		remembered.Revoked = nil // the roster has them all, but for those that it was right to drop
	}
	remembered.Held = slices.DeleteFunc(slices.Clone(remembered.Held), func(h Holding) bool { return h.ExpiredBy(o.At) })
	ledger := o.Roster.Ledger.Joining(remembered)
	for _, site := range o.Sites {
		ours := site.Marker != nil && !site.Marker.Retired && site.Marker.Roster.UID == o.Roster.UID
		if ours && site.Certificates != nil {
			ledger = ledger.Holding(Holding{Holder: site.Host.Holder(), Issued: site.Certificates.Issued})
		}
	}
	return ledger
}

// The flags that name a revocation list. The provider sets each unless the user does.
const (
	ClientRevocationFlag = "client-crl-file"
	PeerRevocationFlag   = "peer-crl-file"
)

// HasOwnRevocationList reports that a port reads the user's list, and so not the provider's.
func (s Settings) HasOwnRevocationList() bool {
	_, client := s.Flags[ClientRevocationFlag]
	_, peer := s.Flags[PeerRevocationFlag]
	return client || peer
}

// MemberValidity is how long members' certificates last. Zero means as long as their CA,
// which is safe only where the provider can revoke them.
func (s Settings) MemberValidity() time.Duration {
	if s.CertificateValidity == 0 && s.HasOwnRevocationList() {
		return 365 * 24 * time.Hour
	}
	return s.CertificateValidity
}

// Retyped converts between lists of two string types, such as the pki package's serials and this one's.
func Retyped[To, From ~string](from []From) (to []To) {
	for _, item := range from {
		to = append(to, To(item))
	}
	return to
}
