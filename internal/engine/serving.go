package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

const (
	// startPatience is how long a member may run without serving and without its data growing.
	// It gets patiencePerGiB more for its size, since etcd reads the whole database before it serves.
	startPatience  = 30 * time.Second
	patiencePerGiB = time.Minute
	inspectEvery   = 500 * time.Millisecond
	startLook      = 40 * time.Millisecond
)

var (
	errExited = errors.New("etcd exited")
	errSilent = errors.New("etcd runs but does not serve")
)

// patienceFor is how long a member with a database of this size may take to serve.
func patienceFor(bytes int64) time.Duration {
	return startPatience + patiencePerGiB*time.Duration(bytes>>30)
}

// failedToServe reports the two outcomes of awaitServing that the member's log can explain.
func failedToServe(err error) bool { return errors.Is(err, errExited) || errors.Is(err, errSilent) }

// awaitServing waits until a member that was just started serves, exits or makes no more progress.
func (r *run) awaitServing(ctx context.Context, h cluster.Host, config cluster.ProcessConfig) error {
	at := config.EndpointVia(h)
	inspected, progressed := r.Clock.Now(), r.Clock.Now()
	var sizeKiB int64
	var applied uint64
	notYet := func(problem error) error {
		return wait.NotYet(fmt.Errorf("%q does not serve yet, with %d MiB of data on its host: %w",
			config.Name, sizeKiB>>10, problem))
	}
	return r.poll(startLook, 0).Until(ctx, func() error {
		probe, problem, err := r.probeServing(ctx, at)
		if problem == nil {
			return err
		}
		if probe.Learner && probe.Applied > applied {
			applied, progressed = probe.Applied, r.Clock.Now()
		}
		if r.since(inspected) < inspectEvery {
			return notYet(problem)
		}
		switch found, err := r.Hosts.Inspect(ctx, h); {
		case err != nil:
			return cluster.Transient(err)
		case !found.Running:
			return errExited
		case found.DataKiB > sizeKiB+1024:
			sizeKiB, progressed = found.DataKiB, r.Clock.Now()
		case r.since(progressed) > patienceFor(sizeKiB<<10):
			return fmt.Errorf("%w (%s)", errSilent, problem.Error())
		}
		inspected = r.Clock.Now()
		// A member that received a snapshot in an idle cluster is stuck until the next entry.
		_, _ = r.nudge(ctx)
		return notYet(problem)
	})
}

// probeServing gives the problem of a member that does not serve.
// It fails if the leader last observed can no longer tell.
func (r *run) probeServing(ctx context.Context, at cluster.Endpoint) (probe cluster.Probe, problem, err error) {
	probe, err = r.survey.Probe(ctx, at)
	text := probe.Unreadable
	switch id := r.observed.Roster.ClusterID; {
	case err != nil:
		text = err.Error()
	case id != 0 && probe.ClusterID != id:
		text = "it answers for another cluster"
	case probe.Learner:
		committed, err := r.nudge(ctx)
		if err != nil {
			return probe, nil, cluster.Transient(err)
		}
		text = r.survey.Lag(ctx, at, probe.Applied, committed)
	}
	if text == "" {
		return probe, nil, nil
	}
	return probe, errors.New(text), nil
}

// nudge commits an entry and returns an index at or after it. Only a member that is alive and connected can reach that.
func (r *run) nudge(ctx context.Context) (committed uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, survey.ProbeTimeout)
	defer cancel()
	err = r.withLeader(ctx, func(ctx context.Context, leader cluster.Endpoint) error {
		if err := r.Etcd.Nudge(ctx, leader); err != nil {
			return err
		}
		probe, err := r.Etcd.Probe(ctx, leader)
		committed = probe.Committed
		return err
	})
	return committed, err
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
