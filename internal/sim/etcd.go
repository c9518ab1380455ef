package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// stableEndpoint is a balancer that leads to a voter that serves, on a host of the configuration.
// A real one would reach each in time, so this one prefers those that still have their data.
const stableEndpoint = "balancer.test:2379"

var (
	errUnhealthy = cluster.Transient(cluster.ErrVotersTooNew)
	errNotFound  = cluster.Transient(errors.New("etcdserver: member not found"))
	errURLExists = cluster.Transient(errors.New("etcdserver: Peer URLs already exists"))
)

func (s *session) dial(at cluster.Endpoint) (*process, error) {
	if at.Via != (cluster.Host{}) {
		if _, err := s.reach(at.Via); err != nil {
			return nil, err
		}
	}
	p := s.listener(at.Address)
	if at.Address == stableEndpoint {
		for _, candidate := range s.processes() {
			isBehindIt := s.follows(candidate) && candidate.group.votes(candidate.id) && s.seatAt(candidate.folder) != nil
			if isBehindIt && (p == nil || candidate.folder.data != nil) {
				p = candidate
			}
		}
	}
	switch {
	case p == nil:
		return nil, cluster.Transient(errors.New("connection refused"))
	case p.hung || !p.published && time.Since(p.since) > time.Second:
		return nil, errHangs
	case !p.published:
		return nil, cluster.Transient(errors.New("not serving yet"))
	case p.folder.certificates == nil || p.folder.certificates.NotAfter.Before(time.Now()):
		return nil, errors.New("tls: bad certificate")
	}
	return p, nil
}

func (s *session) Probe(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error) {
	var probe cluster.Probe
	err := s.look(ctx, "probe "+at.Address, func() error {
		p, err := s.dial(at)
		if err == nil {
			probe = s.status(p)
		}
		return err
	})
	if probe.Unreadable != "" {
		_ = s.Pause(ctx, time.Second)
	}
	return probe, err
}

func (w *world) status(p *process) cluster.Probe {
	g := p.group
	probe := cluster.Probe{ClusterID: g.id, MemberID: p.id, Version: p.launch.Version, Committed: p.applied, Applied: p.applied, Revision: p.revision()}
	probe.Learner = slices.ContainsFunc(p.members, func(m cluster.Member) bool { return m.ID == p.id && m.Learner })
	if p.launch.Version.Minor > 5 {
		probe.Storage = p.version
	}
	if !probe.Learner {
		probe.Members = slices.Clone(p.members)
	}
	switch {
	case w.follows(p):
		probe.Leader = g.leader.id
	case !probe.Learner:
		probe.Unreadable = "no leader"
	}
	if p == g.leader {
		probe.ClusterVersion, probe.Downgrade = g.version, g.downgrade
	}
	return probe
}

func (s *session) Identify(ctx context.Context, at cluster.Endpoint) (clusterID, memberID cluster.ID, err error) {
	err = s.look(ctx, "identify "+at.Address+at.Via.Address, func() error {
		p, err := s.dial(at)
		if err == nil {
			clusterID, memberID = p.group.id, p.id
		}
		return err
	})
	return clusterID, memberID, err
}

func (s *session) KeepBusy(ctx context.Context, at cluster.Endpoint) (func() bool, error) {
	return func() bool { return true }, s.look(ctx, "keep busy "+at.Address, func() error {
		_, err := s.dial(at)
		return err
	})
}

// propose runs a request that needs a quorum.
func (s *session) propose(at cluster.Endpoint, do func(*process) error) func() error {
	return func() error {
		p, err := s.dial(at)
		switch {
		case err != nil:
			return err
		case !s.follows(p):
			return errHangs
		case !p.group.votes(p.id):
			return cluster.Transient(errors.New("etcdserver: rpc not supported for learner"))
		}
		return do(p)
	}
}

func (s *session) Nudge(ctx context.Context, at cluster.Endpoint) error {
	return s.look(ctx, "nudge "+at.Address, s.propose(at, func(*process) error { return nil }))
}

func (s *session) TryWrite(ctx context.Context, at cluster.Endpoint) error { return s.Nudge(ctx, at) }

