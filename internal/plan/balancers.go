package plan

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

// balancers are the wanted target groups that could be described.
func (v *view) balancers() []cloud.TargetGroup {
	return slices.DeleteFunc(slices.Clone(v.TargetGroups), func(g cloud.TargetGroup) bool {
		return g.Trouble != "" || !slices.Contains(v.settings().TargetGroups, g.ID)
	})
}

// takesClients reports a member that belongs in the target groups now. A learner refuses most requests.
func (v *view) takesClients(p *place) bool {
	return p.wanted && (p.mine || v.ownsSettings()) && p.voter() && p.serving() && !p.leaving()
}

func listing(g cloud.TargetGroup, p *place) cloud.BalancerTarget {
	return cloud.BalancerTarget{TargetGroup: g.ID, Target: p.Host.TargetIn(g)}
}

func registered(health cloud.TargetHealth) bool { return health != "" && health != cloud.Draining }

// nextListings remembers a target from before it is registered until it has left its group.
func (v *view) nextListings() []cloud.BalancerTarget {
	balancerTargets := slices.DeleteFunc(slices.Clone(v.Roster.BalancerTargets), func(l cloud.BalancerTarget) bool {
		group := v.TargetGroup(l.TargetGroup)
		return group != nil && group.Trouble == "" && !isListed(*group, l)
	})
	for _, group := range v.balancers() {
		// The roster that listed a machine may have been lost with it.
		for _, p := range v.where(func(p *place) bool { return p.wanted && p.voter() || p.Gone && isListed(group, listing(group, p)) }) {
			balancerTargets = append(balancerTargets, listing(group, p))
		}
	}
	slices.SortFunc(balancerTargets, func(a, b cloud.BalancerTarget) int {
		return cmp.Or(cmp.Compare(a.TargetGroup, b.TargetGroup), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Port, b.Port))
	})
	return slices.Compact(balancerTargets)
}

func isListed(g cloud.TargetGroup, l cloud.BalancerTarget) bool {
	return slices.ContainsFunc(g.Targets, func(r cloud.Registration) bool { return r.Target == l.Target && registered(r.Health) })
}

// onTargets makes a step for the places that match in any of the target groups.
func (v *view) onTargets(kind Kind, match func(cloud.TargetGroup, *place) bool) Decision {
	step := Step{Kind: kind}
	for _, p := range v.places {
		before := len(step.Listings)
		for _, group := range v.balancers() {
			if match(group, p) {
				step.Listings = append(step.Listings, listing(group, p))
			}
		}
		if len(step.Listings) > before {
			step.Targets = append(step.Targets, p.target())
		}
	}
	if len(step.Targets) == 0 {
		return Decision{}
	}
	return take(step)
}

// awaitBalancers keeps a member that takes traffic until all that stay take it too.
func (v *view) awaitBalancers(leaver *place, going []*place) Decision {
	return v.onTargets(Register, func(g cloud.TargetGroup, p *place) bool {
		carries := leaver.Host.HealthIn(g) == cloud.Healthy || leaver.Host.HealthIn(g) == cloud.Unproven && !anyHealthy(g)
		return carries && v.takesClients(p) && !slices.Contains(going, p) && p.Host.HealthIn(g) != cloud.Healthy
	})
}

func anyHealthy(g cloud.TargetGroup) bool {
	return slices.ContainsFunc(g.Targets, func(r cloud.Registration) bool { return r.Health == cloud.Healthy })
}

// drain leaves a member in a target group that has nobody else to send clients to.
func (v *view) drain(going []*place) Decision {
	return v.onTargets(Drain, func(g cloud.TargetGroup, p *place) bool {
		relief := v.first(func(other *place) bool {
			return !slices.Contains(going, other) && other.serving() && other.Host.HealthIn(g) == cloud.Healthy
		})
		return slices.Contains(going, p) && p.Host.HealthIn(g) != "" && relief != nil
	})
}

// balance registers the voters that are missing, and then takes out what is left of former ones.
func balance(v *view) Decision {
	if missing := v.onTargets(Register, func(g cloud.TargetGroup, p *place) bool {
		return v.takesClients(p) && !registered(p.Host.HealthIn(g))
	}); !missing.Done() {
		return missing
	}
	former := slices.DeleteFunc(slices.Clone(v.Roster.BalancerTargets), func(l cloud.BalancerTarget) bool {
		group := v.TargetGroup(l.TargetGroup)
		if group == nil || !isListed(*group, l) {
			return true
		}
		return slices.Contains(v.settings().TargetGroups, l.TargetGroup) && v.first(func(p *place) bool { return p.kept() && p.voter() && listing(*group, p) == l }) != nil
	})
	if len(former) == 0 {
		return Decision{}
	}
	return take(Step{Kind: Deregister, Listings: former})
}
