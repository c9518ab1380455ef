package survey

import (
	"context"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// A group's instance is trusted on first use, but this run's first use need not be the cluster's:
// a roster may know the instance already.
// So what a login without a pinned key finds is unverified.
// It is dropped if any roster disputes the key, and is otherwise read again under that key.

// pin remembers the first keys that are known for an instance.
func (s *Survey) pin(h cluster.Host) {
	if _, known := s.knownKeys[h.MachineID]; !known && h.Group.InstanceKey != "" {
		s.knownKeys[h.MachineID] = h
	}
}

// WithKnownKeys gives a host the SSH keys that its instance is known by, if any.
func (s *Survey) WithKnownKeys(h cluster.Host) cluster.Host {
	if pinned, known := s.knownKeys[h.MachineID]; known {
		return h.WithKeysOf(pinned)
	}
	return h
}

func isUnverified(status cluster.HostStatus) bool {
	return status.Host.FirstUse() && status.HostKey != ""
}

// dropImpostors comes before any roster is followed.
// An instance's own roster cannot outvote another's, whatever its epoch.
// Hosts with a pinned key are heard first, so that an impostor whom they expose cannot accuse anyone in turn.
func (s *Survey) dropImpostors(statuses []cluster.HostStatus) {
	proven := slices.DeleteFunc(slices.Clone(statuses), isUnverified)
	s.dropDisputed(statuses, proven)
	s.dropDisputed(statuses, slices.Clone(statuses))
}

func (s *Survey) dropDisputed(statuses, witnesses []cluster.HostStatus) {
	for i, status := range statuses {
		instance := status.Host.MachineID
		for _, witness := range witnesses {
			if isUnverified(status) && witness.Marker != nil &&
				witness.Marker.Roster.Disputes(instance, status.HostKey) {
				s.knownKeys[instance], _ = witness.Marker.Roster.PinOf(instance)
				statuses[i] = cluster.HostStatus{
					Host: s.WithKnownKeys(status.Host), Unreachable: cluster.WrongKey(instance),
				}
			}
		}
	}
}

// pinInstances verifies those keys, once every roster has been heard.
// The second login also checks the bastion's key against the roster's.
func (s *Survey) pinInstances(ctx context.Context, o *cluster.Observed) {
	for _, h := range o.Roster.Hosts() {
		s.pin(h)
	}
	var accepted []int
	for i, status := range o.Hosts {
		if !status.Host.InGroup() || status.HostKey == "" {
			continue
		}
		if isUnverified(status) {
			accepted = append(accepted, i)
		}
		shown := status.Host
		shown.Group.InstanceKey, shown.SSH.BastionKey = status.HostKey, status.BastionKey
		s.pin(shown)
		o.Hosts[i].Host = s.WithKnownKeys(shown)
	}
	if len(accepted) == 0 {
		return
	}
	for n, status := range lists.InParallel(accepted, func(i int) cluster.HostStatus {
		return s.Inspect(ctx, o.Hosts[i].Host)
	}) {
		status.Aliases = o.Hosts[accepted[n]].Aliases
		o.Hosts[accepted[n]] = status
	}
	o.Roster = s.newestRoster(o.Hosts)
}
