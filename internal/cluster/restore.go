package cluster

import (
	"fmt"
	"slices"
	"time"
)

// FromSurvivor asks for a restore from the most advanced member that is left.
const FromSurvivor = "survivor"

// FromHosts accepts the data that is on the hosts now, after somebody restored it by hand or rolled every disk back.
const FromHosts = "hosts"

// DefaultBump is more writes than a busy cluster takes in a week.
const DefaultBump = 1_000_000_000

// Restore is the user's request to replace a cluster's data, once.
type Restore struct {
	ID string
	// From is a snapshot, a place that holds snapshots, or FromSurvivor.
	From string
	To   RestorePoint
	// Snapshot is the one that the plan named, and the only one that the apply may restore.
	// It is zero while the plan cannot name it yet.
	Snapshot Snapshot
	// Bump is added to the revision, and all history before the result counts as compacted. Zero does neither.
	Bump int64
	// Member is the survivor that the user chose, if any.
	Member string
	// AllowMissingChecksum is the user's word that From may be a bare database.
	AllowMissingChecksum bool
}

// FromSnapshot reports whether the data comes from a snapshot, and not from the cluster's own hosts.
func (r Restore) FromSnapshot() bool { return r.From != FromSurvivor && r.From != FromHosts }

// RestorePoint asks for the newest data at or before a time or a revision. The zero value asks for the newest of all.
type RestorePoint struct {
	Time     time.Time `json:"time,omitzero"`
	Revision int64     `json:"revision,omitempty"`
}

func (p RestorePoint) String() string {
	switch {
	case p.Revision != 0:
		return fmt.Sprintf("revision %d", p.Revision)
	case !p.Time.IsZero():
		return p.Time.UTC().Format(time.RFC3339Nano)
	}
	return "its last entry"
}

// Snapshot identifies a stored snapshot, and says what it holds.
type Snapshot struct {
	URL string `json:"url"`
	// SHA256 is that of the plain file, before any encryption.
	SHA256   string `json:"sha256"`
	Revision int64  `json:"revision"`
	// Time and ClusterName are zero if the snapshot does not record them.
	Time        time.Time `json:"time,omitzero"`
	ClusterName string    `json:"cluster_name,omitempty"`
	// Log is the URL of the continuous backup, if the restore goes on through that from the snapshot.
	Log string `json:"log,omitempty"`
}

func (s Snapshot) String() string {
	if s.Time.IsZero() {
		return fmt.Sprintf("%s (revision %d)", s.URL, s.Revision)
	}
	return fmt.Sprintf(
		"%s (revision %d of cluster %q, taken %s)", s.URL, s.Revision, s.ClusterName, s.Time.UTC().Format(time.RFC3339))
}

// SafetySnapshot is the way back from a restore: a snapshot of the data that it replaced.
type SafetySnapshot struct {
	// URL is in a bucket, or else a path on the machine with the address Host.
	URL  string `json:"url"`
	Host string `json:"host,omitempty"`
}

func (s SafetySnapshot) String() string {
	if s.Host == "" {
		return s.URL
	}
	return s.URL + " on " + s.Host
}

// Seed is a restored data folder: the first member of the cluster that a restore makes.
type Seed struct {
	ClusterID ID `json:"cluster_id"`
	MemberID  ID `json:"member_id"`
	// Source says what it was made from.
	Source string `json:"source"`
	// Version is the etcd that made the data, and so the one to start on it. Earlier releases did not record it.
	Version Version `json:"version,omitzero"`
	// Revision is where the new cluster starts.
	Revision int64 `json:"revision"`
	// ReplayedTo is the revision at which the replay of a log ended, or zero.
	ReplayedTo int64 `json:"replayed_to,omitempty"`
	// Floor is the highest revision that the cluster is known to have had before.
	Floor int64 `json:"floor,omitempty"`
	// EarlierRestores are the IDs that the manifests beside the snapshot know the cluster to have used.
	EarlierRestores []string `json:"earlier_restores,omitempty"`
}

