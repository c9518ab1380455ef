package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// Upkeep is what alarms, compaction and defragmentation need of hosts and of etcd.
type Upkeep interface {
	// Alarms lists the members that an alarm names, as a quorum knows it. etcd may name member zero.
	Alarms(ctx context.Context, at cluster.Endpoint, alarm string) ([]cluster.ID, error)
	Disarm(ctx context.Context, at cluster.Endpoint, alarm string) error
	Revision(ctx context.Context, at cluster.Endpoint) (int64, error)
	// Compact returns once the member has freed the history before a revision, whoever asked for that.
	Compact(ctx context.Context, at cluster.Endpoint, revision int64) error
	// CheckDefragRoom fails unless the member's disk can hold a second database of this size.
	CheckDefragRoom(ctx context.Context, h cluster.Host, size int64) error
	Defragment(ctx context.Context, at cluster.Endpoint) error
	// ScheduleDefrag sets the timer up, or removes it.
	ScheduleDefrag(ctx context.Context, h cluster.Host, schedule *cluster.Defrag) error
}

// RunAction runs an action on the loop, and so under its lock.
func (e *Engine) RunAction(ctx context.Context, action cluster.Action, wanted cluster.Wanted, known []cluster.Host) (cluster.Observed, error) {
	r := e.newRun(e.newSurvey(wanted.UID, nil, known), true)
	r.learned.Action.Asked = action
	return r.loop(ctx, func(o cluster.Observed) plan.Decision { return plan.Chore(action, wanted, o) })
}

// upkeep takes the steps that deal with alarms and space, and passes any other on.
func (r *run) upkeep(ctx context.Context, step plan.Step) error {
	switch step.Kind {
	case plan.Defragment:
		return r.defragment(ctx, step.Target())
	case plan.Compact:
		return r.compact(ctx, step.Targets)
	case plan.RestartOnce:
		return r.restartOnce(ctx, step.Target())
	case plan.DisarmNoSpace:
		return r.disarm(ctx, cluster.NoSpaceAlarm)
	case plan.DisarmCorrupt:
		return r.disarm(ctx, cluster.CorruptAlarm)
	case plan.ScheduleDefrag:
		return onEach(step.Targets, func(t plan.Target) error { return r.Upkeep.ScheduleDefrag(ctx, t.Host, step.Defrag) })
	default:
		return r.request(ctx, step)
	}
}

func (r *run) endpointOfTarget(t plan.Target) cluster.Endpoint {
	return r.survey.endpointOf(r.observed, *r.observed.Member(t.Member))
}

func (r *run) defragment(ctx context.Context, t plan.Target) error {
	at, before := r.endpointOfTarget(t), r.observed.Member(t.Member).Space
	if err := r.Upkeep.CheckDefragRoom(ctx, t.Host, before.InUse); err != nil {
		return err
	}
	if err := r.Upkeep.Defragment(ctx, at); err != nil {
		// etcd goes on after a lost reply, and a second try would only stop the member for longer.
		return errors.New(err.Error())
	}
	r.learned.Action.Defragmented = append(r.learned.Action.Defragmented, t.Member)
	// It has yet to apply what was written meanwhile. If that takes longer, the gate holds up the next step.
	for begun := r.Clock.Now(); r.since(begun) < startPatience+patiencePerGiB*time.Duration(before.Size>>30); {
		if probe, err := r.probe(ctx, at, probeTimeout); err == nil && probe.Unreadable == "" {
			r.Progress(fmt.Sprintf("the database of %q went from %s to %s", t.Name, cluster.Mebibytes(before.Size), cluster.Mebibytes(probe.Space.Size)))
			break
		}
		if err := r.Clock.Pause(ctx, retryPause); err != nil {
			return err
		}
	}
	return nil
}

// compact asks every voter, since each frees its pages in the background, and defragmentation gives back only those that are free.
func (r *run) compact(ctx context.Context, voters []plan.Target) error {
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	revision, err := r.Upkeep.Revision(asking, r.endpointOfTarget(voters[0]))
	if err != nil {
		return err
	}
	if revision -= r.learned.Action.Asked.KeepRevisions; revision > 0 {
		if err := onEach(voters, func(t plan.Target) error { return r.Upkeep.Compact(ctx, r.endpointOfTarget(t), revision) }); err != nil {
			return err
		}
		r.Progress(fmt.Sprintf("the history before revision %d is discarded", revision))
	}
	r.learned.Action.Compacted = true
	return nil
}

func (r *run) restartOnce(ctx context.Context, t plan.Target) error {
	done := &r.learned.Action
	done.Restarting = t.Member
	if err := r.restart(ctx, t); err != nil {
		return err
	}
	done.Restarting, done.Restarted = 0, append(done.Restarted, t.Member)
	return nil
}

func (r *run) disarm(ctx context.Context, alarm string) error {
	leader, err := r.leader()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := r.Upkeep.Disarm(ctx, leader, alarm); err != nil {
		return err
	}
	// A probe gives the alarms from before its read. This one is spent on bringing every member up to date.
	r.survey.observe(ctx)
	return nil
}
