package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func (r *run) defragment(ctx context.Context, t step.Target) error {
	at, before := r.survey.EndpointOf(r.observed, t.Member), r.observed.Member(t.Member).Space
	if err := r.Space.CheckDefragRoom(ctx, t.Host, before.InUse); err != nil {
		return err
	}
	if err := r.Maintenance.Defragment(ctx, at); err != nil {
		// The failure is made final: etcd goes on after a lost reply,
		// and a second try would only stop the member for longer.
		return errors.New(err.Error())
	}
	r.memory.Action.NoteDefragmented(t.Member)
	// It has yet to apply what was written meanwhile. If that takes longer than this, the gate holds up the next step.
	_ = r.poll(retryPause, patienceFor(before.Size)).Until(ctx, func() error {
		probe, problem, _ := r.probeServing(ctx, at) // only a learner makes it fail
		if problem == nil {
			r.Progress(fmt.Sprintf(
				"the database of %q went from %s to %s",
				t.Name, cluster.Mebibytes(before.Size), cluster.Mebibytes(probe.Space.Size)))
		}
		return wait.NotYet(problem)
	})
	return ctx.Err()
}

// compact asks every voter, since each frees its pages in the background,
// and defragmentation gives back only free ones.
func (r *run) compact(ctx context.Context, s step.Compact) error {
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	revision, err := r.Maintenance.Revision(asking, r.survey.EndpointOf(r.observed, s.Targets[0].Member))
	if revision -= s.KeepRevisions; err == nil && revision > 0 {
		err = onEach(ctx, s.Targets, func(ctx context.Context, t step.Target) error {
			return r.Maintenance.Compact(ctx, r.survey.EndpointOf(r.observed, t.Member), revision)
		})
		if err == nil {
			r.Progress(fmt.Sprintf("the history before revision %d is discarded", revision))
		}
	}
	r.memory.Action.Compacted = err == nil
	return err
}

func (r *run) disarm(ctx context.Context, alarm string) error {
	if err := askLeader(ctx, r, r.Maintenance.Disarm, alarm); err != nil {
		return err
	}
	// A probe gives the alarms from before its read. These are spent on bringing every member up to date.
	lists.InParallel(lists.Filter(r.observed.Members, cluster.Member.Answered), func(m cluster.Member) error {
		_, err := r.survey.Probe(ctx, r.survey.EndpointOf(r.observed, m.ID))
		return err
	})
	return nil
}