// Restoring is a restore under way, as the roster records it.
type Restoring struct {
	ID       string         `json:"id"`
	From     string         `json:"from"`
	To       RestorePoint   `json:"to,omitzero"`
	Snapshot Snapshot       `json:"snapshot,omitzero"`
	Seed     Seed           `json:"seed"`
	Safety   SafetySnapshot `json:"safety,omitzero"`
	// Switched is set once the roster describes the new cluster, which then only has to grow.
	Switched bool `json:"switched,omitempty"`
	// Creating is set while Terraform has no state for the cluster, so that its hosts may still be deleted.
	Creating bool `json:"creating,omitempty"`
}

// Began reports whether this is what an earlier apply made of the same request.
func (r Restoring) Began(request Restore) bool {
	samePoint := r.To.Revision == request.To.Revision && r.To.Time.Equal(request.To.Time)
	return r.ID == request.ID && r.From == request.From && samePoint
}

// Record is what the roster keeps of the restore once it has switched over.
func (r Restoring) Record() RestoreRecord {
	return RestoreRecord{
		ID: r.ID, Snapshot: r.Snapshot, Safety: r.Safety, StartRevision: r.Seed.Revision, Floor: r.Seed.Floor,
		ReplayedTo: r.Seed.ReplayedTo,
	}
}

// RestoreRecord is a restore that has replaced the cluster's data.
type RestoreRecord struct {
	ID string `json:"id"`
	// Snapshot is zero if the data came from the cluster's own hosts.
	Snapshot Snapshot       `json:"snapshot,omitzero"`
	Safety   SafetySnapshot `json:"safety,omitzero"`
	// StartRevision is above Floor, the highest revision known before, unless the user asked for no bump.
	StartRevision int64 `json:"start_revision"`
	Floor         int64 `json:"floor,omitempty"`
	ReplayedTo    int64 `json:"replayed_to,omitempty"`
}

// JoinRestoreIDs gives each ID once, in the order of its first mention.
func JoinRestoreIDs(lists ...[]string) []string {
	var ids []string
	for _, id := range slices.Concat(lists...) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// InstalledRestore is the restore whose data has taken the place of a member's, and that has yet to finish, or nil.
func (o Observed) InstalledRestore() *Restoring {
	begun := o.Roster.Restoring
	if begun != nil && slices.ContainsFunc(o.Hosts, func(status HostStatus) bool {
		return status.RestoredFor == begun.Seed.ClusterID
	}) {
		return begun
	}
	return nil
}

// Straggler is a host that was out of reach during a restore, and may come back with a member of the old cluster.
type Straggler struct {
	Name  string    `json:"name"`
	Host  Host      `json:"host"`
	Until time.Time `json:"until"`
}

// Hash is a member's hash of its keys.
type Hash struct {
	Revision, Compacted int64
	Sum                 uint32
}

// ComparableWith reports two hashes that cover the same history, so that a difference in their sums means something.
func (h Hash) ComparableWith(other Hash) bool {
	return h.Revision == other.Revision && h.Compacted == other.Compacted
}

// JudgeRehearsal says what the hashes prove about a snapshot of this revision, or fails.
func JudgeRehearsal(revision int64, restored, live Hash) (string, error) {
	switch {
	case restored.Revision < revision:
		return "", fmt.Errorf("it restores to revision %d, not %d", restored.Revision, revision)
	case !restored.ComparableWith(live):
		return "the snapshot restores and serves; its hash cannot be compared, " +
			"because the cluster was compacted or a lease expired meanwhile", nil
	case restored.Sum != live.Sum:
		return "", fmt.Errorf("its keys at revision %d differ from the cluster's", revision)
	}
	return fmt.Sprintf("the snapshot restores, and its keys at revision %d hash as the cluster's do", revision), nil
}
