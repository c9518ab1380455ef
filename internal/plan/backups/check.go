package backups

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// IsARepair reports an apply that restores the cluster or mends a member, and asks nothing new of backups.
// Trouble with backups must not fail such an apply,
// because Terraform would then hold back all that depends on the cluster.
func IsARepair(v *view.View) bool {
	if v.Wanted.Restore != nil || v.Roster.Restoring != nil {
		return true
	}
	// The roster has a new schedule before any host has proved it,
	// so after a failed apply only the agents show that it is new.
	wanted := v.Settings().Backup
	onOldSchedule := func(n *view.Node) bool {
		hasWorkingAgent := v.Manages(n) && n.Backup != nil && !n.Backup.Broken
		return hasWorkingAgent && !wanted.Equal(&n.Backup.Schedule)
	}
	if v.Founding() || !wanted.Equal(v.Roster.Settings.Backup) || v.Any(onOldSchedule) {
		return false
	}
	ailing := func(n *view.Node) bool { return !n.Host.Maintenance && (!n.Serving() || n.LostItsData()) }
	return !v.HasQuorum() || v.Alarmed(cluster.CorruptAlarm) || v.Where((*view.Node).Voter).Any(ailing)
}

// CheckBeforeCreate is for a resource that is being created.
// If that fails it has no state, so it is best that nothing runs yet.
func CheckBeforeCreate(v *view.View) rule.Decision {
	creates := v.Wanted.MayFound || !v.OwnsSettings() && v.Any((*view.Node).Newcomer)
	if !creates || v.ThisRun.Backups.Repairing {
		return rule.Decision{}
	}
	return check(v, false)
}

// CheckBeforeReplacement keeps a cluster from growing for a replacement that could not be finished.
// While it has fewer members than it is to have, the newcomers come first, since they may be a repair.
func CheckBeforeReplacement(v *view.View) rule.Decision {
	leaving := v.Where(func(n *view.Node) bool { return n.Leaving() && !n.Wanted })
	if len(leaving) == 0 || len(v.Where((*view.Node).Newcomer)) > len(leaving) {
		return rule.Decision{}
	}
	return check(v, false)
}

// CheckBeforeLeaving holds a sound member on its machine until the hosts that stay can take backups.
func CheckBeforeLeaving(v *view.View, n *view.Node) rule.Decision {
	if n.Host.Maintenance || n.LostItsData() {
		return rule.Decision{}
	}
	return check(v, false)
}

// CheckLast comes after every repair.
func CheckLast(v *view.View) rule.Decision { return check(v, v.ThisRun.Backups.Repairing) }

// check concerns the hosts whose agent is not yet set up as wanted. Setting it up follows the check, and so records it.
func check(v *view.View, bestEffort bool) rule.Decision {
	wanted := v.Settings().Backup
	if wanted == nil {
		return rule.Decision{}
	}
	unproven := v.Where(v.Manages).Where(func(n *view.Node) bool {
		takesBackups := n.Wanted && n.Marked && !n.Host.IsLocal()
		getsNoMemberYet := n.Host.Maintenance && !n.HoldsMember()
		proven := n.Backup != nil && !n.Backup.Moved && wanted.Equal(&n.Backup.Schedule)
		nothingToProve := getsNoMemberYet || proven || slices.Contains(v.ThisRun.Backups.Checked, n.Host.Location())
		return takesBackups && !nothingToProve
	})
	return rule.TakeIfAny(step.CheckBackup{Targets: unproven.Targets(), Backup: *wanted, BestEffort: bestEffort})
}
