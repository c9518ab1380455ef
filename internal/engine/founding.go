package engine

import (
	"context"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// found starts the founders. If one fails it stops them all, so that a failed create leaves no cluster running.
func (r *run) found(ctx context.Context, s step.Found) error {
	if err := onEach(ctx, s.Targets, func(ctx context.Context, t step.Process) error {
		return r.checkFounder(ctx, t, s.Hosts())
	}); err != nil {
		return err
	}
	err := r.startFounders(ctx, s)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = onEach(ctx, s.Targets, func(ctx context.Context, t step.Process) error {
			if err := r.reachedBy(ctx, t.Host, lists.Without(s.Hosts(), []cluster.Host{t.Host})); err != nil {
				return r.withLog(ctx, t.Host, err)
			}
			return nil
		})
	}
	if err != nil {
		_ = onEach(ctx, s.On(), r.stopForGood) // the next create copes with any that still run
	}
	return err
}

// startFounders reports only the first that fails. The others cannot serve without it, through no fault of their own.
func (r *run) startFounders(ctx context.Context, s step.Found) error {
	together, giveUp := context.WithCancel(ctx)
	defer giveUp()
	// They start one after another. Founders that start at the same moment each wait a second
	// for every other to say whether it knows them.
	started := lists.Map(s.Targets, func(step.Process) chan struct{} { return make(chan struct{}) })
	return onEach(ctx, s.Targets, func(ctx context.Context, t step.Process) (err error) {
		turn := slices.Index(s.Hosts(), t.Host)
		if turn > 0 {
			<-started[turn-1]
		}
		if !r.observed.StatusOf(t.Host).Running {
			err = r.Hosts.Start(ctx, t.Host, t.Config, s.Bootstrap)
		}
		close(started[turn])
		if err == nil {
			err = r.awaitServing(together, t.Host, t.Config)
		}
		if err == nil {
			err = r.checkWrites(together, t.Host, t.Config)
		}
		if err == nil || together.Err() != nil {
			return nil
		}
		giveUp()
		return r.withLog(ctx, t.Host, err)
	})
}
