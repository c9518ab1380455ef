package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// CheckBackup has each target prove that it can store a backup.
const CheckBackup Kind = "check-backup"

// Repairs reports that an apply which begins with this observation restores the cluster or mends a member, and asks nothing new of backups.
// Trouble with backups must not fail such an apply, because Terraform would then hold back all that depends on the cluster.
func Repairs(wanted cluster.Wanted, observed cluster.Observed) bool {
	v := newView(wanted, observed)
	if wanted.Restore != nil || v.Roster.Restoring != nil {
		return true
	}
	// The roster has a new schedule before any host has proved it, so after a failed apply only the agents show that it is new.
	backup := v.settings().Backup
	onOldSchedule := func(p *place) bool {
		return v.tends(p) && p.Backup != nil && !p.Backup.Broken && !backup.Equal(&p.Backup.Schedule)
	}
	if v.founding() || !backup.Equal(v.Roster.Settings.Backup) || v.first(onOldSchedule) != nil {
		return false
	}
	ailing := func(p *place) bool { return p.voter() && !p.Host.Maintenance && (!p.serving() || p.lost()) }
	return !v.HasQuorum() || v.Alarmed(cluster.CorruptAlarm) || v.first(ailing) != nil
}

// checkBackupsFirst is for a resource that is being created. If that fails it has no state, so it is best that nothing runs yet.
func checkBackupsFirst(v *view) Decision {
	newMember := !v.ownsSettings() && v.first((*place).newcomer) != nil
	if v.ThisRun.Backups.Repairing || !v.wanted.MayFound && !newMember {
		return Decision{}
	}
	return v.checkBackups(false)
}

// checkBackupsBeforeSwap keeps a cluster from growing for a replacement that could not be finished.
// While it has fewer members than it is to have, the newcomers come first, since they may be a repair.
func checkBackupsBeforeSwap(v *view) Decision {
	leavers := v.where(func(p *place) bool { return p.leaving() && !p.wanted })
	if len(leavers) == 0 || len(v.where((*place).newcomer)) > len(leavers) {
		return Decision{}
	}
	return v.checkBackups(false)
}

// checkBackupsBeforeLeaving holds a sound member on its machine until the hosts that stay can take backups.
func (v *view) checkBackupsBeforeLeaving(p *place) Decision {
	if p.Host.Maintenance || p.lost() {
		return Decision{}
	}
	return v.checkBackups(false)
}

// checkBackupsLast comes after every repair.
func checkBackupsLast(v *view) Decision { return v.checkBackups(v.ThisRun.Backups.Repairing) }

// checkBackups concerns the hosts whose agent is not yet set up as wanted. Setting it up follows the check, and so records it.
func (v *view) checkBackups(bestEffort bool) Decision {
	wanted := v.settings().Backup
	unproven := v.where(func(p *place) bool {
		takesBackups := wanted != nil && p.wanted && !p.Host.IsLocal()
		if !takesBackups || !v.tends(p) || !p.marked {
			return false
		}
		if p.Host.Maintenance && !p.holds || slices.Contains(v.ThisRun.Backups.Checked, p.Host.Location()) {
			return false
		}
		return p.Backup == nil || p.Backup.Moved || !wanted.Equal(&p.Backup.Schedule)
	})
	if len(unproven) == 0 {
		return Decision{}
	}
	return take(Step{Kind: CheckBackup, Backup: wanted, BestEffort: bestEffort, Targets: targets(unproven, nil)})
}

// Locations lists where targets are.
func Locations(targets []Target) (locations []cluster.Location) {
	for _, t := range targets {
		locations = append(locations, t.Host.Location())
	}
	return locations
}
