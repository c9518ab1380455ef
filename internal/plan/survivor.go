package plan

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// needsRebuild reports that nothing short of a rebuild gives the cluster a quorum.
func (v *view) needsRebuild() bool {
	// Once there is a seed, the members that are stopped were stopped for it.
	repairable := v.Learned.Seed.ClusterID == 0 && v.repairMayBringQuorum()
	return v.founding() || !v.HasQuorum() && !repairable
}

func (v *view) checkSurvivors(request *cluster.Restore, _ *place) Decision {
	if request.From != cluster.FromSurvivor {
		return Decision{}
	}
	switch {
	case v.Roster.Restoring != nil && !v.Roster.Restoring.Switched && v.first(v.survives) == nil:
		return refuse(cluster.Unsupported, "a restore was cut short while it swapped the data. In the data_dir of the first member, move restore/seed/data to data, and apply again.")
	case (v.founding() || v.first(v.survives) == nil):
		return refuse(cluster.Unsupported, "cannot restore from a survivor: no host that can be reached has a member's data. Restore from a snapshot.")
	}
	if newer := v.first(func(p *place) bool {
		return v.survives(p) && p.Launch != nil && p.Launch.Version.Minor > v.settings().Version.Minor
	}); newer != nil {
		return refuse(cluster.Unsupported, "cannot restore from a survivor: %q ran etcd %s, which is newer than version. Recover at that version first.", newer.name, newer.Launch.Version)
	}
	return Decision{}
}

// fromSurvivors completes the step that prepares a seed.
func (v *view) fromSurvivors(step Step) Step {
	step.Why, step.Hesitant = "from the most advanced survivor", true
	step.Targets = append(step.Targets, targets(v.where(v.survives), func(p *place, t *Target) { t.Launch = v.revivalLaunch(p) })...)
	return step
}

// repairMayBringQuorum reports that a majority of the voters still has its data, and that something can be done for it.
func (v *view) repairMayBringQuorum() bool {
	voters := v.where(func(p *place) bool { return p.entry != nil && p.entry.Voter })
	able := slices.DeleteFunc(slices.Clone(voters), func(p *place) bool { return !v.revivable(p) && (!p.Running || !v.survives(p)) })
	mendable := func(p *place) bool { return v.revivable(p) || v.certificateFault(p) != "" }
	return len(able) >= cluster.Majority(len(voters)) && slices.ContainsFunc(able, mendable)
}

// survives reports a place that has the data of a member of the present cluster.
func (v *view) survives(p *place) bool { return p.Data == cluster.WholeData && v.dataOwner(p) != 0 }

// missingMembers adds the learners, since one may be all that is left of the last writes.
func (v *view) missingMembers() []*place {
	return v.where(func(p *place) bool {
		return !p.Reachable() && !p.Gone && (p.entry != nil && (p.entry.Voter || p.entry.MemberID != 0) || !v.Roster.Exists())
	})
}

// restoreAdvice is for a cluster without a quorum: it names the best survivor, and the block to add.
func (v *view) restoreAdvice() string {
	survivors := v.where(v.survives)
	from, advice := `"s3://BUCKET/PREFIX/" # or a folder, or one snapshot`, "No host that can be reached has a member's data. If the others are lost for good, restore a snapshot"
	if len(survivors) > 0 {
		best := slices.MaxFunc(survivors, func(a, b *place) int { return a.LogEnd.Compare(b.LogEnd) })
		from, advice = `"survivor"`, "If the others are lost for good, rebuild the cluster from the most advanced survivor"
		if best.LogEnd.Index != 0 {
			advice += fmt.Sprintf(", %q, whose log ends at index %d", best.name, best.LogEnd.Index)
		}
	}
	advice += fmt.Sprintf(". Add this to the etcd_cluster:\n\n  restore {\n    id   = \"recovery-%s\"\n    from = %s\n  }", v.At.UTC().Format("2006-01-02-1504"), from)
	if missing := v.missingMembers(); len(missing) > 0 {
		advice += "\n\n" + goneAdvice(missing...)
	}
	return advice
}
