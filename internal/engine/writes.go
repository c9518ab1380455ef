package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// A member that serves reads may still refuse every write. This file keeps such a change from spreading to the other members.

// proveNewFlags tries a write on each voter that runs with the new flags, before the change goes further. A newcomer
// refuses all writes while it is a learner, and an interrupted apply may have restarted a member without trying one.
func (r *run) proveNewFlags(ctx context.Context) error {
	for _, status := range r.observed.Hosts {
		hasNewFlags := len(r.NewFlags) > 0 && status.Process != nil && maps.Equal(status.Process.Flags, r.NewFlags)
		if !hasNewFlags || !status.Answer.HasQuorum || slices.Contains(r.proven, status.AnswersAs) {
			continue
		}
		switch err := r.checkWrites(ctx, status.Host, *status.Process); {
		case err == nil:
			r.proven = append(r.proven, status.AnswersAs)
		case !errors.Is(err, cluster.ErrTransient):
			return fmt.Errorf("%q has the new flags, and %w. The change stopped there: correct flags, and apply again", status.Process.Name, err)
		}
	}
	return nil
}

// checkWrites fails if a member that runs with a new launch has an alarm that the cluster did not have, or takes no write.
func (r *run) checkWrites(ctx context.Context, h cluster.Host, process cluster.ProcessConfig) error {
	if slices.ContainsFunc(r.observed.Members, r.mayRefuseWrites) {
		return nil
	}
	at := cluster.Endpoint{Address: process.ClientAddress(), Via: h}
	for begun := r.Clock.Now(); ; {
		err := r.tryWrite(ctx, at)
		if !errors.Is(err, cluster.ErrTransient) {
			return err
		}
		// A host that has gone out of reach says nothing about the launch.
		if _, unreachable := r.Hosts.Inspect(ctx, h); unreachable != nil {
			return cluster.Transient(unreachable)
		}
		if r.since(begun) > refusalPatience {
			return errors.New("no write goes through: " + err.Error())
		}
		if err := r.Clock.Pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

func (r *run) tryWrite(ctx context.Context, at cluster.Endpoint) error {
	probe, err := r.probe(ctx, at, probeTimeout)
	switch {
	case err != nil:
		return cluster.Transient(err)
	case len(probe.Alarms) > 0:
		return fmt.Errorf("etcd has raised the alarm %s, and refuses writes", probe.Alarms[0])
	case probe.Learner:
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := r.Etcd.TryWrite(ctx, at); err != nil {
		return fmt.Errorf("etcd serves reads, but refuses writes: %w", err)
	}
	return nil
}

// mayRefuseWrites reports trouble from before the step, which the change may be meant to cure.
func (r *run) mayRefuseWrites(m cluster.Member) bool {
	space := m.Space
	for _, status := range r.observed.Hosts {
		if status.AnswersAs == m.ID && status.Process != nil && space.Quota == 0 {
			space.Quota = status.Process.Flags.Quota()
		}
	}
	return len(m.Alarms) > 0 || space.Quota > 0 && !space.HasRoom()
}

// liftAlarm lets writes go on after a member was put back, since an alarm outlasts its cause.
func (r *run) liftAlarm(ctx context.Context) {
	if r.observed.Alarmed(cluster.NoSpaceAlarm) {
		return
	}
	r.observed = r.survey.observe(ctx)
	if step := plan.AfterPutBack(r.observed).Step; step != nil {
		if err := r.execute(ctx, *step); err != nil {
			r.Progress(fmt.Sprintf("it is left for the next apply to %s: %s", step, err))
		}
	}
}
