package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// seedFromSurvivors never settles for the second best: which writes to give up is the user's choice, made by naming a member.
func (r *run) seedFromSurvivors(ctx context.Context, order SeedOrder, survivors []plan.Target) (seed cluster.Seed, err error) {
	best, err := r.chooseSurvivor(ctx, survivors)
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
	if best, err = r.chooseSurvivor(ctx, survivors); err != nil {
		return seed, err
	}
	if seed, err = r.Recovery.SeedFromSurvivor(ctx, order, best.Host, best.Launch); err != nil {
		return seed, fmt.Errorf("the copy of the data of %q failed: %w\n%s", best.Name, err, otherSurvivors(survivors, best.Name))
	}
	seed.Source = fmt.Sprintf("the survivor %q (up to index %d)", best.Name, best.log.End.Index)
	return seed, nil
}

type survivor struct {
	plan.Target
	log cluster.LogReport
}

// chooseSurvivor reads the logs afresh, since members that ran may have taken writes after the plan.
func (r *run) chooseSurvivor(ctx context.Context, targets []plan.Target) (survivor, error) {
	candidates := slices.DeleteFunc(slices.Clone(targets), func(t plan.Target) bool { return t.PassedOver })
	statuses := make([]cluster.HostStatus, len(candidates))
	for i, t := range candidates {
		statuses[i].Host = t.Host
	}
	var survivors []survivor
	for i, read := range r.compareLogs(ctx, statuses) {
		if read.err != nil {
			return survivor{}, fmt.Errorf("cannot tell how advanced %q is: %w\n%s", candidates[i].Name, read.err, otherSurvivors(targets, candidates[i].Name))
		}
		survivors = append(survivors, survivor{candidates[i], read.report})
	}
	best := slices.MinFunc(survivors, func(a, b survivor) int { return a.log.CompareWrites(b.log) })
	if best.log.Worst().Writes > 0 {
		return best, errors.New("each survivor lacks committed writes that another holds. Nothing was changed. Plan again, which shows both sides")
	}
	return best, nil
}

// otherSurvivors is the advice for a survivor that cannot be used. Its data stays where it is: it may be the last copy.
func otherSurvivors(survivors []plan.Target, failed string) string {
	advice := fmt.Sprintf("The data of %q is unchanged. Keep it, remove the cause, and apply again. ", failed)
	var others []string
	for _, t := range survivors {
		if t.Name != failed {
			others = append(others, fmt.Sprintf("member = %q", t.Name))
		}
	}
	if len(others) == 0 {
		return advice + "It is the only survivor, so the only other way is to restore a snapshot, which sets that data aside"
	}
	return advice + "To rebuild from another survivor, which may lack some writes, add " + strings.Join(others, " or ") + " to the restore block"
}

// startAgain starts those that were running at the last observation.
func (r *run) startAgain(ctx context.Context, stopped []plan.Target) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	return onEach(stopped, func(t plan.Target) error {
		if status := r.observed.StatusOf(t.Host); status.Running && status.Process != nil {
			return r.Hosts.Start(ctx, t.Host, *status.Process, cluster.Bootstrap{})
		}
		return nil
	})
}
