package cluster

import (
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// Holder is the folder on its machine.
// In a group it is the volume, which carries the keys to the next instance with no apply.
func (h Host) Holder() certs.Holder {
	if h.InGroup() && h.Volume.CloudID != "" {
		return certs.Holder(h.Volume.CloudID)
	}
	return certs.Holder(h.MachineID + "@" + h.Address + ":" + h.DataDir)
}

// ledgerAfter is what Terraform's state remembers of certificates. It outlasts the loss or the rollback of every host,
// and has those that a refresh saw and no apply has recorded.
func (seen LastSeen) ledgerAfter(o Observed) certs.Ledger {
	remembered := seen.Ledger
	if o.Roster.Phase == Running && o.Roster.Epoch >= seen.Epoch {
		remembered.Revoked = nil // the roster has them all, but for those that it was right to drop
	}
	remembered.Held = slices.DeleteFunc(slices.Clone(remembered.Held), func(h certs.Holding) bool {
		return h.ExpiredBy(o.At)
	})
	ledger := o.Roster.Ledger.Joining(remembered)
	for _, status := range o.Hosts {
		ours := status.Marker != nil && !status.Marker.Retired && status.Marker.Roster.UID == o.Roster.UID
		if ours && status.Certificates != nil {
			ledger = ledger.Holding(certs.Holding{Holder: status.Host.Holder(), Issued: status.Certificates.Issued})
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

// NewestAppliedTrust is the record with the highest revision of the roster's etcd_pki on the cluster's hosts, or nil.
func (o Observed) NewestAppliedTrust() (newest *certs.AppliedTrust) {
	for _, status := range o.Hosts {
		ours := status.Marker != nil && !status.Marker.Retired && status.Marker.Roster.UID == o.Roster.UID
		applied := status.AppliedTrust
		ofPresentPKI := applied != nil && applied.PKI == o.Roster.PKI
		if !ours || !ofPresentPKI {
			continue
		}
		if newest == nil || applied.Revision > newest.Revision {
			newest = applied
		}
	}
	return newest
}
