package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// needsRebuild reports that nothing short of a rebuild gives the cluster a quorum, on the data that the user asks for.
func (v *view) needsRebuild(request *cluster.Restore) bool {
	namesOlderData := slices.ContainsFunc(v.survivorsCalled(request.Member), func(p *place) bool { return p.rolledBack })
	if v.founding() || v.dispute() != nil || namesOlderData {
		return true
	}
	// Once there is a seed, the members that are stopped were stopped for it.
	repairable := v.ThisRun.Seed.ClusterID == 0 && v.repairMayBringQuorum()
	return !v.HasQuorum() && !repairable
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
	ranNewerEtcd := func(p *place) bool { return p.Process != nil && p.Process.Version.Minor > v.settings().Version.Minor }
	if newer := v.first(func(p *place) bool { return v.mayBeChosen(p, request.Member) && ranNewerEtcd(p) }); newer != nil {
		return refuse(cluster.Unsupported, "cannot restore from a survivor: %q ran etcd %s, which is newer than version. Recover at that version first.", newer.name, newer.Process.Version)
	}
	return v.checkChoice(request.Member)
}

// checkChoice lets a rebuild give up committed writes only if the user has named the member to keep, and never destroys them.
func (v *view) checkChoice(named string) Decision {
	if named == "" {
		if v.history.conflict || anyServes(v.where(v.restoredByHand)) {
			return refuseDispute(v)
		}
		return Decision{}
	}
	chosen := v.survivorsCalled(named)
	if len(chosen) != 1 {
		var choices []string
		for _, p := range v.where(v.survives) {
			choices = append(choices, fmt.Sprintf("  - member = %q, at %s", v.labelOf(p), p.Host.ClientAddress()))
		}
		return refuse(cluster.Unsupported, "cannot restore from the member %q: that names no single member whose data can be reached. Choose one of:\n%s", named, strings.Join(choices, "\n"))
	}
	// A member that serves has its log read only if it stands for the quorum.
	kept := cmp.Or(v.fullestLog(chosen), v.first(func(p *place) bool { return v.hasOwnLog(p) && p.Log.ForQuorum }))
	holdsMore := func(p *place) bool { return kept != nil && v.hasOwnLog(p) && kept.lacks(p).Writes > 0 }
	if more := v.where(holdsMore); len(more) > 0 && !slices.ContainsFunc(more, v.stays) {
		return refuse(cluster.Pinned, "cannot restore from %q while the machine of %q at %s leaves: it holds writes that would be destroyed with it. "+
			"Keep its host in members for this apply, and they are set aside there. Or stop that member, and move its data folder to a machine that stays.",
			named, more[0].name, more[0].Host.Address)
	}
	return Decision{}
}

// mayBeChosen reports a survivor that the rebuild may start from.
func (v *view) mayBeChosen(p *place, named string) bool {
	if named != "" {
		return slices.Contains(v.survivorsCalled(named), p)
	}
	return v.survives(p) && !slices.Contains(v.history.overtaken, p)
}

// survivorsCalled takes a name or a member ID. Halfway through a replacement, two members share a name.
func (v *view) survivorsCalled(label string) []*place {
	return v.where(func(p *place) bool { return v.survives(p) && (p.name == label || v.dataOwner(p).String() == label) })
}

// labelOf is what to write in the argument member to mean this survivor alone.
func (v *view) labelOf(p *place) string {
	if len(v.survivorsCalled(p.name)) > 1 {
		return v.dataOwner(p).String()
	}
	return p.name
}

// fromSurvivors completes the step that prepares a seed.
func (v *view) fromSurvivors(step Step) Step {
	step.Why, step.Hesitant = "from the most advanced survivor", true
	if named := step.Restore.Member; named != "" {
		step.Why = fmt.Sprintf("from the survivor %q", named)
	}
	step.Targets = append(step.Targets, targets(v.where(v.survives), func(p *place, t *Target) {
		t.Launch, t.PassedOver = v.revivalLaunch(p), step.Restore.Member != "" && !v.mayBeChosen(p, step.Restore.Member)
	})...)
	return step
}

// repairMayBringQuorum reports that a majority of the voters still has its data, and that something can be done for it.
func (v *view) repairMayBringQuorum() bool {
	voters := v.where(func(p *place) bool { return p.entry != nil && p.entry.Voter })
	able := slices.DeleteFunc(slices.Clone(voters), func(p *place) bool { return !v.revivable(p) && (!p.Running || !v.survives(p) || p.rolledBack) })
	mendable := func(p *place) bool { return v.revivable(p) || v.certificateFault(p) != "" }
	return len(able) >= cluster.Majority(len(voters)) && slices.ContainsFunc(able, mendable)
}

// survives reports a place that has the data of a member of the present cluster.
func (v *view) survives(p *place) bool { return p.Data == cluster.WholeData && v.dataOwner(p) != 0 }

// mayRunUnseen reports a host that cannot be inspected, unless its machine is gone or its volume is mounted on another.
func (v *view) mayRunUnseen(p *place) bool {
	volumeHasMoved := v.first(func(other *place) bool {
		return other != p && other.Reachable() && sameVolume(p.HostStatus, other.HostStatus)
	}) != nil
	return !p.Reachable() && !p.Gone && !volumeHasMoved
}

// missingMembers adds the learners, since one may be all that is left of the last writes.
func (v *view) missingMembers() []*place {
	return v.where(func(p *place) bool {
		hasJoined := p.entry != nil && (p.entry.Voter || p.entry.MemberID != 0)
		return v.mayRunUnseen(p) && (hasJoined || !v.Roster.Exists())
	})
}

// restoreAdvice is for a cluster without a quorum: it names the best survivor, and the block to add.
func (v *view) restoreAdvice() string {
	survivors := v.where(v.survives)
	from, advice := `"s3://BUCKET/PREFIX/" # or a folder, or one snapshot`, "No host that can be reached has a member's data. If the others are lost for good, restore a snapshot"
	if len(survivors) > 0 {
		from, advice = `"survivor"`, "If the others are lost for good, rebuild the cluster from the most advanced survivor"
	}
	if best := v.fullestLog(survivors); best != nil {
		advice += fmt.Sprintf(", %q, whose log ends at index %d", best.name, best.Log.End.Index)
		if seen := v.LastSeen.Position.Committed; best.Log.End.Index < seen {
			advice += fmt.Sprintf(". That loses writes: Terraform's state has seen index %d", seen)
		}
	}
	advice += ". " + v.restoreBlock(from)
	if missing := v.missingMembers(); len(missing) > 0 {
		advice += "\n\n" + goneAdvice(missing...)
	}
	return advice
}
