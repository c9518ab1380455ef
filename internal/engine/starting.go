package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// undoTimeout bounds work that goes on after an interrupt, because stopping halfway would leave a member down.
const undoTimeout = 3 * time.Minute

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
}

// stopForGood keeps the member stopped after a reboot too.
func (r *run) stopForGood(ctx context.Context, t step.Target) error {
	return r.Hosts.Stop(ctx, t.Host, true)
}

func (r *run) startOnData(ctx context.Context, h cluster.Host, config cluster.ProcessConfig) error {
	return r.Hosts.Start(ctx, h, config, cluster.Bootstrap{})
}

func (r *run) startAndAwait(ctx context.Context, h cluster.Host, config cluster.ProcessConfig) error {
	if err := r.startOnData(ctx, h, config); err != nil {
		return err
	}
	return r.awaitServing(ctx, h, config)
}

// start starts those that must not take part in the first election only once the others have held it.
//
// Without a quorum, a failure is not final if another member was started. That one may show which version to run,
// or bring the quorum that a rebuild needs, so the planner gets another look.
func (r *run) start(ctx context.Context, s step.Start) error {
	var startedAny atomic.Bool
	revive := func(ctx context.Context, t step.Revival) error {
		err := r.revive(ctx, t)
		if err == nil {
			startedAny.Store(true)
		}
		return err
	}
	err := onEach(ctx, lists.Filter(s.Targets, func(t step.Revival) bool { return !t.StartsLate }), revive)
	if err == nil {
		err = onEach(ctx, lists.Filter(s.Targets, func(t step.Revival) bool { return t.StartsLate }), revive)
	}
	if isVerdict(ctx, err) && !r.observed.HasQuorum() && startedAny.Load() {
		r.Progress(err.Error())
		r.cutShort = append(r.cutShort, s)
		return nil
	}
	return err
}

// revive starts a member on its data. If it exits through no fault of its host, it is noted as damaged, for the planner
// to rebuild. If it runs without serving, it is left to the planner too: it may be waiting for a quorum.
func (r *run) revive(ctx context.Context, t step.Revival) error {
	err := r.startOnData(ctx, t.Host, t.Config)
	if err == nil {
		r.followAddress(ctx, t.Target)
		err = r.awaitServing(ctx, t.Host, t.Config)
	}
	if errors.Is(err, errExited) && t.Fallback != nil {
		err = r.startAndAwait(ctx, t.Host, *t.Fallback)
	}
	if errors.Is(err, errSilent) && !r.observed.HasQuorum() {
		return nil
	}
	if !failedToServe(err) {
		return err
	}
	log := r.Hosts.Log(ctx, t.Host)
	if errors.Is(err, errSilent) || log.BlamesHost || !t.Rebuildable {
		return quoteLog(err, log)
	}
	r.Progress(fmt.Sprintf("%q cannot start on its data: %s", t.Name, quoteLog(err, log)))
	r.mu.Lock()
	r.memory.Damaged, r.toRejoin = append(r.memory.Damaged, t.Member), append(r.toRejoin, t.Host.ID)
	r.mu.Unlock()
	// It stays enabled. Otherwise, after a kill at this point, an etcd_member's would look as if stopped on purpose.
	return r.Hosts.Stop(ctx, t.Host, false)
}

// restart stops a member and starts it again.
// If a change keeps it from serving or from taking writes, it is put back as it was.
func (r *run) restart(ctx context.Context, s step.Restart) error {
	if err := r.Hosts.CheckProcess(ctx, s.Host, s.Config); err != nil {
		return err
	}
	whole, done := uninterrupted(ctx)
	defer done()
	if err := r.Hosts.Stop(whole, s.Host, false); err != nil {
		return err
	}
	if s.Undo == nil {
		return onEach(ctx, []step.Revival{s.Revival}, r.revive)
	}
	if s.Undo.Version.Minor == 5 && s.Config.Version.Minor > 5 {
		if err := r.Hosts.CheckV2Data(whole, s.Host, *s.Undo); err != nil {
			return r.putBack(ctx, s, err)
		}
	}
	err := r.startOnData(whole, s.Host, s.Config)
	if err == nil {
		err = r.awaitServing(ctx, s.Host, s.Config)
	}
	if err == nil && len(s.Undo.Changes(s.Config)) > 0 {
		err = r.checkWrites(ctx, s.Host, s.Config)
	}
	if !isVerdict(ctx, err) {
		return err
	}
	return r.putBack(ctx, s, r.withLog(ctx, s.Host, err))
}

func (r *run) putBack(ctx context.Context, s step.Restart, failure error) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	err := r.Hosts.Stop(ctx, s.Host, false)
	if err == nil {
		err = r.startAndAwait(ctx, s.Host, *s.Undo)
	}
	if err != nil {
		return fmt.Errorf(
			"%s\nPutting %q back as it was failed too: %w", failure.Error(), s.Name, r.withLog(ctx, s.Host, err))
	}
	r.liftAlarm(ctx)
	return fmt.Errorf("%s\n%q was put back as it was, and the change stopped there", failure.Error(), s.Name)
}

func (r *run) restartOnRequest(ctx context.Context, s step.RestartOnRequest) error {
	r.memory.Action.Restarting = s.Member
	err := r.restart(ctx, s.Restart)
	if err == nil {
		r.memory.Action.NoteRestarted(s.Member)
	}
	return err
}
