package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/unitfile"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

var errNoAgent = errors.New("scheduled backups need systemd, which a local host does not use")

func (n *Node) backupJob() job {
	return job{
		Node: n, name: "etcd-agent-" + scripts.Suffix(n.host.DataDir),
		folder: record.BackupFolder, services: []string{"", "-safety"},
		afterStop: script("agent-forget"),
		// The folder stays if it holds backups.
		beforeRemoval: `rmdir "$dir/backups" 2>/dev/null || true` + "\n",
	}
}

// readBackups returns nil where no backups are set up.
func (n *Node) readBackups(inspection sections) *cluster.BackupState {
	found := n.backupJob().findIn(inspection)
	if !found.present {
		return nil
	}
	setup, err := record.BackupSetup.Decode(found.setup)
	if err != nil {
		return &cluster.BackupState{Broken: true}
	}
	status, _ := record.BackupStatus.Decode(found.status) // there is none before the first run
	state := &cluster.BackupState{
		Schedule: setup.Schedule, Since: setup.Since, LastSuccess: status.LastSuccess,
		Broken:   found.broken(setup.Installation),
		Outdated: n.outdated(setup.Installation, n.backupUnits(setup)),
		Moved:    n.host.Volume.Exists() && strings.TrimSpace(found.units) == "",
	}
	if status.Failure != "" {
		state.Failure, state.FailedAt = status.Failure, status.FailedAt
	}
	return state
}

// Schedule sets the agent up to take backups. Nil removes it, and leaves the backups.
func (n *Node) Schedule(ctx context.Context, backup *cluster.Backup) error {
	if backup == nil {
		return n.backupJob().remove(ctx)
	}
	setup, err := n.uploadForBackups(ctx, *backup)
	if err != nil {
		return err
	}
	units := n.backupUnits(setup)
	setup.UnitsSHA256 = units.sum()
	stored, err := record.BackupSetup.Encode(setup)
	if err != nil {
		return err
	}
	return n.backupJob().start(ctx, units, stored, setup.MetricsFile)
}

// uploadForBackups puts the program in place, and describes a setup with it.
func (n *Node) uploadForBackups(ctx context.Context, backup cluster.Backup) (record.Setup, error) {
	if n.host.IsLocal() {
		return record.Setup{}, errNoAgent
	}
	installed, err := n.backupJob().upload(ctx)
	if err != nil {
		return record.Setup{}, fmt.Errorf(
			"installing etcd-agent, which every host needs unless the backup block has enabled = false: %w", err)
	}
	return record.Setup{
		Schedule: backup, Since: time.Now().UTC().Truncate(time.Second), Installation: installed,
		MetricsFile: path.Join(cmp.Or(backup.MetricsDir, n.path(record.BackupFolder)), n.backupJob().name+".prom"),
	}, nil
}

// CheckBackup fails unless the agent could store a backup,
// with the user, sandbox and credentials that it would have on this schedule.
func (n *Node) CheckBackup(ctx context.Context, backup cluster.Backup) error {
	setup, err := n.uploadForBackups(ctx, backup)
	if err != nil {
		return err
	}
	stored, err := record.CheckSetup.Encode(setup)
	if err != nil {
		return err
	}
	input, sizes := concatenated(n.backupService(setup, "check"), string(stored))
	_, err = n.askAgent(ctx, "agent-check", record.CheckOutcome, input, sizes...)
	return err
}

// SnapshotToBackup has the agent save one safety snapshot at its destination, and returns where.
func (n *Node) SnapshotToBackup(ctx context.Context) (string, error) {
	if n.host.IsLocal() {
		return "", errNoAgent
	}
	return n.askAgent(ctx, "agent-snapshot", record.SafetyOutcome, nil)
}

// askAgent runs a script that starts the agent once and prints the file with its outcome.
func (n *Node) askAgent(
	ctx context.Context, name string, printed record.File[record.Outcome], input io.Reader, args ...string,
) (url string, _ error) {
	output, err := n.run(ctx, n.backupJob().script(script(name)), input, args...)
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

func (f folder) backupUnits(setup record.Setup) jobUnits {
	return jobUnits{
		services: []string{f.backupService(setup, "scheduled"), f.backupService(setup, "safety")},
		timer:    unitfile.Timer("Scheduled etcd backups", "1s", record.Tick(setup.Schedule.Every)),
	}
}

// backupService renders the unit that runs one of the agent's commands.
func (f folder) backupService(setup record.Setup, command string) string {
	service := []string{
		"Type=oneshot",
		// Naming the user sets HOME, which leads to /root/.aws.
		"User=root",
		"ExecStart=" + unitfile.QuoteArgument(setup.Program) + " " + command + " " + unitfile.QuoteArgument(f.host.DataDir),
		"Nice=10", "IOSchedulingClass=best-effort", "IOSchedulingPriority=7", "OOMScoreAdjust=500",
		// The member's key and the metrics folder belong to other users.
		"CapabilityBoundingSet=CAP_DAC_OVERRIDE",
		"ProtectHome=read-only",
	}
	service = append(service, unitfile.Sandbox...)
	writable := func(dir, mode string) {
		service = append(service,
			// This runs outside the sandbox. If it fails, the agent still starts, and reports what it cannot write.
			"ExecStartPre=-+/bin/sh -c 'umask "+mode+"; exec mkdir -p \"$$0\"' "+unitfile.QuoteArgument(dir),
			"ReadWritePaths="+unitfile.QuotePath("-"+dir))
	}
	service = append(service, "ReadWritePaths="+unitfile.QuotePath(f.path(record.BackupFolder)))
	general := []string{
		"Description=etcd snapshot (" + command + ")",
		"After=network-online.target remote-fs.target", "StartLimitIntervalSec=0",
	}
	switch folder := setup.Schedule.FolderOn(f.host); {
	case setup.Schedule.OnHosts():
		service = append(service,
			// Where the member's disk is not mounted, nothing is made in its place.
			"ExecStartPre=-+/bin/sh -c '[ ! -d \"$$0\" ] || exec mkdir -p -m 700 \"$$1\"' "+
				unitfile.QuoteArgument(f.path(record.BackupFolder))+" "+unitfile.QuoteArgument(folder),
			"ReadWritePaths="+unitfile.QuotePath("-"+folder))
	case !cloud.InBucket(setup.Schedule.Destination):
		// Backups meant for a network mount must not land on the disk beneath it.
		general = append(general, "RequiresMountsFor="+unitfile.QuotePath(folder))
		writable(folder, "077")
	}
	if setup.Schedule.MetricsDir != "" {
		writable(setup.Schedule.MetricsDir, "022")
	}
	return unitfile.Render(unitfile.Section("Unit", general...), unitfile.Section("Service", service...))
}
