package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// CarryBackup copies the newest backup in its targets' folders to a host that stays.
const CarryBackup Kind = "carry-backup"

// carryBackups comes just before the hosts of removed members are cleared, after which their machines may go.
func carryBackups(v *view) Decision {
	if v.onlyRemovalsLeft() {
		return Decision{}
	}
	leaving := v.where(func(p *place) bool {
		hasLeft, awaitsClearing := p.member == nil && !p.wanted, p.marked && !p.Marker.Retired
		return p.mine && hasLeft && awaitsClearing
	})
	// The clearing comes before newcomers join, so a failure here would leave the cluster short of members.
	short := v.first((*place).newcomer) != nil
	return v.carryFrom(leaving, short || v.ThisRun.Backups.Repairing)
}

// carryBeforeStop is for a member whose machine goes while it stays in the cluster. Backups in its data_dir move with an EBS volume.
func (v *view) carryBeforeStop(p *place) Decision {
	if p.Host.Maintenance || p.Host.Volume.CloudID != "" && !p.Backup.HasDestination() {
		return Decision{}
	}
	return v.carryFrom([]*place{p}, !p.serving())
}

// carryFrom passes over hosts that cannot be reached: nothing can be had from them, and they may be what is being repaired.
func (v *view) carryFrom(leaving []*place, bestEffort bool) Decision {
	wanted := v.settings().Backup
	sources := filter(leaving, func(p *place) bool {
		inFolder := p.Reachable() && p.Backup != nil && !p.backsUpToS3()
		return inFolder && !slices.Contains(v.ThisRun.Backups.Carried, p.Host.Location())
	})
	keepers := v.where(func(p *place) bool {
		staysAMember := p.wanted && p.holds && !slices.Contains(leaving, p)
		canRunAgent := p.Reachable() && !p.Host.IsLocal()
		return staysAMember && canRunAgent
	})
	if wanted == nil || len(sources) == 0 || len(keepers) == 0 {
		return Decision{}
	}
	// If every host is to go in its turn, the backup moves on each time.
	keeper := slices.MinFunc(keepers, func(a, b *place) int { return trueFirst(v.stays(a), v.stays(b)) })
	return take(Step{Kind: CarryBackup, Backup: wanted, BestEffort: bestEffort, Keepers: []cluster.Host{keeper.Host}, Targets: targets(sources, nil)})
}
