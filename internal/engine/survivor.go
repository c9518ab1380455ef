package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// seedFromSurvivors never settles for the second best: which writes to give up is the user's choice,
// made by naming a member.
func (r *run) seedFromSurvivors(
	ctx context.Context, order SeedOrder, survivors []step.Survivor,
) (seed cluster.Seed, err error) {
	best, _, err := r.chooseSurvivor(ctx, survivors)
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
	const disable = false
	if err := onEachHost(ctx, survivors, r.Hosts.Stop, disable); err != nil {
		return seed, err
	}
	best, log, err := r.chooseSurvivor(ctx, survivors)
	if err != nil {
		return seed, err
	}
	if seed, err = r.Recovery.SeedFromSurvivor(ctx, order, best.Host, best.Config); err != nil {
		return seed, fmt.Errorf(
			"the copy of the data of %q failed: %w\n%s", best.Name, err, otherSurvivors(survivors, best.Name))
	}
	seed.Source = fmt.Sprintf("the survivor %q (up to index %d)", best.Name, log.End.Index)
	return seed, nil
}

// chooseSurvivor reads the logs afresh, since members that ran may have taken writes after the plan.
func (r *run) chooseSurvivor(
	ctx context.Context, survivors []step.Survivor,
) (best step.Survivor, log cluster.LogReport, err error) {
	var candidates step.Targets[step.Survivor] = lists.Filter(survivors, func(t step.Survivor) bool {
		return !t.PassedOver
	})
	var logs []cluster.LogReport
	for i, read := range r.survey.CompareLogsOn(ctx, candidates.Hosts()) {
		if name := candidates[i].Name; read.Err != nil {
			return best, log, fmt.Errorf(
				"cannot tell how advanced %q is: %w\n%s", name, read.Err, otherSurvivors(survivors, name))
		}
		logs = append(logs, read.Report)
	}
	if fullest := safety.FullestLogs(logs); len(fullest) > 0 {
		return candidates[fullest[0]], logs[fullest[0]], nil
	}
	return best, log, errors.New(
		"each survivor lacks committed writes that another holds. Nothing was changed. " +
			"Plan again, which shows both sides")
}

// otherSurvivors is the advice for a survivor that cannot be used. Its data stays where it is: it may be the last copy.
func otherSurvivors(survivors []step.Survivor, failed string) string {
	advice := fmt.Sprintf("The data of %q is unchanged. Keep it, remove the cause, and apply again. ", failed)
	others := lists.Filter(survivors, func(t step.Survivor) bool { return t.Name != failed })
	if len(others) == 0 {
		return advice + "It is the only survivor, so the only other way is to restore a snapshot, which sets that " +
			"data aside"
	}
	choices := lists.Map(others, func(t step.Survivor) string { return fmt.Sprintf("member = %q", t.Name) })
	return advice + "To rebuild from another survivor, which may lack some writes, add " +
		strings.Join(choices, " or ") + " to the restore block"
}

// startAgain starts those that were running at the last observation.
func (r *run) startAgain(ctx context.Context, stopped []step.Survivor) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	return onEach(ctx, stopped, func(ctx context.Context, t step.Survivor) error {
		if status := r.observed.StatusOf(t.Host); status.Running && status.Process != nil {
			return r.startOnData(ctx, t.Host, *status.Process)
		}
		return nil
	})
}
