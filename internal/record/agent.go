package record

import (
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The agent's two jobs have a folder each, so that one can come and go without the other.
const (
	BackupFolder = "agent"
	DefragFolder = "defrag"
)

// The files through which the provider and the agent speak to each other.
var (
	BackupSetup   = agentFile[Setup](BackupFolder + "/setup.json")
	BackupStatus  = agentFile[Status](BackupFolder + "/status.json")
	SafetyOutcome = agentFile[Outcome](BackupFolder + "/safety.json")
	// CheckSetup is what a check is to try. It exists only meanwhile, as does CheckOutcome.
	CheckSetup   = agentFile[Setup](BackupFolder + "/check.json")
	CheckOutcome = agentFile[Outcome](BackupFolder + "/checked.json")

	DefragSchedule = agentFile[DefragSetup](DefragFolder + "/setup.json")
	DefragStatus   = agentFile[cluster.DefragStatus](DefragFolder + "/status.json")
)

func agentFile[T Content](name string) File[T] {
	return File[T]{Name: name, version: 1, nested: true, indented: true, ending: "\n"}
}

// Installation is the program and units that the provider installed for a job. Drift is measured against it.
type Installation struct {
	// ProgramSHA256 tells this release's agent from another's. 0.1.0 did not record it.
	ProgramSHA256 string `json:"program_sha256,omitempty"`
	Program       string `json:"program"`
	ProgramSize   int64  `json:"program_size"`
	UnitsSHA256   string `json:"units_sha256"`
}

// Setup is what the provider installed for backups.
type Setup struct {
	Schedule    cluster.Backup `json:"schedule"`
	Since       time.Time      `json:"since"`
	MetricsFile string         `json:"metrics_file"`
	Installation
}

// DefragSetup is what the provider installed for defragmentation.
type DefragSetup struct {
	Schedule cluster.Defrag `json:"schedule"`
	Installation
}

// Status is what the agent knows of the cluster's scheduled backups.
type Status struct {
	// LastSuccess is when the latest backup was taken, by any host.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// Failure is cleared by the next success. FailedAt stays.
	Failure  string    `json:"failure,omitempty"`
	FailedAt time.Time `json:"failed_at,omitzero"`
}

// Outcome is the result of a safety snapshot or a check.
type Outcome struct {
	URL     string `json:"url,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Tick is the pause between the agent's runs on a host. Several fit in a period, so a failure is retried within it.
func Tick(every time.Duration) time.Duration { return min(every/5, 5*time.Minute) }
