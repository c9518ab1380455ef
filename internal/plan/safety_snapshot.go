package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// keepPresent saves what a restore discards, before anything stops. The members' data is set aside too,
// but that is lost with a machine that the same apply destroys.
func (v *view) keepPresent(request *cluster.Restore, _ *place) Decision {
	if !request.FromSnapshot() || v.ThisRun.SnapshotTaken {
		return Decision{}
	}
	holders := v.where(v.survives)
	leaving := slices.DeleteFunc(slices.Clone(holders), v.outlastsApply)
	step := Step{Kind: KeepPresent, Why: "of the present"}
	sources := v.answeringMembers()
	switch {
	case len(leaving) > 0 && v.dispute() != nil && v.earlierSafetySnapshot().URL == "":
		return refuse(cluster.Pinned, "cannot restore while the machine of %q leaves: it is not clear which member has the cluster's newest data, so one snapshot may not save it. "+
			"Keep the old hosts in members for this apply, and their data is set aside there.", leaving[0].name)
	case len(sources) > 0:
		step.Targets = targets(sources, func(p *place, t *Target) { t.Launch = *p.Process })
	case len(leaving) == 0:
		return Decision{}
	case v.earlierSafetySnapshot().URL != "" && !v.Roster.Restoring.Switched:
		return Decision{} // the members were stopped after it
	default:
		step.Why, step.FromDisk = "of the stopped members' data", true
		step.Targets = targets(holders, func(p *place, t *Target) { t.Launch = v.revivalLaunch(p) })
	}
	// A cluster that is down may be too damaged to give a snapshot. That must not bar its restore, if its data stays.
	if dataStays := len(leaving) < len(holders); dataStays && !v.HasQuorum() {
		step.Why, step.BestEffort = step.Why+", if possible", true
	}
	for _, p := range v.where(func(p *place) bool { return p.wanted && p.Reachable() && !p.Host.Maintenance }) {
		if v.outlastsApply(p) {
			step.Keepers = append(step.Keepers, p.Host)
		}
	}
	if len(step.Keepers) == 0 && !slices.ContainsFunc(sources, (*place).backsUpToS3) {
		return refuse(cluster.Unsupported, "cannot restore while every machine is to be replaced: a snapshot of the present data would be destroyed with them. "+
			"Apply the restore and the new machines separately.")
	}
	return take(step)
}

// answeringMembers can give a snapshot, which takes no quorum. The best source comes first.
func (v *view) answeringMembers() []*place {
	answering := v.where(func(p *place) bool { return p.AnswersAs != 0 && p.Process != nil && p.member != nil && !p.rolledBack })
	if slices.ContainsFunc(answering, (*place).serving) {
		answering = slices.DeleteFunc(answering, func(p *place) bool { return !p.serving() })
	}
	slices.SortStableFunc(answering, func(a, b *place) int {
		furthest := 0
		if !a.serving() {
			furthest = cmp.Compare(b.Answer.Revision, a.Answer.Revision)
		}
		return cmp.Or(furthest, trueFirst(a.voter(), b.voter()), trueFirst(a.backsUpToS3(), b.backsUpToS3()), trueFirst(v.outlastsApply(a), v.outlastsApply(b)))
	})
	return answering
}

// outlastsApply reports a data_dir that is still there afterwards. A volume outlasts the instance that its group replaces.
func (v *view) outlastsApply(p *place) bool {
	movesToNewHost, keepsItsVolume := p.heir != nil, p.mine && p.wanted && p.Host.Volume.CloudID != ""
	return v.stays(p) || movesToNewHost || keepsItsVolume
}

// earlierSafetySnapshot is the one that an interrupted apply took, unless this apply destroys it.
func (v *view) earlierSafetySnapshot() cluster.SafetySnapshot {
	begun := v.Roster.Restoring
	if begun == nil {
		return cluster.SafetySnapshot{}
	}
	keeper := v.first(func(p *place) bool {
		// Several hosts may have one address. Outside a data_dir, it is in an agent's destination.
		mayHold := strings.HasPrefix(begun.Safety.URL, p.Host.DataDir+"/") || p.Backup.HasDestination()
		return p.Host.Address == begun.Safety.Host && mayHold && v.outlastsApply(p)
	})
	if keeper == nil && !cloud.InBucket(begun.Safety.URL) {
		return cluster.SafetySnapshot{}
	}
	return begun.Safety
}
