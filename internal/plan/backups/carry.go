package backups

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// CarryFromRemoved comes just before the hosts of removed members are cleared, after which their machines may go.
func CarryFromRemoved(v *view.View) rule.Decision {
	// The clearing comes before newcomers join, so a failure here would leave the cluster short of members.
	bestEffort := v.Any((*view.Node).Newcomer) || v.ThisRun.Backups.Repairing
	return carry(v, v.DueToBeCleared(), bestEffort)
}

// CarryBeforeStop is for a member whose machine goes while it stays in the cluster.
func CarryBeforeStop(v *view.View, n *view.Node) rule.Decision {
	backupsMoveWithVolume := n.Host.HasCloudVolume() && !n.Backup.HasDestination()
	if n.Host.Maintenance || backupsMoveWithVolume {
		return rule.Decision{}
	}
	return carry(v, view.Nodes{n}, !n.Serving())
}

// carry passes over hosts that cannot be reached: nothing can be had from them, and they may be what is being repaired.
func carry(v *view.View, leaving view.Nodes, bestEffort bool) rule.Decision {
	wanted := v.Settings().Backup
	sources := leaving.Where(func(n *view.Node) bool {
		inFolder := n.Reachable() && n.Backup != nil && !n.BacksUpToBucket()
		return inFolder && !slices.Contains(v.ThisRun.Backups.Carried, n.Host.Location())
	})
	keepers := v.Where(func(n *view.Node) bool {
		staysAMember := n.Wanted && n.HoldsMember() && !leaving.Has(n)
		canRunAgent := n.Reachable() && !n.Host.IsLocal()
		return staysAMember && canRunAgent
	})
	if wanted == nil || len(keepers) == 0 {
		return rule.Decision{}
	}
	// If every host is to go in its turn, the backup moves on each time.
	keeper := cmp.Or(keepers.First(v.Stays), keepers[0])
	return rule.TakeIfAny(step.CarryBackup{
		Targets: sources.Targets(), Keeper: keeper.Host, Backup: *wanted, BestEffort: bestEffort,
	})
}
