package ops

import (
	"context"
	"errors"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

// inspectTimeout ends the wait for a machine that accepts commands but hangs, as on a failed disk.
const inspectTimeout = 30 * time.Second

// Inspect keeps the roster and the certificates that it finds, but only from a machine that has proved its host key.
func (s *session) Inspect(ctx context.Context, h cluster.Host) (cluster.Inspection, error) {
	h = s.rosters.pinned(h)
	var found host.Findings
	err := s.at(ctx, h, func(p *host.Place) (err error) {
		ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
		defer cancel()
		found, err = p.Inspect(ctx, s.issuers())
		return err
	})
	if err != nil {
		return cluster.Inspection{}, err
	}
	if h.InGroup() {
		found.HostKey, found.BastionKey = s.machines.shownKeys(h)
	}
	if h.FirstUse() {
		if found.Marker != nil && found.Marker.Roster.Disputes(h.MachineID, found.HostKey) {
			return cluster.Inspection{}, cluster.Transient(errors.New(cluster.WrongKey(h.MachineID)))
		}
		return found.Inspection, nil
	}
	s.learn(h, found)
	if found.Marker != nil {
		s.rosters.add(found.Marker.Roster)
		s.recalled.add(found.Marker.Roster)
	}
	return found.Inspection, nil
}

// checkLead fails an import whose first login, which knew no key, was to a group's instance that the cluster knows by another.
func (s *session) checkLead(ctx context.Context, lead cluster.Host, observed cluster.Observed) error {
	for _, status := range observed.Hosts {
		if status.Marker == nil {
			continue
		}
		for _, listed := range status.Marker.Roster.Hosts() {
			if !listed.InGroup() || listed.SSH.HostKey != "" || listed.Location() != lead.Location() {
				continue
			}
			// A successor may have taken the address, and has a key of its own.
			present, _ := s.engine.Locate(ctx, listed, cluster.Roster{})
			shown, _ := s.machines.shownKeys(lead)
			if len(present) > 0 && status.Marker.Roster.Disputes(present[0].MachineID, shown) {
				return errors.New(cluster.WrongKey(present[0].MachineID) + ". Name another host of the cluster")
			}
		}
	}
	return nil
}
