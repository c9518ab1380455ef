package engine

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

func onProbation(status cluster.HostStatus) bool {
	return status.Host.FirstUse() && status.HostKey != ""
}

// dropImpostors comes before any roster is followed. An instance's own roster cannot outvote another's, whatever its epoch.
// Hosts with a pinned key are heard first, so that an impostor whom they expose cannot accuse anyone in turn.
func (s *survey) dropImpostors(statuses []cluster.HostStatus) {
	proven := slices.DeleteFunc(slices.Clone(statuses), onProbation)
	s.dropDisputed(statuses, proven)
	s.dropDisputed(statuses, slices.Clone(statuses))
}

func (s *survey) dropDisputed(statuses, witnesses []cluster.HostStatus) {
	for i, status := range statuses {
		instance := status.Host.MachineID
		for _, witness := range witnesses {
			if onProbation(status) && witness.Marker != nil && witness.Marker.Roster.Disputes(instance, status.HostKey) {
				s.pins[instance], _ = witness.Marker.Roster.PinOf(instance)
				statuses[i] = cluster.HostStatus{Host: s.withPins(status.Host), Unreachable: cluster.WrongKey(instance)}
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
	for i, status := range o.Hosts {
		if !status.Host.InGroup() || status.HostKey == "" {
			continue
		}
		if onProbation(status) {
			accepted = append(accepted, i)
		}
		shown := status.Host
		shown.Group.InstanceKey, shown.SSH.BastionKey = status.HostKey, status.BastionKey
		s.pin(shown)
		o.Hosts[i].Host = s.withPins(shown)
	}
	if len(accepted) == 0 {
		return
	}
	for n, status := range inParallel(accepted, func(i int) cluster.HostStatus { return s.inspect(ctx, o.Hosts[i].Host) }) {
		status.Aliases = o.Hosts[accepted[n]].Aliases
		o.Hosts[accepted[n]] = status
	}
	o.Roster = s.newestRoster(o.Hosts)
}
