package cluster

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

// Backup is a schedule of snapshots that the hosts take by themselves.
type Backup struct {
	// Destination is a prefix in a bucket, or a folder on the hosts.
	// If it is empty, each host keeps backups of its own in its data_dir.
	Destination string        `json:"destination"`
	Every       time.Duration `json:"every_ns"`
	// Keep and MaxAge limit what is kept. Zero means no limit.
	Keep       int           `json:"keep,omitempty"`
	MaxAge     time.Duration `json:"max_age_ns,omitempty"`
	Recipients []string      `json:"recipients,omitempty"`
	// Continuous also ships the log, as it is written.
	Continuous bool `json:"continuous,omitempty"`
	// VerifyEvery is how often a restore is rehearsed. Zero means never.
	VerifyEvery time.Duration `json:"verify_every_ns,omitempty"`
	cloud.Bucket
	// MetricsDir is the folder for the Prometheus text file.
	MetricsDir string `json:"metrics_dir,omitempty"`
}

// OnHosts reports a schedule without a destination, under which each host keeps backups of its own.
func (b Backup) OnHosts() bool { return b.Destination == "" }

// FolderOn is where a host has the backups that are not in a bucket.
func (b Backup) FolderOn(h Host) string {
	if b.OnHosts() || cloud.InBucket(b.Destination) {
		return path.Join(h.DataDir, "backups")
	}
	return b.Destination
}

// FromHostBackups asks for a restore from the backups in folders on the cluster's hosts.
// A slash and a file's name may follow.
const FromHostBackups = "host_backups"

// HostBackupName reports whether a restore's from means the hosts' backups, and gives the file that it names, if any.
func HostBackupName(from string) (name string, onHosts bool) {
	first, name, _ := strings.Cut(strings.TrimSpace(from), "/")
	return name, first == FromHostBackups
}

// Equal compares two schedules, either of which may be nil.
func (b *Backup) Equal(other *Backup) bool { return reflect.DeepEqual(b, other) }

// BackupState is the scheduled backups of one host.
type BackupState struct {
	// Schedule is what the agent was set up with, at Since.
	Schedule Backup    `json:"schedule"`
	Since    time.Time `json:"since"`
	// Broken is set when the schedule cannot be read.
	Broken bool `json:"broken,omitempty"`
	// Moved is set when it was set up on another machine, from which the volume has come.
	Moved bool `json:"moved,omitempty"`
	// LastSuccess is the cluster's last backup, as far as this host knows.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// Failure says why this host's last attempt, at FailedAt, failed. It is empty after a success.
	Failure  string    `json:"failure,omitempty"`
	FailedAt time.Time `json:"failed_at,omitzero"`
	// LogFailure and RehearsalFailure say why the continuous backup, or the rehearsal of a restore, fails on this host.
	LogFailure       string `json:"log_failure,omitempty"`
	RehearsalFailure string `json:"rehearsal_failure,omitempty"`
}

// HasDestination reports an agent with a destination that the user chose, to which safety snapshots go too.
// The state may be nil.
func (s *BackupState) HasDestination() bool { return s != nil && !s.Schedule.OnHosts() }

// BackupProgress is what one run has done about backups.
type BackupProgress struct {
	// Repairing is set for a run that trouble with backups must not fail. Excused lists that trouble.
	Repairing bool
	Excused   []string
	// Checked are the hosts that have tried to store a backup, and Carried those whose newest backup has been seen to.
	Checked, Carried []Location
}

// WithChecked adds to Checked.
func (p BackupProgress) WithChecked(hosts []Location) BackupProgress {
	p.Checked = slices.Concat(p.Checked, hosts)
	return p
}

// WithCarried adds to Carried.
func (p BackupProgress) WithCarried(hosts []Location) BackupProgress {
	p.Carried = slices.Concat(p.Carried, hosts)
	return p
}
