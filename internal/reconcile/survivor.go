package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

const withoutSurvivor = "To go on without it, stop it and move its data folder away"

// seedFromSurvivors never settles for the second best: which writes to give up is the user's choice.
func (r *run) seedFromSurvivors(ctx context.Context, order SeedOrder, survivors []plan.Target) (seed cluster.Seed, err error) {
	best, err := r.mostAdvanced(ctx, survivors)
	if err == nil {
		err = r.Recovery.CheckRoom(ctx, best.Host, order.Host)
	}
	if err != nil {
		return seed, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.startAgain(ctx, survivors))
		}
	}()
	// All of them stop, because they might have a quorum that the provider cannot see, and take writes after the copy.
	if err := onEach(survivors, func(t plan.Target) error { return r.Hosts.Stop(ctx, t.Host, false) }); err != nil {
		return seed, err
	}
	if best, err = r.mostAdvanced(ctx, survivors); err != nil {
		return seed, err
	}
	if seed, err = r.Recovery.SeedFromSurvivor(ctx, order, best.Host, best.Launch); err != nil {
		return seed, fmt.Errorf("%q is the most advanced, but: %w\n%s", best.Name, err, withoutSurvivor)
	}
	seed.Source = fmt.Sprintf("the survivor %q (up to index %d)", best.Name, best.end.Index)
	return seed, nil
}

type survivor struct {
	plan.Target
	end cluster.LogEnd
	err error
}

func (r *run) mostAdvanced(ctx context.Context, targets []plan.Target) (survivor, error) {
	survivors := inParallel(targets, func(t plan.Target) survivor {
		end, err := r.Recovery.LogEnd(ctx, t.Host)
		return survivor{t, end, err}
	})
	for _, s := range survivors {
		if s.err != nil {
			return s, fmt.Errorf("cannot tell how advanced %q is: %w. %s", s.Name, s.err, withoutSurvivor)
		}
	}
	return slices.MaxFunc(survivors, func(a, b survivor) int { return a.end.Compare(b.end) }), nil
}

// startAgain starts those that were running at the last observation.
func (r *run) startAgain(ctx context.Context, stopped []plan.Target) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	return onEach(stopped, func(t plan.Target) error {
		if site := r.observed.Site(t.Host); site.Running && site.Launch != nil {
			return r.Hosts.Start(ctx, t.Host, *site.Launch, cluster.Bootstrap{})
		}
		return nil
	})
}
