package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

const (
	// startPatience is how long a member may run without serving and without its data growing.
	// It gets patiencePerGiB more for its size, since etcd reads the whole database before it serves.
	startPatience  = 30 * time.Second
	patiencePerGiB = time.Minute
	inspectEvery   = 500 * time.Millisecond
	// undoTimeout bounds work that goes on after an interrupt, because stopping halfway would leave a member down.
	undoTimeout = 3 * time.Minute
)

var (
	errExited = errors.New("etcd exited")
	errSilent = errors.New("etcd runs but does not serve")
)

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
}

// awaitServing waits until a member that was just started serves, exits or makes no more progress.
func (r *run) awaitServing(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error {
	at := cluster.Endpoint{Address: process.ClientAddress(), Via: h}
	inspected, progressed := r.Clock.Now(), r.Clock.Now()
	var size int64
	var applied uint64
	for {
		probe, err := r.probe(ctx, at, probeTimeout)
		problem, err := r.notServing(ctx, at, probe, err)
		if problem == "" {
			return err
		}
		if probe.Learner && probe.Applied > applied {
			applied, progressed = probe.Applied, r.Clock.Now()
		}
		if r.since(inspected) >= inspectEvery {
			found, err := r.Hosts.Inspect(ctx, h)
			switch {
			case err != nil:
				return cluster.Transient(err)
			case !found.Running:
				return errExited
			case found.DataKiB > size+1024:
				size, progressed = found.DataKiB, r.Clock.Now()
			case r.since(progressed) > startPatience+patiencePerGiB*time.Duration(size>>20):
				return fmt.Errorf("%w (%s)", errSilent, problem)
			}
			inspected = r.Clock.Now()
			// A member that received a snapshot in an idle cluster is stuck until the next entry.
			_, _ = r.nudge(ctx)
		}
		if err := r.Clock.Pause(ctx, 40*time.Millisecond); err != nil {
			return err
		}
	}
}

// notServing says what is wrong with a member, or nothing. It fails if the leader last observed can no longer tell.
func (r *run) notServing(ctx context.Context, at cluster.Endpoint, probe cluster.Probe, err error) (string, error) {
	switch {
	case err != nil:
		return err.Error(), nil
	case r.observed.Roster.ClusterID != 0 && probe.ClusterID != r.observed.Roster.ClusterID:
		return "it answers for another cluster", nil
	case !probe.Learner:
		return probe.Unreadable, nil
	}
	committed, err := r.nudge(ctx)
	if err != nil {
		return "", cluster.Transient(err)
	}
	return r.lag(ctx, at, probe.Applied, committed), nil
}

// nudge commits an entry and returns an index at or after it. Only a member that is alive and connected can reach that.
func (r *run) nudge(ctx context.Context) (uint64, error) {
	leader, err := r.leader()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := r.Etcd.Nudge(ctx, leader); err != nil {
		return 0, err
	}
	probe, err := r.Etcd.Probe(ctx, leader)
	return probe.Committed, err
}

func (r *run) startAndAwait(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, bootstrap cluster.Bootstrap) error {
	if err := r.Hosts.Start(ctx, h, process, bootstrap); err != nil {
		return err
	}
	return r.awaitServing(ctx, h, process)
}

// withLog makes a failure final, and quotes the member's log.
func (r *run) withLog(ctx context.Context, h cluster.Host, failure error) error {
	return quoteLog(failure, r.Hosts.Log(ctx, h))
}

func quoteLog(failure error, log cluster.Log) error {
	if log.Tail == "" {
		return errors.New(failure.Error() + ". Its log is empty")
	}
	return errors.New(failure.Error() + ". Its log ends:\n\n" + log.Tail + "\n")
}

// found starts the founders. If one fails it stops them all, so that a failed Create leaves no cluster running.
func (r *run) found(ctx context.Context, step plan.Step) error {
	if err := onEach(step.Targets, func(t plan.Target) error { return r.checkFirstLaunch(ctx, t) }); err != nil {
		return err
	}
	together, giveUp := context.WithCancel(ctx)
	defer giveUp()
	// Founders that start at the same moment each wait a second for every other to say whether it knows them.
	turns := map[cluster.Location]chan struct{}{}
	for _, t := range step.Targets {
		turns[t.Host.Location()] = make(chan struct{})
	}
	err := onEach(step.Targets, func(t plan.Target) error {
		if i := slices.IndexFunc(step.Targets, func(other plan.Target) bool { return other.Host == t.Host }); i > 0 {
			<-turns[step.Targets[i-1].Host.Location()]
		}
		var err error
		if !r.observed.StatusOf(t.Host).Running {
			err = r.Hosts.Start(ctx, t.Host, t.Launch, step.Bootstrap)
		}
		close(turns[t.Host.Location()])
		if err == nil {
			err = r.awaitServing(together, t.Host, t.Launch)
		}
		if err == nil {
			err = r.checkWrites(together, t.Host, t.Launch)
		}
		if err == nil || together.Err() != nil {
			return nil
		}
		giveUp()
		return r.withLog(ctx, t.Host, err)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = onEach(step.Targets, func(t plan.Target) error { return r.checkFounderPort(ctx, t, step.Targets) })
	}
	if err != nil {
		_ = onEach(step.Targets, func(t plan.Target) error { return r.Hosts.Stop(ctx, t.Host, true) }) // the next Create copes with any that still run
	}
	return err
}

func (r *run) checkFounderPort(ctx context.Context, t plan.Target, founders []plan.Target) error {
	var others []cluster.Host
	for _, other := range founders {
		if other.Host != t.Host {
			others = append(others, other.Host)
		}
	}
	if err := r.reachedBy(ctx, t.Host, others); err != nil {
		return r.withLog(ctx, t.Host, err)
	}
	return nil
}

// startStopped starts those that must not take part in the first election only once the others have held it.
func (r *run) startStopped(ctx context.Context, targets []plan.Target) error {
	first := slices.DeleteFunc(slices.Clone(targets), func(t plan.Target) bool { return t.StartsLate })
	late := slices.DeleteFunc(slices.Clone(targets), func(t plan.Target) bool { return !t.StartsLate })
	if err := r.revive(ctx, first); err != nil {
		return err
	}
	return r.revive(ctx, late)
}

// revive starts members on their data. One that exits through no fault of its host is noted as damaged, for the planner to rebuild.
// One that runs without serving is left to the planner too: it may be waiting for a quorum.
func (r *run) revive(ctx context.Context, targets []plan.Target) error {
	damaged := make(chan cluster.ID, len(targets))
	err := onEach(targets, func(t plan.Target) error {
		err := r.Hosts.Start(ctx, t.Host, t.Launch, cluster.Bootstrap{})
		if err == nil {
			r.followAddress(ctx, t)
			err = r.awaitServing(ctx, t.Host, t.Launch)
		}
		if errors.Is(err, errExited) && t.Fallback != nil {
			err = r.startAndAwait(ctx, t.Host, *t.Fallback, cluster.Bootstrap{})
		}
		if errors.Is(err, errSilent) && !r.observed.HasQuorum() {
			return nil
		}
		if !errors.Is(err, errExited) && !errors.Is(err, errSilent) {
			return err
		}
		log := r.Hosts.Log(ctx, t.Host)
		if errors.Is(err, errSilent) || log.BlamesHost || !t.Rebuildable {
			return quoteLog(err, log)
		}
		r.Progress(fmt.Sprintf("%q cannot start on its data: %s", t.Name, quoteLog(err, log)))
		damaged <- t.Member
		return r.Hosts.Stop(ctx, t.Host, true)
	})
	close(damaged)
	for id := range damaged {
		r.learned.Damaged = append(r.learned.Damaged, id)
	}
	return err
}

// restart stops a member and starts it again. If a change keeps it from serving or from taking writes, it is put back as it was.
func (r *run) restart(ctx context.Context, t plan.Target) error {
	if err := r.Hosts.CheckProcess(ctx, t.Host, t.Launch); err != nil {
		return err
	}
	whole, done := uninterrupted(ctx)
	defer done()
	if err := r.Hosts.Stop(whole, t.Host, false); err != nil {
		return err
	}
	if t.Undo == nil {
		return r.revive(ctx, []plan.Target{t})
	}
	var err error
	if t.Undo.Version.Minor == 5 && t.Launch.Version.Minor > 5 {
		err = r.Hosts.CheckV2Data(whole, t.Host, *t.Undo)
	}
	if err == nil {
		if err = r.Hosts.Start(whole, t.Host, t.Launch, cluster.Bootstrap{}); err == nil {
			err = r.awaitServing(ctx, t.Host, t.Launch)
		}
		if err == nil && len(t.Undo.Changes(t.Launch)) > 0 {
			err = r.checkWrites(ctx, t.Host, t.Launch)
		}
		if err == nil || ctx.Err() != nil || errors.Is(err, cluster.ErrTransient) {
			return err
		}
		err = r.withLog(ctx, t.Host, err)
	}
	return r.putBack(ctx, t, err)
}

func (r *run) putBack(ctx context.Context, t plan.Target, failure error) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	err := r.Hosts.Stop(ctx, t.Host, false)
	if err == nil {
		err = r.startAndAwait(ctx, t.Host, *t.Undo, cluster.Bootstrap{})
	}
	if err != nil {
		return fmt.Errorf("%s\nPutting %q back as it was failed too: %w", failure.Error(), t.Name, r.withLog(ctx, t.Host, err))
	}
	r.liftAlarm(ctx)
	return fmt.Errorf("%s\n%q was put back as it was, and the change stopped there", failure.Error(), t.Name)
}
