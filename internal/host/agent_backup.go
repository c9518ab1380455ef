package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// readBackups returns nil where no backups are scheduled.
func (n *Node) readBackups(found sections) *cluster.BackupState {
	if !found.has("agent-setup") {
		return nil
	}
	setup, err := record.BackupSetup.Decode([]byte(found["agent-setup"]))
	if err != nil {
		return &cluster.BackupState{Broken: true}
	}
	status, _ := record.BackupStatus.Decode([]byte(found["agent-status"])) // there is none before the first run
	state := &cluster.BackupState{
		Schedule: setup.Schedule, Since: setup.Since, LastSuccess: status.LastSuccess,
		Moved: n.host.Volume.Exists() && !found.has("agent-unit"),
	}
	if status.Failure != "" {
		state.Failure, state.FailedAt = status.Failure, status.FailedAt
	}
	shipped, _ := record.LogStatusFile.Decode([]byte(found["agent-log"])) // most clusters have neither
	rehearsed, _ := record.RehearsalStatusFile.Decode([]byte(found["agent-rehearsal"]))
	state.LogFailure, state.RehearsalFailure = shipped.Failure, rehearsed.Failure
	return state
}

// Schedule has the agent take backups. Nil ends that, and leaves the backups.
func (n *Node) Schedule(ctx context.Context, backup *cluster.Backup) error {
	if backup == nil {
		return n.schedule(ctx, record.BackupFolder, nil, "")
	}
	setup := n.backupSetup(*backup)
	stored, err := record.BackupSetup.Encode(setup)
	if err != nil {
		return err
	}
	return n.schedule(ctx, record.BackupFolder, stored, setup.MetricsFile)
}

func (f folder) backupSetup(backup cluster.Backup) record.Setup {
	name := scripts.AgentUnit(f.host.DataDir) + ".prom"
	return record.Setup{
		Schedule: backup, Since: time.Now().UTC().Truncate(time.Second),
		MetricsFile: path.Join(cmp.Or(backup.MetricsDir, f.path(record.BackupFolder)), name),
	}
}

// CheckBackup fails unless the agent could store a backup,
// with the user, sandbox and credentials that it would have on this schedule.
func (n *Node) CheckBackup(ctx context.Context, backup cluster.Backup) error {
	stored, err := record.CheckSetup.Encode(n.backupSetup(backup))
	if err != nil {
		return err
	}
	_, err = n.askAgent(ctx, "check", record.CheckOutcome, stored)
	return err
}

// SnapshotToBackup has the agent save one safety snapshot at its destination, and returns where.
func (n *Node) SnapshotToBackup(ctx context.Context) (string, error) {
	return n.askAgent(ctx, "safety", record.SafetyOutcome, nil)
}

// askAgent runs one of the agent's jobs once, and reads the file with its outcome.
func (n *Node) askAgent(
	ctx context.Context, job string, printed record.File[record.Outcome], setupToTry []byte,
) (url string, _ error) {
	installed, err := n.uploadAgent(ctx)
	if err != nil {
		return "", fmt.Errorf(
			"installing etcd-agent, which every host needs unless the backup block has enabled = false: %w", err)
	}
	input, sizes := concatenated(n.jobUnit(installed.Program, job), string(setupToTry))
	output, err := n.run(ctx, n.agentScript("agent-once"), input, append([]string{printed.Name}, sizes...)...)
	if err != nil {
		return "", err
	}
	outcome, err := printed.Decode([]byte(output))
	if err != nil {
		return "", fmt.Errorf("reading the agent's result: %w", err)
	}
	if outcome.Failure != "" {
		return "", errors.New(outcome.Failure)
	}
	return outcome.URL, nil
}
