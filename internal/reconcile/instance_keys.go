package reconcile

import (
	"context"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// A group's instance is trusted on first use, but this run's first use need not be the cluster's: a roster may know the instance already.
// So what a login without a pinned key finds is on probation. It is dropped if any roster disputes the key, and is otherwise read again under that key.

// pin remembers the first keys that are known for an instance.
func (s *survey) pin(h cluster.Host) {
	if _, known := s.pins[h.MachineID]; !known && h.Group.InstanceKey != "" {
		s.pins[h.MachineID] = h
	}
}

func (s *survey) withPins(h cluster.Host) cluster.Host {
	if pinned, known := s.pins[h.MachineID]; known {
		return h.WithKeysOf(pinned)
	}
	return h
}

func onProbation(site cluster.Site) bool { return site.Host.FirstUse() && site.HostKey != "" }

// dropImpostors comes before any roster is followed. An instance's own roster cannot outvote another's, whatever its epoch.
// Hosts with a pinned key are heard first, so that an impostor whom they expose cannot accuse anyone in turn.
func (s *survey) dropImpostors(sites []cluster.Site) {
	proven := slices.DeleteFunc(slices.Clone(sites), onProbation)
	s.dropDisputed(sites, proven)
	s.dropDisputed(sites, slices.Clone(sites))
}

func (s *survey) dropDisputed(sites, witnesses []cluster.Site) {
	for i, site := range sites {
		instance := site.Host.MachineID
		for _, witness := range witnesses {
			if onProbation(site) && witness.Marker != nil && witness.Marker.Roster.Disputes(instance, site.HostKey) {
				s.pins[instance], _ = witness.Marker.Roster.PinOf(instance)
				sites[i] = cluster.Site{Host: s.withPins(site.Host), Unreachable: cluster.WrongKey(instance)}
			}
		}
	}
}

// pinInstances ends the probation, once every roster has been heard. The second login also checks the bastion's key against the roster's.
func (s *survey) pinInstances(ctx context.Context, o *cluster.Observed) {
	for _, h := range o.Roster.Hosts() {
		s.pin(h)
	}
	var accepted []int
	for i, site := range o.Sites {
		if !site.Host.InGroup() || site.HostKey == "" {
			continue
		}
		if onProbation(site) {
			accepted = append(accepted, i)
		}
		shown := site.Host
		shown.Group.InstanceKey, shown.SSH.BastionKey = site.HostKey, site.BastionKey
		s.pin(shown)
		o.Sites[i].Host = s.withPins(shown)
	}
	if len(accepted) == 0 {
		return
	}
	for n, site := range inParallel(accepted, func(i int) cluster.Site { return s.inspect(ctx, o.Sites[i].Host) }) {
		site.Aliases = o.Sites[accepted[n]].Aliases
		o.Sites[accepted[n]] = site
	}
	o.Roster = s.newestRoster(o.Sites)
}
