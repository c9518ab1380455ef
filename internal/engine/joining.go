package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func (r *run) addLearner(ctx context.Context, s step.AddLearner) error {
	if err := r.checkFirstStart(ctx, s.Process); err != nil {
		return err
	}
	if s.OnNewHost {
		if err := r.checkMachine(ctx, s.Process, r.hostsOfVoters(0)); err != nil {
			return err
		}
	}
	if err := r.checkFirewalls(ctx, r.routesOfNewcomer(s.Host)); err != nil {
		return err
	}
	return askLeader(ctx, r, r.Etcd.AddLearner, s.Host.PeerURL())
}

// join starts a learner for the first time. One that cannot join is taken back.
func (r *run) join(ctx context.Context, s step.Join) error {
	err := r.Hosts.Start(ctx, s.Host, s.Config, s.Bootstrap)
	if err == nil {
		r.joined = append(r.joined, r.Clock.Now())
		err = r.skipStall(ctx, s.Process)
	}
	if err == nil {
		err = r.awaitServing(ctx, s.Host, s.Config)
	}
	if !isVerdict(ctx, err) {
		return err
	}
	if errors.Is(err, errSilent) {
		err = errors.Join(err, r.checkPeerPort(ctx, s.Target))
	}
	return r.takeBack(ctx, s.Target, s.BlankMarker, err)
}

const (
	// votersSettle is how long a voter must have been connected, before etcd counts it for a change of membership.
	votersSettle = 5 * time.Second
	// connectsWithin is how soon after its start a newcomer is usually connected.
	connectsWithin = time.Second
)

// untilAVoterCounts is how long it is pointless to ask again, if etcd has refused because of this run's newcomers.
func (r *run) untilAVoterCounts(refusal error) time.Duration {
	mayNotCountYet := lists.Find(r.joined, func(started time.Time) bool {
		return r.since(started) < votersSettle+connectsWithin
	})
	if mayNotCountYet == nil || !errors.Is(refusal, cluster.ErrVotersTooNew) {
		return 0
	}
	return votersSettle - r.since(*mayNotCountYet)
}

// promote proves that the learner is alive and can be reached, because etcd would promote a dead one.
func (r *run) promote(ctx context.Context, s step.Promote) error {
	if err := r.checkPeerPort(ctx, s.Target); isVerdict(ctx, err) {
		return r.takeBack(ctx, s.Target, s.BlankMarker, err)
	} else if err != nil {
		return err
	}
	if _, problem, err := r.probeServing(ctx, r.observed.StatusOf(s.Host).Endpoint()); problem != nil || err != nil {
		return cmp.Or(err, cluster.Transient(problem))
	}
	return askLeader(ctx, r, r.Etcd.Promote, s.Member)
}

func (r *run) updatePeerURL(ctx context.Context, s step.UpdatePeerURL) error {
	if err := r.checkPeerPort(ctx, s.Target); err != nil {
		return err
	}
	return r.listPeerURL(ctx, s.Target)
}

func (r *run) listPeerURL(ctx context.Context, t step.Target) error {
	return r.withLeader(ctx, func(ctx context.Context, leader cluster.Endpoint) error {
		return r.Etcd.UpdatePeerURL(ctx, leader, t.Member, t.Host.PeerURL())
	})
}

// followAddress lists a member's new peer URL as soon as it listens there. The leader sends a snapshot only to the
// listed URL, so one that fell far behind while its disk moved would never serve. The planner tries again after a
// failure.
func (r *run) followAddress(ctx context.Context, t step.Target) {
	m := r.observed.Member(t.Member)
	hasMoved := m != nil && m.PeerURL != t.Host.PeerURL()
	if !hasMoved || !r.observed.HasQuorum() || !r.observed.MayUpdatePeerURL(*m) {
		return
	}
	err := r.poll(retryPause, requestTimeout).Until(ctx, func() error { return wait.NotYet(r.checkPeerPort(ctx, t)) })
	if begun := r.Clock.Now(); err == nil && r.listPeerURL(ctx, t) == nil {
		r.traceDone(step.UpdatePeerURL{Target: t}, begun)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.alongTheWay = append(r.alongTheWay, step.UpdatePeerURL{Target: t})
	}
}

// checkPeerPort looks for a peer port that is blocked on the way in. Such a member follows the leader over
// the connections that it opens itself, and so looks healthy until it needs a snapshot or a vote.
func (r *run) checkPeerPort(ctx context.Context, t step.Target) error {
	return r.reachedBy(ctx, t.Host, r.hostsOfVoters(t.Member))
}

// hostsOfVoters lists the hosts whose voters serve, but for one member's.
func (r *run) hostsOfVoters(except cluster.ID) (voters []cluster.Host) {
	for _, status := range r.observed.Hosts {
		if m := r.observed.Member(status.AnswersAs); m != nil && m.ServingVoter() && m.ID != except {
			voters = append(voters, status.Host)
		}
	}
	return voters
}

func (r *run) reachedBy(ctx context.Context, h cluster.Host, others []cluster.Host) error {
	return cmp.Or(lists.InParallel(others, func(from cluster.Host) error {
		if err := r.Hosts.Reaches(ctx, from, h.PeerAddress()); err != nil {
			return fmt.Errorf(
				"%s cannot connect to its peer port, %s; check address, peer_port and firewalls (%w)",
				from.Address, h.PeerAddress(), err)
		}
		return nil
	})...)
}

// takeBack removes a learner that cannot join and clears its host, which leaves the cluster as it was.
// The learner has never voted, and its data is only a copy, so that is erased.
func (r *run) takeBack(ctx context.Context, t step.Target, blank cluster.Marker, cause error) error {
	failure := r.withLog(ctx, t.Host, cause)
	ctx, done := uninterrupted(ctx)
	defer done()
	if err := r.removeLearner(ctx, t.Member); err != nil {
		return fmt.Errorf(
			"%w\nThe learner could not be removed again (%s). The next apply finishes or removes it",
			failure, err.Error())
	}
	if err := r.Hosts.Clear(ctx, t.Host, blank, true); err != nil {
		r.Progress(fmt.Sprintf("the host of %q is left for the next apply to clear: %s", t.Name, err))
	}
	r.observed = r.survey.Observe(ctx)
	return fmt.Errorf("%w\nThe learner was removed again, so the cluster is as it was before this step", failure)
}

// removeLearner returns nil only once a quorum shows that the learner is no longer listed.
func (r *run) removeLearner(ctx context.Context, id cluster.ID) error {
	stillListed := errors.New("it is still listed")
	return r.poll(retryPause, retryPatience).Until(ctx, func() error {
		r.observed = r.survey.Observe(ctx)
		switch m := r.observed.Member(id); {
		case !r.observed.HasQuorum():
			return wait.NotYet(errors.Join(errors.New("the cluster has no quorum"), stillListed))
		case m == nil:
			return nil
		case !m.Learner:
			return errors.New("it has become a voter")
		}
		stale, err := r.locks.takeMissing(ctx, r.observed)
		if err != nil || stale || safety.CheckLockMajority(r.observed, r.locks.holds) != nil {
			return errors.New("this apply lost its lock")
		}
		return wait.NotYet(errors.Join(askLeader(ctx, r, r.Etcd.Remove, id), stillListed))
	})
}
