package engine

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// unfinished keeps an apply from succeeding while work on a host was left undone.
// The planner works around a host that it cannot use, so that the other members are still repaired.
func (r *run) unfinished() *cluster.Refusal {
	for _, step := range r.cutShort {
		for _, t := range step.Targets {
			if status := r.observed.StatusOf(t.Host); status != nil && !status.Reachable() && !status.Gone && r.observed.Member(t.Member) != nil {
				return cluster.Refuse(cluster.Unreachable, "could not %s: the host of %q went out of reach halfway, so the member may be stopped (%s). Bring it back and apply again.",
					step, t.Name, status.Unreachable)
			}
		}
	}
	for _, entry := range r.observed.Roster.Entries {
		status := r.observed.StatusOf(entry.Host)
		switch {
		case status == nil || status.Reachable() || status.Gone || entry.Leaving:
		case r.survey.unwritable[status.Host.Location()] != nil && r.survey.isFixed(*status):
			return cluster.Refuse(cluster.Unsupported, "could not look after %q at %s: %s\nThe other members were dealt with. Free or repair that disk, or replace the host, and apply again.",
				entry.Name, status.Host.Address, status.Unreachable)
		case slices.Contains(r.Promised, entry.Host.ID) && !slices.Contains(r.tended, entry.Host.ID):
			return cluster.Refuse(cluster.Unreachable, "the plan's steps for %q were not taken, because its host has gone out of reach (%s). Bring it back or replace it, and apply again.",
				entry.Name, status.Unreachable)
		}
	}
	return nil
}
