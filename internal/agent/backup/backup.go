// Package backup owns the snapshots that hosts take by themselves: on a schedule, for the provider, and for a person.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// runLimit ends a run that would otherwise hold up every later one.
const runLimit = 6 * time.Hour

// Scheduled sees to the current period's backup for the member in dir, and records how things stand.
func Scheduled(ctx context.Context, dir string) error {
	setup, err := readSetup(dir, record.BackupSetup)
	if err != nil {
		return err
	}
	status, _ := record.BackupStatus.Read(dir) // a lost one is rebuilt from the leases
	before := status

	var taken time.Time
	m, err := openMember(ctx, dir, setup.Schedule)
	isOpen := err == nil
	if isOpen {
		defer m.Close()
		limited, cancel := context.WithTimeout(ctx, runLimit)
		defer cancel()
		taken, err = m.backUp(limited, status.LastSuccess)
	}
	if ctx.Err() != nil {
		return nil // a shutdown is no failure
	}
	status.LastOwn = cmp.Or(m.savedEffort, status.LastOwn)
	if !taken.IsZero() {
		status.LastSuccess, status.Failure = taken.UTC(), ""
	}
	if status.Rechecked {
		status.Failure, status.Rechecked = "", false
	}
	if err != nil {
		noteFailure(&status, err, !isOpen)
	}
	// On a full disk, one of the two files may still be written.
	failure := local.MakeFolder(filepath.Dir(setup.MetricsFile))
	if failure = cmp.Or(failure, local.ReplaceFile(setup.MetricsFile, metrics(m, setup, status, time.Now()))); failure != nil {
		err = errors.Join(err, fmt.Errorf("writing the metrics: %w", failure))
		noteFailure(&status, err, true)
	}
	if status == before {
		return err
	}
	return errors.Join(err, local.Write(dir, record.BackupStatus, status))
}

// noteFailure records a failure. Pass rechecked for something that every run does, even if no backup is due.
// A failure to take or prune a backup stands until the next backup, whatever else fails and mends meanwhile.
func noteFailure(status *record.Status, err error, rechecked bool) {
	backupHasFailed := status.Failure != "" && !status.Rechecked
	status.Failure, status.FailedAt, status.Rechecked = err.Error(), time.Now().UTC(), rechecked && !backupHasFailed
}

// Safety takes one snapshot now, and records the outcome for the provider.
func Safety(ctx context.Context, dir string) error {
	url, err := takeSafety(ctx, dir)
	return local.Report(dir, record.SafetyOutcome, url, err)
}

// takeSafety asks for no quorum: what a member holds is worth keeping most when there is none.
func takeSafety(ctx context.Context, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	setup, err := readSetup(dir, record.BackupSetup)
	if err != nil {
		return "", err
	}
	m, err := openMember(ctx, dir, setup.Schedule)
	if err != nil {
		return "", err
	}
	defer m.Close()
	probe, err := m.Probe(ctx)
	if err != nil {
		return "", err
	}
	return m.save(ctx, probe, snapshot.Safety, time.Now())
}

func readSetup(dir string, file record.File[record.Setup]) (record.Setup, error) {
	setup, err := file.Read(dir)
	if err != nil {
		err = fmt.Errorf("reading %s: %w. An apply sets the agent up again", file.Path(dir), err)
	}
	return setup, err
}
