package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// A member that serves reads may still refuse every write.
// This file keeps such a change from spreading to the other members.

// proveNewFlags tries a write on each voter that runs with the new flags, before the change goes further. A newcomer
// refuses all writes while it is a learner, and an interrupted apply may have restarted a member without trying one.
func (r *run) proveNewFlags(ctx context.Context) error {
	for _, status := range r.observed.Hosts {
		hasNewFlags := len(r.NewFlags) > 0 && status.Process != nil && maps.Equal(status.Process.Flags, r.NewFlags)
		if !hasNewFlags || !status.Answer.HasQuorum || slices.Contains(r.tookAWrite, status.AnswersAs) {
			continue
		}
		switch err := r.checkWrites(ctx, status.Host, *status.Process); {
		case err == nil:
			r.tookAWrite = append(r.tookAWrite, status.AnswersAs)
		case !errors.Is(err, cluster.ErrTransient):
			return fmt.Errorf(
				"%q has the new flags, and %w. The change stopped there: correct flags, and apply again",
				status.Process.Name, err)
		}
	}
	return nil
}

// checkWrites fails if a member with a new configuration has an alarm that the cluster did not have, or takes no write.
func (r *run) checkWrites(ctx context.Context, h cluster.Host, config cluster.ProcessConfig) error {
	if slices.ContainsFunc(r.observed.Members, r.mayRefuseWrites) {
		return nil
	}
	return r.poll(retryPause, refusalPatience).Until(ctx, func() error {
		err := r.tryWrite(ctx, config.EndpointVia(h))
		if !errors.Is(err, cluster.ErrTransient) {
			return err
		}
		// A host that has gone out of reach says nothing about the configuration.
		if _, unreachable := r.Hosts.Inspect(ctx, h); unreachable != nil {
			return cluster.Transient(unreachable)
		}
		return wait.NotYet(errors.New("no write goes through: " + err.Error()))
	})
}

func (r *run) tryWrite(ctx context.Context, at cluster.Endpoint) error {
	switch probe, err := r.survey.Probe(ctx, at); {
	case err != nil:
		return cluster.Transient(err)
	case len(probe.Alarms) > 0:
		return fmt.Errorf("etcd has raised the alarm %s, and refuses writes", probe.Alarms[0])
	case probe.Learner:
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, survey.ProbeTimeout)
	defer cancel()
	if err := r.Etcd.TryWrite(ctx, at); err != nil {
		return fmt.Errorf("etcd serves reads, but refuses writes: %w", err)
	}
	return nil
}

// mayRefuseWrites reports trouble from before the step, which the change may be meant to cure.
func (r *run) mayRefuseWrites(m cluster.Member) bool {
	for _, status := range r.observed.Hosts {
		if status.AnswersAs == m.ID && status.Process != nil {
			m.Space.Quota = cmp.Or(m.Space.Quota, status.Process.Flags.Quota())
		}
	}
	return len(m.Alarms) > 0 || m.Space.Quota > 0 && !m.Space.HasRoom()
}

// liftAlarm lets writes go on after a member was put back, since an alarm outlasts its cause.
func (r *run) liftAlarm(ctx context.Context) {
	if r.observed.Alarmed(cluster.NoSpaceAlarm) {
		return // it was there before the change
	}
	r.observed = r.survey.Observe(ctx)
	if disarm := plan.DisarmIfRoom(r.observed).Step; disarm != nil {
		if err := r.execute(ctx, disarm); err != nil {
			r.Progress(fmt.Sprintf("it is left for the next apply to %s: %s", disarm, err))
		}
	}
}
