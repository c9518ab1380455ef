package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func (r *run) snapshotOld(ctx context.Context, t step.Process) error {
	where, err := r.Adoption.SnapshotOld(ctx, t.Host, t.Config, *r.observed.Member(t.Member))
	if r.memory.SnapshotTaken = err == nil; err == nil {
		r.Progress("the snapshot is " + where + " on " + t.Host.Address)
	}
	return err
}

// finishTakeOver leaves our member running if it serves already.
func (r *run) finishTakeOver(ctx context.Context, t step.Process) error {
	if m := r.observed.Member(t.Member); m != nil && m.Serving && r.observed.StatusOf(t.Host).AnswersAs == m.ID {
		return r.Adoption.EndHandover(ctx, t.Host)
	}
	return r.takeOver(ctx, t, "")
}

// takeOver keeps the record of the handover, and with it the way back, until our member serves.
// With no unit, the old member has been stopped already.
func (r *run) takeOver(ctx context.Context, t step.Process, unit string) error {
	err := r.Hosts.CheckProcess(ctx, t.Host, t.Config)
	if err != nil && unit != "" {
		return err
	}
	if err == nil {
		err = r.replaceUnit(ctx, t, unit)
	}
	if err == nil {
		err = r.awaitServing(ctx, t.Host, t.Config)
	}
	switch {
	case err == nil:
		return r.Adoption.EndHandover(ctx, t.Host)
	case !isVerdict(ctx, err):
		return err
	case failedToServe(err):
		err = r.withLog(ctx, t.Host, err)
	}
	return r.undoTakeOver(ctx, t.Target, err)
}

func (r *run) replaceUnit(ctx context.Context, t step.Process, unit string) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	if err := r.Adoption.Evict(ctx, t.Host, unit); err != nil {
		return err
	}
	return r.startOnData(ctx, t.Host, t.Config)
}

func (r *run) undoTakeOver(ctx context.Context, t step.Target, failure error) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	if found, err := r.Hosts.Inspect(ctx, t.Host); err == nil && !found.Handover {
		return failure // the old member was never stopped
	}
	if err := r.handBack(ctx, t); err != nil {
		return fmt.Errorf(
			"%s\nHanding %q back to its old unit failed too: %s\n"+
				"Its data is intact, and the next apply tries the provider's unit again",
			failure.Error(), t.Name, err.Error())
	}
	return fmt.Errorf(
		"%s\n%q was handed back to its old unit, which serves again, and the adoption stopped there",
		failure.Error(), t.Name)
}

// handBack ends the handover only once the old member serves.
// It cannot if the cluster's version has moved on meanwhile.
func (r *run) handBack(ctx context.Context, t step.Target) error {
	if err := r.Adoption.HandBack(ctx, t.Host); err != nil {
		return err
	}
	at := t.Host.Endpoint()
	old := lists.Find(r.observed.Roster.Adoption.Old, func(m cluster.OldMember) bool {
		return m.ID == t.Member
	})
	if old != nil {
		at.Address, at.Socket = strings.TrimPrefix(old.ClientURL, "https://"), ""
	}
	var size int64
	for _, m := range r.observed.Members {
		size = max(size, m.Space.Size)
	}
	if problem := r.poll(retryPause, patienceFor(size)).Until(ctx, func() error {
		_, problem, _ := r.probeServing(ctx, at) // only a learner makes it fail
		return wait.NotYet(problem)
	}); problem != nil {
		return fmt.Errorf("it does not serve (%s): see that unit's journal on %s", problem.Error(), t.Host.Address)
	}
	return r.Adoption.EndHandover(ctx, t.Host)
}
