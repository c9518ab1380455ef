package record

import (
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The agent's service and its two scheduled jobs have a folder each, so that one can come and go without the others.
const (
	ServiceFolder = "service"
	BackupFolder  = "agent"
	DefragFolder  = "defrag"
)

// The files through which the provider and the agent speak to each other.
var (
	AgentInstallation = agentFile[Installation](ServiceFolder + "/installed.json")
	HealingTrouble    = agentFile[cluster.HealingTrouble](ServiceFolder + "/trouble.json")
	LastReboot        = agentFile[RebootStatus](ServiceFolder + "/reboot.json")
	HealingChecked    = agentFile[cluster.HealingSetup](ServiceFolder + "/healing.json")

	BackupSetup   = agentFile[Setup](BackupFolder + "/setup.json")
	BackupStatus  = agentFile[Status](BackupFolder + "/status.json")
	SafetyOutcome = agentFile[Outcome](BackupFolder + "/safety.json")
	// These two exist only with a continuous backup, and with rehearsals.
	LogStatusFile       = agentFile[LogStatus](BackupFolder + "/log.json")
	RehearsalStatusFile = agentFile[RehearsalStatus](BackupFolder + "/rehearsal.json")
	// CheckSetup is what a check is to try. It exists only meanwhile, as does CheckOutcome.
	CheckSetup   = agentFile[Setup](BackupFolder + "/check.json")
	CheckOutcome = agentFile[Outcome](BackupFolder + "/checked.json")
	// HealingToCheck takes the place of CheckSetup when it is the role that is checked.
	HealingToCheck = agentFile[cluster.HealingSetup](CheckSetup.Name)

	DefragSchedule = agentFile[DefragSetup](DefragFolder + "/setup.json")
	DefragStatus   = agentFile[cluster.DefragStatus](DefragFolder + "/status.json")
)

// The files of host updates lie outside the member's folder, which may move to another machine.
var (
	// UpdateHistory lies in MachineFolder.
	UpdateHistory = agentFile[cluster.UpdateHistory]("host-updates.json")
	// UpdateRequest and UpdateOutcome lie in a folder in memory.
	UpdateRequest = agentFile[cluster.HostUpdate]("request.json")
	UpdateOutcome = agentFile[cluster.UpdateOutcome]("outcome.json")
)

// MachineFolder holds what belongs to a machine, and not to any one member.
const MachineFolder = "/etc/etcd-member"

// RebootStatus is when the agent last rebooted its machine unasked.
type RebootStatus struct {
	At time.Time `json:"at"`
}

func agentFile[T Content](name string) File[T] {
	return File[T]{Name: name, version: 1, nested: true, indented: true, ending: "\n"}
}

// Installation is the agent's program and unit, as the provider installed them. Drift is measured against it.
type Installation struct {
	Program string `json:"program"`
	// ProgramSHA256 tells this release's agent from another's.
	ProgramSHA256 string `json:"program_sha256"`
	ProgramSize   int64  `json:"program_size"`
	UnitSHA256    string `json:"unit_sha256"`
	// MetricsAt is the address and port at which it serves its gauges, if it does.
	MetricsAt string `json:"metrics_at,omitempty"`
}

// Setup is what the provider installed for backups.
type Setup struct {
	Schedule    cluster.Backup `json:"schedule"`
	Since       time.Time      `json:"since"`
	MetricsFile string         `json:"metrics_file"`
}

// DefragSetup is what the provider installed for defragmentation.
type DefragSetup struct {
	Schedule cluster.Defrag `json:"schedule"`
}

// Status is what the agent knows of the cluster's scheduled backups.
type Status struct {
	// LastSuccess is when the latest backup was taken, by any host.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// Failure is cleared by the next success. FailedAt stays.
	Failure  string    `json:"failure,omitempty"`
	FailedAt time.Time `json:"failed_at,omitzero"`
	// Rechecked marks a failure of something that every run does, such as finding the destination.
	// The first run that gets through clears it, since the next backup may be a day away.
	Rechecked bool `json:"rechecked,omitempty"`
	// LastOwn is the latest backup that this host took itself.
	LastOwn Effort `json:"last_own,omitzero"`
}

// LogStatus is what the agent knows of the continuous backup.
type LogStatus struct {
	Shipping bool `json:"shipping"`
	// ShippedUntil is the last moment up to which this host has seen every write stored.
	ShippedUntil time.Time `json:"shipped_until,omitzero"`
	Windows      Windows   `json:"windows,omitzero"`
	// Failure is set while trouble lasts.
	Failure string `json:"failure,omitempty"`
}

// Windows sums up which moments can be restored.
type Windows struct {
	Oldest        time.Time `json:"oldest,omitzero"`
	UnbrokenSince time.Time `json:"unbroken_since,omitzero"`
	Gaps          int       `json:"gaps,omitempty"`
	LastGapEnd    time.Time `json:"last_gap_end,omitzero"`
}

// RehearsalStatus is like Status, for the rehearsals of a restore.
type RehearsalStatus struct {
	LastSuccess time.Time `json:"last_success,omitzero"`
	Failure     string    `json:"failure,omitempty"`
	FailedAt    time.Time `json:"failed_at,omitzero"`
	LastOwn     Rehearsal `json:"last_own,omitzero"`
}

// Rehearsal is what one rehearsal has shown.
type Rehearsal struct {
	Revision     int64         `json:"revision"`
	HashCompared bool          `json:"hash_compared"`
	Duration     time.Duration `json:"duration_ns"`
}

// Effort is what a backup took.
type Effort struct {
	Bytes    int64         `json:"bytes"`
	Duration time.Duration `json:"duration_ns"`
}

// Outcome is the result of a safety snapshot or a check.
type Outcome struct {
	URL     string `json:"url,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Tick is the pause between the agent's runs on a host. Several fit in a period, so a failure is retried within it.
func Tick(every time.Duration) time.Duration { return min(every/5, 5*time.Minute) }
