package cluster

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// LastSeen is the furthest that Terraform's state has seen a cluster get. When every disk goes back in time,
// the hosts agree with each other, and this is the only evidence that something is missing.
// An old or lost state has less of it, so it may only ever prove that data is missing, never that data is current.
type LastSeen struct {
	// UID, ClusterID, Epoch and Voters are those of the newest roster.
	UID       string `json:"uid,omitempty"`
	ClusterID ID     `json:"cluster_id,omitempty"`
	Epoch     uint64 `json:"epoch,omitempty"`
	Voters    []ID   `json:"voters,omitempty"`
	// Position is how far a quorum had got since the last restore.
	Position Position `json:"position,omitzero"`
	// Unsettled is set if a member did not serve, or was in doubt.
	// Its data is compared with the others' once it follows the leader.
	Unsettled bool `json:"unsettled,omitempty"`
	// Restored holds the ID of every restore that any roster has listed.
	Restored []string `json:"restored,omitempty"`
	// HighestRevision outlasts restores, which have to start above every revision that a client may have seen.
	HighestRevision int64 `json:"highest_revision,omitempty"`
	// Mounts outlast the markers, which go missing with the mount that they are on.
	Mounts Mounts       `json:"mounts,omitempty"`
	Ledger certs.Ledger `json:"ledger,omitzero"`
}

// Position is how far a member has got. Within one history, none of its numbers ever falls.
type Position struct {
	Term uint64 `json:"term,omitempty"`
	// Committed is the index of the last raft entry that is known to be committed.
	Committed uint64 `json:"committed,omitempty"`
	Revision  int64  `json:"revision,omitempty"`
}

// Including adds what an observation shows. Hosts that have gone back in time take nothing away.
func (seen LastSeen) Including(o Observed) LastSeen {
	if o.Roster.Exists() && o.Roster.UID != seen.UID {
		seen = LastSeen{UID: o.Roster.UID}
	}
	seen.Mounts, seen.Ledger = seen.mountsAfter(o), seen.ledgerAfter(o)
	if roster := o.Roster; roster.Phase == Running && roster.Epoch >= seen.Epoch {
		newRestores := slices.DeleteFunc(slices.Clone(roster.Restored), func(id string) bool {
			return slices.Contains(seen.Restored, id)
		})
		if len(newRestores) > 0 || roster.ClusterID != seen.ClusterID {
			seen.Position = Position{} // a restore begins a history of its own
		}
		seen.ClusterID, seen.Epoch, seen.Voters = roster.ClusterID, roster.Epoch, roster.Voters()
		seen.Restored = slices.Concat(seen.Restored, newRestores)
	}
	if o.ClusterID == seen.ClusterID {
		reached := o.slowestVoter()
		seen.Position = Position{
			Term:      max(seen.Position.Term, reached.Term),
			Committed: max(seen.Position.Committed, reached.Committed),
			Revision:  max(seen.Position.Revision, reached.Revision),
		}
	}
	seen.Unsettled = !o.HasQuorum() || slices.ContainsFunc(o.Members, func(m Member) bool { return !m.Serving }) ||
		slices.ContainsFunc(o.Hosts, func(status HostStatus) bool { return status.Log != nil })
	seen.HighestRevision = max(seen.HighestRevision, o.Roster.RevisionFloor)
	for _, status := range o.Hosts {
		seen.HighestRevision = max(seen.HighestRevision, status.Answer.Revision)
	}
	return seen
}

// slowestVoter is what every serving voter has reached,
// so that one corrupt member cannot set a mark that the others never meet.
func (o Observed) slowestVoter() (slowest Position) {
	for _, status := range o.Hosts {
		if !status.Answer.HasQuorum || status.Answer.ClusterID != o.ClusterID {
			continue
		}
		at := status.Answer.Position
		if slowest == (Position{}) {
			slowest = at
		}
		slowest = Position{min(slowest.Term, at.Term), min(slowest.Committed, at.Committed),
			min(slowest.Revision, at.Revision)}
	}
	return slowest
}

// HighestRevision is the highest that the cluster is known to have had. A restore has to start above it.
func (o Observed) HighestRevision() int64 {
	return max(o.Roster.HighestRevision(), o.LastSeen.HighestRevision)
}
