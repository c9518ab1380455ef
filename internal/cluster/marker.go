package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// ErrNewerFormat is returned for something stored by a later release.
var ErrNewerFormat = errors.New("it was written by a newer release of the provider: upgrade the provider")

// Phase is where a cluster is in its life.
type Phase string

// The phases, in order.
const (
	Founding  Phase = "founding"
	Running   Phase = "running"
	Destroyed Phase = "destroyed"
)

// Marker is what a host records beside a member's data.
type Marker struct {
	// HostID is the etcd_host that pins this machine.
	HostID string `json:"host_id"`
	// ClusterID and MemberID say whose data the folder holds, or is about to.
	ClusterID ID `json:"cluster_id,omitempty"`
	MemberID  ID `json:"member_id,omitempty"`
	// Retired hosts are free for another cluster. They keep the roster, which leads to the members that stayed.
	Retired bool   `json:"retired,omitempty"`
	Roster  Roster `json:"roster"`
}

// Roster is a cluster's own record of its hosts. The copy with the highest epoch is the truth.
type Roster struct {
	UID       string   `json:"uid"`
	Name      string   `json:"name"`
	Token     string   `json:"token"`
	PKI       string   `json:"pki"`
	Epoch     uint64   `json:"epoch"`
	Phase     Phase    `json:"phase"`
	ClusterID ID       `json:"cluster_id,omitempty"`
	Settings  Settings `json:"settings"`
	Entries   []Entry  `json:"entries"`
	// Departed holds the IDs of the latest hosts to leave, so that a dead one can still be released.
	Departed  []string   `json:"departed,omitempty"`
	Restoring *Restoring `json:"restoring,omitempty"`
	// Adoption is set for as long as the cluster is not all ours.
	Adoption *Adoption `json:"adoption,omitempty"`
	// Restored holds the ID of every restore that is done.
	Restored   []string    `json:"restored,omitempty"`
	Stragglers []Straggler `json:"stragglers,omitempty"`
	// RevisionFloor is the revision at which the last restore started, which the next must exceed.
	RevisionFloor int64 `json:"revision_floor,omitempty"`
	// FormerIDs are the cluster IDs from before each restore, by which its earlier data is told from a restore by hand.
	FormerIDs []ID `json:"former_ids,omitempty"`
	// LastRestore is the last one that replaced the data.
	LastRestore RestoreRecord `json:"last_restore,omitzero"`
	// RegrownByHand is set from a restore on a host until the next apply. Meanwhile agents record who rejoins.
	RegrownByHand bool `json:"regrown_by_hand,omitempty"`
	// BalancerTargets are the only targets that the provider ever takes out of a target group,
	// besides those of its present hosts.
	BalancerTargets []cloud.BalancerTarget `json:"listings,omitempty"`
	// Ledger has the members' certificates, and those that are revoked.
	Ledger certs.Ledger `json:"ledger,omitzero"`
}

// Entry is a host that holds a member, or may.
type Entry struct {
	MemberSpec
	Owner    Owner `json:"owner,omitempty"`
	MemberID ID    `json:"member_id,omitempty"`
	Voter    bool  `json:"voter,omitempty"`
	// Since is the epoch at which the host was first listed.
	Since uint64 `json:"since"`
	// Leaving is set once the owner no longer wants the host.
	Leaving bool `json:"leaving,omitempty"`
	// Mount is the mount point that had the member's data when the entry was written.
	Mount string `json:"mount,omitempty"`
}

// PinnedBy reports whether the host answers for the folder. A volume that has just moved still names its former host.
func (m Marker) PinnedBy(h Host) bool {
	cameFromElsewhere := slices.ContainsFunc(m.Roster.Entries, func(e Entry) bool {
		return e.Host.ID == m.HostID && e.Host.Location() != h.Location()
	})
	return m.HostID == h.ID || h.Volume.Exists() && cameFromElsewhere
}

// Exists reports whether a roster was found at all.
func (r Roster) Exists() bool { return r.Phase != "" }

// InService reports a cluster that Terraform's state holds, and whose hosts are therefore pinned.
func (r Roster) InService() bool {
	return r.Phase == Running && (r.Restoring == nil || !r.Restoring.Creating)
}

// HighestRevision is the highest that the cluster is known to have had, up to the start of its last restore.
func (r Roster) HighestRevision() int64 { return max(r.RevisionFloor, r.LastRestore.Floor) }

// Hosts lists the entries' hosts.
func (r Roster) Hosts() []Host {
	hosts := make([]Host, len(r.Entries))
	for i, entry := range r.Entries {
		hosts[i] = entry.Host
	}
	return hosts
}

// Voters lists the IDs of the members that vote.
func (r Roster) Voters() []ID {
	var ids []ID
	for _, entry := range r.Entries {
		if entry.Voter {
			ids = append(ids, entry.MemberID)
		}
	}
	return ids
}

// TargetGroups lists the target groups that have members of the cluster, or should.
func (r Roster) TargetGroups() []string {
	stillListed := lists.Map(r.BalancerTargets, func(target cloud.BalancerTarget) string { return target.TargetGroup })
	return lists.Union(r.Settings.TargetGroups, stillListed)
}

// Lists reports whether the roster has an entry for the host.
func (r Roster) Lists(hostID string) bool {
	return slices.ContainsFunc(r.Entries, func(e Entry) bool { return e.Host.ID == hostID })
}

// Needs reports whether the roster lists the host for a cluster that is in service.
func (r Roster) Needs(hostID string) bool { return r.InService() && r.Lists(hostID) }

// Mentions reports whether the host is listed, or lately was.
func (r Roster) Mentions(hostID string) bool {
	return r.Lists(hostID) || slices.Contains(r.Departed, hostID)
}

// Equal compares what would be stored.
func (r Roster) Equal(other Roster) bool { return Marker{Roster: r}.Equal(Marker{Roster: other}) }

// Equal compares what would be stored.
func (m Marker) Equal(other Marker) bool {
	if m.HostID != other.HostID || m.MemberID != other.MemberID || m.Roster.Epoch != other.Roster.Epoch {
		return false
	}
	return reflect.DeepEqual(m, other) || bytes.Equal(m.asJSON(), other.asJSON())
}

// asJSON makes an empty list equal to an absent one, as storing does.
func (m Marker) asJSON() []byte {
	encoded, err := json.Marshal(m)
	if err != nil {
		panic(err) // every field has an encoding
	}
	return encoded
}
