package step

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The steps in this file look after backups.

// CheckBackup has each target prove that it can store a backup.
type CheckBackup struct {
	disruptsNobody
	Targets[Target]
	Backup cluster.Backup
	// BestEffort turns a failure into a warning, so that it holds up no repair.
	BestEffort bool
}

func (s CheckBackup) String() string { return "check that " + s.who() + " can store backups" }

func (s CheckBackup) predict(p *Prediction) {
	p.ThisRun.Backups = p.ThisRun.Backups.WithChecked(s.Locations())
}

// CarryBackup copies the newest backup in its targets' folders to a host that stays.
type CarryBackup struct {
	disruptsNobody
	Targets[Target]
	Keeper cluster.Host
	Backup cluster.Backup
	// BestEffort turns a failure into a warning, so that it holds up no repair.
	BestEffort bool
}

func (s CarryBackup) String() string {
	return "carry the newest backup from " + s.who() + " to a host that stays"
}

func (s CarryBackup) predict(p *Prediction) {
	p.ThisRun.Backups = p.ThisRun.Backups.WithCarried(s.Locations())
}

// ScheduleBackups has the agent take backups, or no longer.
type ScheduleBackups struct {
	disruptsNobody
	Targets[Target]
	// Backup is nil to end backups.
	Backup *cluster.Backup
}

func (s ScheduleBackups) String() string {
	if s.Backup == nil {
		return "end the backups on " + s.who()
	}
	return "schedule backups on " + s.who()
}

func (s ScheduleBackups) predict(p *Prediction) {
	for _, t := range s.Targets {
		status := p.StatusOf(t.Host)
		if status.Backup = nil; s.Backup != nil {
			status.Backup = &cluster.BackupState{Schedule: *s.Backup, Since: p.At}
		}
	}
}
