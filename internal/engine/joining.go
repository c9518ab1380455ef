package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// join starts a learner for the first time. One that cannot join is taken back.
func (r *run) join(ctx context.Context, step plan.Step) error {
	t := step.Target()
	err := r.Hosts.Start(ctx, t.Host, t.Launch, step.Bootstrap)
	if err == nil {
		err = r.skipStall(ctx, t)
	}
	if err == nil {
		err = r.awaitServing(ctx, t.Host, t.Launch)
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, cluster.ErrTransient) {
		return err
	}
	if errors.Is(err, errSilent) {
		err = errors.Join(err, r.checkPeerPort(ctx, t))
	}
	return r.takeBack(ctx, t, err)
}

// promote proves that the learner is alive and can be reached, because etcd would promote a dead one.
func (r *run) promote(ctx context.Context, t plan.Target) error {
	if err := r.checkPeerPort(ctx, t); err != nil {
		if ctx.Err() != nil || errors.Is(err, cluster.ErrTransient) {
			return err
		}
		return r.takeBack(ctx, t, err)
	}
	at := ownEndpoint(*r.observed.StatusOf(t.Host))
	probe, err := r.probe(ctx, at, probeTimeout)
	if problem, err := r.notServing(ctx, at, probe, err); err != nil {
		return err
	} else if problem != "" {
		return cluster.Transient(errors.New(problem))
	}
	return r.request(ctx, plan.Step{Kind: plan.Promote, Targets: []plan.Target{t}})
}

// followAddress lists a member's new peer URL as soon as it listens there. The leader sends a snapshot only
// to the listed URL, so one that fell far behind while its disk moved would never serve. The planner tries again after a failure.
func (r *run) followAddress(ctx context.Context, t plan.Target) {
	if m := r.observed.Member(t.Member); m == nil || m.PeerURL == t.Host.PeerURL() || !r.observed.HasQuorum() {
		return
	}
	for begun := r.Clock.Now(); r.checkPeerPort(ctx, t) != nil; {
		if r.since(begun) > requestTimeout || r.Clock.Pause(ctx, retryPause) != nil {
			return
		}
	}
	step, begun := plan.Step{Kind: plan.UpdatePeerURL, Targets: []plan.Target{t}}, r.Clock.Now()
	if r.request(ctx, step) == nil {
		r.Progress(fmt.Sprintf("step done: %s (%s)", step, r.since(begun).Round(time.Millisecond)))
	}
}

// checkPeerPort looks for a peer port that is blocked on the way in. Such a member follows the leader over
// the connections that it opens itself, and so looks healthy until it needs a snapshot or a vote.
func (r *run) checkPeerPort(ctx context.Context, t plan.Target) error {
	var voters []cluster.Host
	for _, status := range r.observed.Hosts {
		if m := r.observed.Member(status.AnswersAs); m != nil && m.Serving && !m.Learner && m.ID != t.Member {
			voters = append(voters, status.Host)
		}
	}
	return r.reachedBy(ctx, t.Host, voters)
}

func (r *run) reachedBy(ctx context.Context, h cluster.Host, others []cluster.Host) error {
	for i, err := range inParallel(others, func(from cluster.Host) error { return r.Hosts.Reaches(ctx, from, h.PeerAddress()) }) {
		if err != nil {
			return fmt.Errorf("%s cannot connect to its peer port, %s; check address, peer_port and firewalls (%w)", others[i].Address, h.PeerAddress(), err)
		}
	}
	return nil
}

// takeBack removes a learner that cannot join and clears its host, which leaves the cluster as it was.
func (r *run) takeBack(ctx context.Context, t plan.Target, cause error) error {
	failure := r.withLog(ctx, t.Host, cause)
	ctx, done := uninterrupted(ctx)
	defer done()
	if err := r.removeLearner(ctx, t); err != nil {
		return fmt.Errorf("%w\nThe learner could not be removed again (%s). The next apply finishes or removes it", failure, err.Error())
	}
	if err := r.Hosts.Clear(ctx, t.Host, t.Marker, true); err != nil {
		r.Progress(fmt.Sprintf("the host of %q is left for the next apply to clear: %s", t.Name, err))
	}
	r.observed = r.survey.observe(ctx)
	return fmt.Errorf("%w\nThe learner was removed again, so the cluster is as it was before this step", failure)
}

// removeLearner returns nil only once a quorum shows that the learner is no longer listed.
func (r *run) removeLearner(ctx context.Context, t plan.Target) error {
	err := errors.New("the cluster has no quorum")
	for begun := r.Clock.Now(); r.since(begun) < retryPatience; {
		r.observed = r.survey.observe(ctx)
		switch m := r.observed.Member(t.Member); {
		case !r.observed.HasQuorum():
		case m == nil:
			return nil
		case !m.Learner:
			return errors.New("it has become a voter")
		default:
			if stale, lockErr := r.locks.ensure(ctx, r.observed); lockErr != nil || stale {
				return errors.New("this apply lost its lock")
			}
			if err = r.request(ctx, plan.Step{Kind: plan.Remove, Targets: []plan.Target{t}}); err == nil {
				continue
			}
		}
		if pauseErr := r.Clock.Pause(ctx, retryPause); pauseErr != nil {
			break
		}
	}
	return errors.Join(err, errors.New("it is still listed"))
}
