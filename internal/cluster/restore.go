package cluster

import (
	"time"
)

// FromSurvivor asks for a restore from the most advanced member that is left.
const FromSurvivor = "survivor"

// FromHosts accepts the data that is on the hosts now, after somebody restored it by hand or rolled every disk back.
const FromHosts = "hosts"

// Restore is the user's request to replace a cluster's data, once.
type Restore struct {
	ID string
	// From is a snapshot, a place that holds snapshots, or FromSurvivor.
	From string
	// Bump is added to the revision, and all history before the result counts as compacted. Zero does neither.
	Bump int64
	// Member is the survivor that the user chose, if any.
	Member string
}

// Seed is a restored data folder: the first member of the cluster that a restore makes.
type Seed struct {
	ClusterID ID `json:"cluster_id"`
	MemberID  ID `json:"member_id"`
	// Source says what it was made from.
	Source string `json:"source"`
	// Revision is where the new cluster starts.
	Revision int64 `json:"revision"`
}

// Restoring is a restore under way, as the roster records it.
type Restoring struct {
	ID   string `json:"id"`
	From string `json:"from"`
	Seed Seed   `json:"seed"`
	// Switched is set once the roster describes the new cluster, which then only has to grow.
	Switched bool `json:"switched,omitempty"`
	// Creating is set while Terraform has no state for the cluster, so that its hosts may still be deleted.
	Creating bool `json:"creating,omitempty"`
}

// Straggler is a host that was out of reach during a restore, and may come back with a member of the old cluster.
type Straggler struct {
	Name  string    `json:"name"`
	Host  Host      `json:"host"`
	Until time.Time `json:"until"`
}

// Hash is a member's hash of its keys. Two are comparable only if both revisions are equal.
type Hash struct {
	Revision, Compacted int64
	Sum                 uint32
}
