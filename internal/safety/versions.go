package safety

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// CheckVersionChange refuses a change of version that etcd does not support, from what any member runs.
func CheckVersionChange(v *view.View) *cluster.Refusal {
	restoresSnapshot := v.PendingRestore() != nil && v.PendingRestore().FromSnapshot()
	if !v.OwnsSettings() || v.Founding() || restoresSnapshot {
		return nil // no present member is to run the new version
	}
	for _, n := range v.Nodes {
		config, known := n.PresentConfig()
		hasCurrentData, mayBeAMember := v.Survives(n) && !n.RolledBack, n.HoldsMember() || !v.HasQuorum()
		if !known || !hasCurrentData || !mayBeAMember {
			continue
		}
		if err := cluster.CheckVersionChange(config.Version, v.Settings().Version); err != nil {
			return cluster.Refuse(cluster.Unsupported,
				"cannot change version, since %q runs %s: %s.", n.Name, config.Version, err).
				Because(cluster.VersionOutOfReach)
		}
	}
	return nil
}

// CheckNobodyIsLeftBehind is for a restart with another minor version or other CAs.
// A member that misses such a change may never be able to rejoin.
func CheckNobodyIsLeftBehind(v *view.View, restart step.Restart) *cluster.Refusal {
	if restart.Undo == nil {
		return nil
	}
	changesMinor := restart.Undo.Version.Minor != restart.Config.Version.Minor
	changesTrust := !restart.Undo.TrustsAlike(restart.Config)
	switch hidden := v.First((*view.Node).MemberOutOfReach); {
	case changesMinor && !v.AllServing():
		return cluster.Refuse(cluster.QuorumAtRisk,
			"cannot %s: a change of minor version needs every member serving, but %s. %s",
			restart, advice.MembersDown(v), advice.Repair(v))
	case hidden != nil && (changesMinor || changesTrust):
		return cluster.Refuse(cluster.Unreachable,
			"cannot %s: %q would be left behind, because its host cannot be reached (%s). "+
				"Bring it back or replace it first.", restart, hidden.Name, hidden.Unreachable)
	}
	return nil
}

// CheckDowngrade refuses to begin a downgrade that could not be finished. Until it is, etcd admits no newcomer.
func CheckDowngrade(v *view.View, s step.EnableDowngrade) *cluster.Refusal {
	if len(v.Unmanaged) > 0 {
		return cluster.Refuse(cluster.Unsupported,
			"cannot %s: the provider does not run member %q, so it cannot downgrade it. Remove that member first.",
			s, v.NameOf(v.Unmanaged[0])).
			Because(cluster.UnmanagedMember)
	}
	refusal := CheckAllServing(v, s.String())
	if hidden := v.First((*view.Node).MemberOutOfReach); refusal == nil && hidden != nil {
		return cluster.Refuse(cluster.Unreachable,
			"cannot %s: the host of %q cannot be reached (%s).", s, hidden.Name, hidden.Unreachable)
	}
	return refusal
}

// CheckQuota refuses to lower the quota to where the database fills it. One member over its quota stops all writes.
func CheckQuota(v *view.View) *cluster.Refusal {
	quota := v.Settings().Flags.Quota()
	overfilled := lists.Filter(v.Members, func(m cluster.Member) bool {
		present := v.Space(m)
		hasRoomAfterwards := cluster.Space{Size: present.Size, Quota: quota}.HasRoom()
		return cluster.QuotaIsLower(quota, present.Quota) && !hasRoomAfterwards
	})
	if !v.OwnsSettings() || len(overfilled) == 0 {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"a quota of %d bytes (%s) leaves no room for writes, so etcd would refuse them all:\n%s\nGive a higher %s. "+
			"To lower it that far, delete keys, compact and defragment first.",
		quota, cluster.Mebibytes(quota), v.DescribeSpace(overfilled), cluster.QuotaFlag)
}
