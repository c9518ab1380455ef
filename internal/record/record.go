// Package record owns the files through which the provider and the agent speak to each other.
// They lie in Folder, inside a member's folder.
package record

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The folder and its files.
const (
	Folder      = "agent"
	SetupFile   = "setup.json"
	StatusFile  = "status.json"
	OutcomeFile = "safety.json"
	// CheckFile holds the Setup that a check is to try, and CheckOutcomeFile its Outcome. Both exist only meanwhile.
	CheckFile        = "check.json"
	CheckOutcomeFile = "checked.json"
)

// Setup is what the provider installed.
type Setup struct {
	Schedule    cluster.Backup `json:"schedule"`
	Since       time.Time      `json:"since"`
	MetricsFile string         `json:"metrics_file"`
	// Drift is measured against these. ProgramSHA256 tells this release's agent from another's, and 0.1.0 did not record it.
	ProgramSHA256 string `json:"program_sha256,omitempty"`
	Program       string `json:"program"`
	ProgramSize   int64  `json:"program_size"`
	UnitsSHA256   string `json:"units_sha256"`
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

// Record is the content of one of the files.
type Record interface {
	Setup | Status | Outcome | DefragSetup | cluster.DefragStatus
}

const (
	format  = 1
	maxSize = 1 << 20
)

type envelope[R Record] struct {
	Format int `json:"format"`
	Record R   `json:"record"`
}

// Encode gives the stored form.
func Encode[R Record](r R) []byte {
	stored, _ := json.MarshalIndent(envelope[R]{format, r}, "", "  ") // these types always encode
	return append(stored, '\n')
}

// Decode reads the stored form. After an error the record is zero.
func Decode[R Record](stored []byte) (R, error) {
	var found, none envelope[R]
	if len(stored) > maxSize {
		return none.Record, fmt.Errorf("it is larger than %d bytes", maxSize)
	}
	if err := json.Unmarshal(stored, &found); err != nil {
		return none.Record, err
	}
	if found.Format != format {
		return none.Record, fmt.Errorf("it has format %d, and this release reads format %d", found.Format, format)
	}
	return found.Record, nil
}

// Tick is the pause between the agent's runs on a host. Several fit in a period, so a failure is retried within it.
func Tick(every time.Duration) time.Duration { return min(every/5, 5*time.Minute) }
