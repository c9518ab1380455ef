// Package turn owns how a machine takes its members out of service, for a patch or a reboot, without costing
// any of their clusters the quorum.
//
// A turn is for the whole machine, since a reboot is. It is taken in all clusters at once or in none:
//
//  1. Take the hosts' locks, which keeps applies away.
//  2. Take each cluster's lease, in the order of their UIDs, which keeps other machines away.
//  3. Check that every other voter serves, and hand leadership over.
//  4. Stop the members, and give the leases back. From here on, the check holds the other machines back.
//
// Whoever has to wait holds nothing meanwhile, so machines that share several clusters cannot deadlock.
package turn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

const (
	// retryPause varies, so that machines which were refused together do not return together.
	retryPause = time.Second
	// checkValidity is well within the life of a lease that is not renewed.
	checkValidity = 15 * time.Second
	// electionPatience tells a lost quorum from a change of leader.
	electionPatience = 5 * time.Second
	// overdueAfter is when a reboot that cannot be put off for good stops waiting for every voter.
	overdueAfter = 5 * time.Minute
	// handOversTried allows for leadership that comes back, as when the successor's machine is going down too.
	handOversTried = 3
)

// Cluster is the members that this machine has of one cluster. The simulation has a model of it.
type Cluster interface {
	Name() string
	// Lock and Claim fail with a local.Postponement if someone else has what they ask for.
	Lock(holder string) (unlock func(), err error)
	// Claim also gives the last moment at which the members may be stopped, or zero for any.
	Claim(ctx context.Context, observed cluster.Observed) (release func(), until time.Time, err error)
	Observe(ctx context.Context) cluster.Observed
	// Take runs a hand-over.
	Take(ctx context.Context, s step.Step, observed cluster.Observed) error
	Stop(ctx context.Context) error
}

// Wish is what is asked of one cluster.
type Wish struct {
	Cluster
	upkeep.Turn
}

// Request asks for a machine's turn.
type Request struct {
	// Wishes are in the same order on every machine.
	Wishes []Wish
	// Holder is the name that applies see on the locks.
	Holder   string
	Patience time.Duration
	Clock    wait.Clock
	// Waiting is told each new reason to wait.
	Waiting func(reason string)
}

// Take stops the machine's members once that is safe. The caller has the hosts' locks until it calls unlock.
// If patience ends first, the error is a local.Postponement, and nothing was stopped.
func Take(ctx context.Context, request Request) (unlock func(), err error) {
	t := &taker{Request: request, began: request.Clock.Now(), withoutQuorumSince: map[int]time.Time{}}
	poll := wait.Poll{Clock: t.Clock, Every: retryPause, Jitter: 0.5, Patience: max(t.Patience, time.Nanosecond)}
	var told string
	err = poll.Until(ctx, func() (err error) {
		if unlock, err = t.attempt(ctx); !local.IsPostponement(err) {
			return err
		}
		if err.Error() != told {
			told = err.Error()
			t.Waiting(told)
		}
		return wait.NotYet(err)
	})
	return unlock, err
}

type taker struct {
	Request
	began time.Time
	// withoutQuorumSince is by the index of the wish.
	withoutQuorumSince map[int]time.Time
}

// undoStack gives back what was taken, the last first.
type undoStack []func()

func (u *undoStack) run() {
	for _, undo := range slices.Backward(*u) {
		undo()
	}
	*u = nil
}

func (t *taker) attempt(ctx context.Context) (unlock func(), err error) {
	// A first look saves taking locks that an apply or another machine could use.
	atStake := map[int]cluster.Observed{}
	for i := range t.Wishes {
		next, observed, err := t.decide(ctx, i)
		if err != nil {
			return nil, err
		}
		if next != nil {
			atStake[i] = observed
		}
	}
	var locks, leases undoStack
	defer leases.run()
	if err = t.lock(atStake, &locks); err == nil {
		err = t.claimAndStop(ctx, atStake, &leases)
	}
	if err != nil {
		locks.run()
		return nil, err
	}
	return locks.run, nil
}

func (t *taker) lock(atStake map[int]cluster.Observed, locks *undoStack) error {
	for i, wish := range t.Wishes {
		if _, is := atStake[i]; !is && wish.Unavoidable {
			continue // waiting for an apply would save nothing
		}
		unlock, err := wish.Lock(t.Holder)
		if err != nil {
			return err
		}
		*locks = append(*locks, unlock)
	}
	return nil
}

func (t *taker) claimAndStop(ctx context.Context, atStake map[int]cluster.Observed, leases *undoStack) error {
	order, deadlines := slices.Sorted(maps.Keys(atStake)), []time.Time{}
	for _, i := range order {
		release, until, err := t.Wishes[i].Claim(ctx, atStake[i])
		if err != nil {
			return err
		}
		if *leases = append(*leases, release); !until.IsZero() {
			deadlines = append(deadlines, until)
		}
	}
	deadlines = append(deadlines, t.Clock.Now().Add(checkValidity))
	for i := range t.Wishes {
		if err := t.handOver(ctx, i, slices.Contains(order, i)); err != nil {
			return err
		}
	}
	if t.Clock.Now().After(slices.MinFunc(deadlines, time.Time.Compare)) || ctx.Err() != nil {
		return local.Postpone("the members answered too slowly for the check to be current")
	}
	return errors.Join(lists.InParallel(t.Wishes, func(wish Wish) error { return wish.Stop(ctx) })...)
}

// handOver checks again, now that nobody else can act, and moves leadership off this machine.
func (t *taker) handOver(ctx context.Context, i int, claimed bool) error {
	for range handOversTried {
		next, observed, err := t.decide(ctx, i)
		move, handsOver := next.(step.MoveLeader)
		switch {
		case next != nil && !claimed:
			return local.Postpone("the cluster %q has changed meanwhile", t.Wishes[i].Name())
		case !handsOver:
			return err
		}
		if err := t.Wishes[i].Take(ctx, move, observed); err != nil {
			return local.Postpone("leadership could not be moved to %q: %w", move.Name, err)
		}
	}
	return local.Postpone("leadership keeps coming back to this machine")
}

// decide asks the planner. No step and no error means that this cluster has nothing to lose by the stop.
func (t *taker) decide(ctx context.Context, i int) (step.Step, cluster.Observed, error) {
	wish, now := t.Wishes[i], t.Clock.Now()
	wish.Overdue = wish.Unavoidable && now.Sub(t.began) > min(overdueAfter, t.Patience/2)
	observed := wish.Observe(ctx)
	decision := plan.TakeTurn(wish.Turn, observed)
	refusal := decision.Refusal
	if refusal == nil || refusal.Reason != cluster.NoQuorum {
		delete(t.withoutQuorumSince, i)
	} else if since, known := t.withoutQuorumSince[i]; !known {
		t.withoutQuorumSince[i] = now
	} else if wish.Unavoidable && now.Sub(since) >= electionPatience {
		return nil, observed, nil
	}
	switch {
	case refusal == nil:
		return decision.Step, observed, nil
	case refusal.MayPass() || wish.Unattended:
		return nil, observed, local.Postpone("cluster %q: %w", wish.Name(), refusal)
	}
	return nil, observed, fmt.Errorf("cluster %q: %w", wish.Name(), refusal)
}
