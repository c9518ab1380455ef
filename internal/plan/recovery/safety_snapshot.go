package recovery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// takeSafetySnapshot saves what a restore discards, before anything stops. The members' data is set aside too,
// but that is lost with a machine that the same apply destroys.
func (r restore) takeSafetySnapshot(v *view.View) rule.Decision {
	if !r.request.FromSnapshot() || v.ThisRun.SnapshotTaken {
		return rule.Decision{}
	}
	holders, sources, keepers := v.Where(v.Survives), answeringMembers(v), usableHosts(v).Where(v.OutlastsApply)
	leaving := holders.Where(func(n *view.Node) bool { return !v.OutlastsApply(n) })
	takenEarlier := earlierSafetySnapshot(v).URL != ""
	snapshot := step.SafetySnapshot{
		Keepers:    lists.Map(keepers, func(n *view.Node) cluster.Host { return n.Host }),
		BestEffort: safety.MayRestoreWithoutSnapshot(v),
	}
	switch refusal := safety.CheckOneSnapshotSavesAll(v, leaving); {
	case refusal != nil && !takenEarlier:
		return rule.Refused(refusal)
	case len(sources) > 0:
		snapshot.Targets = lists.Map(sources, func(n *view.Node) step.Process { return n.RunningWith(*n.Process) })
	case len(leaving) == 0:
		return rule.Decision{}
	case takenEarlier && !v.Roster.Restoring.Switched:
		return rule.Decision{} // the members were stopped after it
	default:
		snapshot.FromDisk = true
		snapshot.Targets = lists.Map(holders, func(n *view.Node) step.Process {
			return n.RunningWith(process.AsLastRun(v, n))
		})
	}
	return rule.Refused(safety.CheckSnapshotOutlastsApply(keepers, sources)).Or(rule.Take(snapshot))
}

// answeringMembers can give a snapshot, which takes no quorum. The best source comes first.
func answeringMembers(v *view.View) view.Nodes {
	answering := v.Where(func(n *view.Node) bool {
		isAMember := n.Member != nil && n.Process != nil
		return isAMember && n.AnswersAs != 0 && !n.RolledBack
	})
	if answering.Any((*view.Node).Serving) {
		answering = answering.Where((*view.Node).Serving)
	}
	slices.SortStableFunc(answering, func(a, b *view.Node) int {
		furthest := 0
		if !a.Serving() { // those that serve are all equally far
			furthest = cmp.Compare(b.Answer.Revision, a.Answer.Revision)
		}
		return cmp.Or(
			furthest,
			lists.TrueFirst(a.Voter(), b.Voter()),
			lists.TrueFirst(a.BacksUpToBucket(), b.BacksUpToBucket()),
			lists.TrueFirst(v.OutlastsApply(a), v.OutlastsApply(b)),
		)
	})
	return answering
}

// earlierSafetySnapshot is the one that an interrupted apply took, unless this apply destroys it.
func earlierSafetySnapshot(v *view.View) cluster.SafetySnapshot {
	taken := cmp.Or(v.Roster.Restoring, &cluster.Restoring{}).Safety
	outlastsApply := cloud.InBucket(taken.URL) || v.Where(v.OutlastsApply).Any(func(n *view.Node) bool {
		// Several hosts may have one address. Outside a data_dir, the snapshot is in an agent's destination.
		mayHoldIt := strings.HasPrefix(taken.URL, n.Host.DataDir+"/") || n.Backup.HasDestination()
		return n.Host.Address == taken.Host && mayHoldIt
	})
	if !outlastsApply {
		return cluster.SafetySnapshot{}
	}
	return taken
}
