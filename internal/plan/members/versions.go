package members

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// PrepareVersion lets a change of minor version settle, and takes a snapshot before one begins.
func PrepareVersion(v *view.View) rule.Decision {
	lowest, highest := v.Minors()
	wanted := v.Settings().Version.Minor
	switch {
	case v.Downgrade != 0:
		return continueDowngrade(v, highest)
	case v.ClusterVersion != 0 && v.ClusterVersion < lowest && v.AllServing():
		return rule.Take(step.AwaitVersion{Minor: lowest})
	case v.Roster.Adoption.HasOld() && !v.RetiresOldMembers(): // the old members hold the cluster at their version
	case v.OwnsSettings() && lowest != wanted && snapshotIsDue(v, lowest, highest):
		return Snapshot(v, BeforeGoing(lowest, wanted))
	}
	return rule.Decision{}
}

// BeforeGoing is the reason for the snapshot that precedes a change of minor version.
func BeforeGoing(from, to cluster.Minor) string {
	return fmt.Sprintf("before going from %s to %s", from, to)
}

// continueDowngrade waits for etcd's side of a downgrade, or cancels one that is in the way.
// etcd admits no newcomer during one.
func continueDowngrade(v *view.View, highest cluster.Minor) rule.Decision {
	await, anyNewcomer := rule.Take(step.AwaitVersion{Minor: v.Downgrade}), v.Any((*view.Node).Newcomer)
	storageIsNewer := slices.ContainsFunc(v.Members, func(m cluster.Member) bool { return m.Storage > v.Downgrade })
	switch {
	case highest <= v.Downgrade && v.AllServing():
		return await
	case !v.OwnsSettings() && anyNewcomer:
		return rule.Refuse(cluster.Unsupported,
			"cluster %q is in the middle of a downgrade, and etcd admits no newcomer then. Apply the cluster first.",
			v.Wanted.Name)
	case !v.OwnsSettings():
	case anyNewcomer || v.Settings().Version.Minor > v.Downgrade:
		return rule.Take(step.CancelDowngrade{})
	case storageIsNewer && v.AllServing():
		return await
	}
	return rule.Decision{}
}

// BeginDowngrade has etcd lower its storage version, without which no older binary starts.
func BeginDowngrade(v *view.View) rule.Decision {
	downgrade := step.EnableDowngrade{To: v.Settings().Version.Minor}
	if lowest, _ := v.Minors(); lowest <= downgrade.To || v.Downgrade != 0 || !v.OwnsSettings() {
		return rule.Decision{}
	}
	return rule.Refused(safety.CheckDowngrade(v, downgrade)).Or(rule.Take(downgrade))
}

// snapshotIsDue sees to a snapshot that outlasts the change of version: one in a bucket,
// or else on a machine that stays.
// It can wait for such a machine, because the cluster's storage keeps its version until the old members have left.
func snapshotIsDue(v *view.View, lowest, highest cluster.Minor) bool {
	sources := snapshotSources(v)
	switch staying := sources.Where(v.Stays); {
	case v.ThisRun.SnapshotTaken && !v.ThisRun.SnapshotOnLeavingHost:
		return false
	case len(staying) > 0:
		behind := func(n *view.Node) bool { return n.Member != nil && n.Member.Version.Minor == lowest }
		// No apply moves a lagging member of another tool, unless it retires it.
		laggardsLeave := !staying.Any(behind) && (v.Any(behind) || v.RetiresOldMembers())
		return lowest == highest || laggardsLeave
	case v.ThisRun.SnapshotTaken || lowest != highest:
		return false
	}
	machineIsComing := v.Any(func(n *view.Node) bool { return n.Newcomer() || n.OwnedAndWanted() && v.Stale(n.Host) })
	return !machineIsComing || sources.Any((*view.Node).BacksUpToBucket)
}

func snapshotSources(v *view.View) view.Nodes {
	return v.Where(func(n *view.Node) bool { return n.HoldsMember() && n.ServingVoter() && n.Reachable() })
}

// Snapshot takes a snapshot from the member with which it is most likely to outlast the apply.
// A host with an agent sends it to the backup destination. If that is a folder or fails, the host keeps it.
func Snapshot(v *view.View, why string) rule.Decision {
	sources := snapshotSources(v)
	for _, preferred := range []func(*view.Node) bool{
		// If this run has taken one already, the bucket has failed.
		func(n *view.Node) bool { return n.BacksUpToBucket() || v.ThisRun.SnapshotTaken },
		v.Stays,
		func(n *view.Node) bool { return n.Backup.HasDestination() },
	} {
		if sources.Any(preferred) {
			sources = sources.Where(preferred)
		}
	}
	n := rule.LeaderLast(v, sources)
	if n == nil {
		return rule.Refuse(cluster.Unreachable,
			"cannot take a snapshot %s: the host of no serving voter can be reached.", why)
	}
	config, _ := n.PresentConfig()
	movesWithVolume := n.VolumeGoesTo != nil && !n.Backup.HasDestination()
	return rule.Take(step.Snapshot{
		Process: n.RunningWith(config), Why: why, HostLeaves: !v.Stays(n) && !movesWithVolume,
	})
}
