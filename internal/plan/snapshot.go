package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// snapshotDue sees to a snapshot that outlasts the change of version: one in S3, or else on a machine that stays.
// It can wait for such a machine, because until the old members have left, the cluster and its storage remain at their version.
func (v *view) snapshotDue(lowest, highest cluster.Minor) bool {
	sources := v.snapshotSources()
	staying := slices.DeleteFunc(slices.Clone(sources), func(p *place) bool { return !v.stays(p) })
	switch {
	case v.ThisRun.SnapshotTaken && !v.ThisRun.SnapshotOnLeavingHost:
		return false
	case len(staying) > 0:
		behind := func(p *place) bool { return p.member != nil && p.member.Version.Minor == lowest }
		// No apply moves a stranger that lags, unless it retires it.
		return lowest == highest || !slices.ContainsFunc(staying, behind) && (v.first(behind) != nil || v.retiring())
	case v.ThisRun.SnapshotTaken || lowest != highest:
		return false
	}
	coming := v.first(func(p *place) bool { return p.newcomer() || p.mine && p.wanted && v.stale(p.Host) })
	return coming == nil || slices.ContainsFunc(sources, (*place).backsUpToS3)
}

func (v *view) snapshotSources() []*place {
	return v.where(func(p *place) bool { return p.holds && p.voter() && p.serving() && p.Reachable() })
}

// stays reports a machine that this apply is known to keep. An etcd_member may yet replace its own.
func (v *view) stays(p *place) bool { return p.mine && p.wanted && !v.stale(p.Host) }

func (p *place) backsUpToS3() bool {
	return p.Backup != nil && cloud.InBucket(p.Backup.Schedule.Destination)
}

func (v *view) snapshot(why string) Decision {
	sources := v.snapshotSources()
	// A host with an agent sends it to the backup destination. If that is a folder or fails, the host keeps it.
	for _, unfit := range []func(*place) bool{
		func(p *place) bool { return !p.backsUpToS3() && !v.ThisRun.SnapshotTaken },
		func(p *place) bool { return !v.stays(p) },
		func(p *place) bool { return !p.Backup.HasDestination() },
	} {
		if fit := slices.DeleteFunc(slices.Clone(sources), unfit); len(fit) > 0 {
			sources = fit
		}
	}
	p := v.leaderLast(sources)
	if p == nil {
		return refuse(cluster.Unreachable, "cannot take a snapshot %s: the host of no serving voter can be reached.", why)
	}
	target := p.target()
	target.Launch, _ = p.running()
	movesWithVolume := p.heir != nil && !p.Backup.HasDestination()
	return take(Step{Kind: Snapshot, Why: why, HostLeaves: !v.stays(p) && !movesWithVolume, Targets: []Target{target}})
}