func (s *session) AddLearner(ctx context.Context, at cluster.Endpoint, url string) error {
	return s.act(ctx, "add learner "+url, s.propose(at, func(p *process) error {
		g, limit := p.group, 8
		if slices.ContainsFunc(s.running(g), func(p *process) bool { return p.launch.Version.Minor == 5 || p.folder.path == strangerFolder }) {
			limit = 1
		}
		switch n := g.voters(); {
		case n > 1 && s.settled(p) < majority(n+1):
			return errUnhealthy
		case slices.ContainsFunc(g.members, func(m cluster.Member) bool { return m.PeerURL == url }):
			return errURLExists
		case len(g.members)-n >= limit:
			return errors.New("etcdserver: too many learner members in cluster")
		}
		g.members = append(slices.Clone(g.members), cluster.Member{ID: s.newID(), PeerURL: url, Learner: true})
		return nil
	}))
}

// Promote takes any learner that once caught up, dead or alive, as etcd does.
func (s *session) Promote(ctx context.Context, at cluster.Endpoint, id cluster.ID) error {
	return s.act(ctx, "promote "+id.String(), s.propose(at, func(p *process) error {
		switch m := p.group.member(id); {
		case m == nil:
			return errNotFound
		case !m.Learner || !m.Started():
			return cluster.Transient(errors.New("etcdserver: can only promote a learner member which is in sync with leader"))
		case s.race.struckMember(id): // the provider saw it up
		case !s.follows(s.processOf(p.group, id)):
			s.violate("the learner %s is promoted while it is down", id)
		case !s.processOf(p.group, id).dialable():
			s.violate("the learner %s is promoted, though no voter can connect to it", id)
		}
		p.group.update(id, func(m *cluster.Member) { m.Learner = false })
		return nil
	}))
}

func (s *session) Remove(ctx context.Context, at cluster.Endpoint, id cluster.ID) error {
	return s.act(ctx, "remove "+id.String(), s.propose(at, func(p *process) error {
		g, target := p.group, s.processOf(p.group, id)
		switch {
		case g.member(id) == nil:
			return errNotFound
		case g.votes(id) && target != nil && s.linked(p, target) && s.settled(p)-1 < majority(g.voters()-1):
			return errUnhealthy
		}
		s.checkRemovable(g, id)
		g.remove(id)
		return nil
	}))
}

func (s *session) MoveLeader(ctx context.Context, at cluster.Endpoint, id cluster.ID) error {
	return s.act(ctx, "move leader to "+id.String(), s.propose(at, func(p *process) error {
		heir := s.processOf(p.group, id)
		switch {
		case p != p.group.leader:
			return cluster.Transient(errors.New("etcdserver: not leader"))
		case !p.group.votes(id):
			return cluster.Transient(errors.New("etcdserver: bad leader transferee"))
		case !s.follows(heir):
			return errHangs
		}
		p.group.leader = heir
		return nil
	}))
}

func (s *session) UpdatePeerURL(ctx context.Context, at cluster.Endpoint, id cluster.ID, url string) error {
	return s.act(ctx, "update "+id.String()+" to "+url, s.propose(at, func(p *process) error {
		switch {
		case p.group.member(id) == nil:
			return errNotFound
		case slices.ContainsFunc(p.group.members, func(m cluster.Member) bool { return m.PeerURL == url && m.ID != id }):
			return errURLExists
		}
		p.group.update(id, func(m *cluster.Member) { m.PeerURL = url })
		return nil
	}))
}

func (s *session) EnableDowngrade(ctx context.Context, at cluster.Endpoint, target cluster.Minor) error {
	return s.act(ctx, "enable downgrade", s.propose(at, func(p *process) error {
		if p.group.downgrade != 0 || target != p.group.version-1 {
			return errors.New("etcdserver: invalid downgrade target version")
		}
		p.group.downgrade = target
		return nil
	}))
}

func (s *session) CancelDowngrade(ctx context.Context, at cluster.Endpoint) error {
	return s.act(ctx, "cancel downgrade", s.propose(at, func(p *process) error {
		p.group.downgrade = 0
		return nil
	}))
}
