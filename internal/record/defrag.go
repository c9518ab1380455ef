package record

import "github.com/quorumkeep/terraform-provider-etcd/internal/cluster"

// DefragFolder holds a SetupFile and a StatusFile of its own, so that backups can come and go.
const DefragFolder = "defrag"

// DefragSetup is what the provider installed for defragmentation. Its status is a cluster.DefragStatus.
type DefragSetup struct {
	Schedule cluster.Defrag `json:"schedule"`
	// Drift is measured against these, as in Setup.
	ProgramSHA256 string `json:"program_sha256,omitempty"`
	Program       string `json:"program"`
	ProgramSize   int64  `json:"program_size"`
	UnitsSHA256   string `json:"units_sha256"`
}
