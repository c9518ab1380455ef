package plan

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func (v *view) placeOf(m cluster.Member) *place {
	return v.first(func(p *place) bool { return p.member != nil && p.member.ID == m.ID })
}

// space takes the quota from the launch where it can: 3.5 does not tell it, and a forecast changes only the launch.
func (v *view) space(m cluster.Member) cluster.Space {
	space := m.Space
	if p := v.placeOf(m); p != nil && p.Process != nil && !p.Edited {
		space.Quota = p.Process.Flags.Quota()
	}
	return space
}

// checkQuota refuses to lower the quota to where the database fills it. One member over its quota stops all writes.
func checkQuota(v *view) Decision {
	if !v.ownsSettings() {
		return Decision{}
	}
	quota := v.settings().Flags.Quota()
	overfilled := slices.DeleteFunc(slices.Clone(v.Members), func(m cluster.Member) bool {
		present := v.space(m)
		return present.Size == 0 || !cluster.QuotaIsLower(quota, present.Quota) || cluster.Space{Size: present.Size, Quota: quota}.HasRoom()
	})
	if len(overfilled) == 0 {
		return Decision{}
	}
	return refuse(cluster.Unsupported, "a quota of %d bytes (%s) leaves no room for writes, so etcd would refuse them all:\n%s\nGive a higher %s. To lower it that far, delete keys, compact and defragment first.",
		quota, cluster.Mebibytes(quota), v.describeSpace(overfilled), cluster.QuotaFlag)
}

// AfterPutBack gives the step that disarms the NOSPACE alarm of a change that was undone, if every member has room again.
func AfterPutBack(observed cluster.Observed) Decision {
	v := newView(cluster.Wanted{UID: observed.Roster.UID, Owner: bystander}, observed)
	return v.gated(disarmNoSpace(v))
}

// cramped lists the members that would raise NOSPACE again, or may.
func (v *view) cramped() []cluster.Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m cluster.Member) bool { return m.Version.Minor == 0 || v.space(m).HasRoom() })
}

// defragCures reports that every cramped member can be defragmented now, and has room afterwards.
func (v *view) defragCures() bool {
	return v.allServing() && !slices.ContainsFunc(v.cramped(), func(m cluster.Member) bool {
		p := v.placeOf(m)
		return p == nil || !p.holds || m.Learner || !v.space(m).DefragMakesRoom() || slices.Contains(v.ThisRun.Action.Defragmented, m.ID)
	})
}

// clearNoSpace comes after the roll that raises the quota. Where nothing makes room it has no work, and the report gives the way out.
func clearNoSpace(v *view) Decision {
	if !v.ownsSettings() {
		return Decision{}
	}
	if v.Alarmed(cluster.NoSpaceAlarm) && len(v.cramped()) > 0 && v.defragCures() {
		p := v.leaderLast(v.where(func(p *place) bool { return p.member != nil && !v.space(*p.member).HasRoom() }))
		return v.afterLeaderMoves(p, Step{Kind: Defragment, Why: "to get below its quota", Targets: []Target{p.target()}})
	}
	return disarmNoSpace(v)
}

func disarmNoSpace(v *view) Decision {
	if !v.Alarmed(cluster.NoSpaceAlarm) || len(v.cramped()) > 0 {
		return Decision{}
	}
	return take(Step{Kind: DisarmNoSpace})
}
