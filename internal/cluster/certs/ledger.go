package certs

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

// Holding is the certificates that one host was given together.
type Holding struct {
	Holder Holder `json:"holder"`
	Issued
	// Reserved serials are for the holder's next certificates.
	// They count as issued, since an apply can be killed just after it wrote them.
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

// Pressing lists the revocations that are worth an apply, and a restart.
// Overwritten certificates are not known to exist anywhere.
func (l Ledger) Pressing() []Serial { return l.RevokedFor(HolderLeft, OnRequest) }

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
	return l.Revokes(serial) || slices.ContainsFunc(l.Held, func(h Holding) bool {
		return slices.Contains(h.Serials, serial)
	})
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
		if r.Cause == revocation.Cause && r.Expires.Equal(revocation.Expires) &&
			slices.Equal(r.Issuers, revocation.Issuers) {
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

// Signed is certificates that a run has had signed for a host, and holds in memory until their serials are on record.
type Signed struct {
	Holder      Holder
	ServerNames []string
	Serials     []Serial
}
