package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

const (
	// refusalPatience outlasts an election or a member's restart.
	refusalPatience = 15 * time.Second
	// retryPatience outlasts etcd's rule that voters be connected for 5 s, and several of its 7 s request timeouts.
	retryPatience = 45 * time.Second
	// hesitation is how long a member may be silent before it is restarted or removed for it.
	hesitation = 10 * time.Second
	retryPause = 250 * time.Millisecond
	// maxRepeats stops a step that succeeds without having its effect.
	maxRepeats = 5
)

// run is one pass of the loop, from the first observation to the last.
type run struct {
	*Engine
	survey   *survey
	locks    *locks
	observed cluster.Observed
	learned  cluster.RunMemory
	// advanced is when a step last had an effect, or may have. failing is when one first failed since the last success.
	advanced, failing time.Time
	// current is the step being attempted, proposed is since when, and begun is when the first attempt was made.
	current         string
	proposed, begun time.Time
	repeats         map[string]int
	// cutShort holds the starts and restarts that failed halfway, and so may have left a member stopped.
	cutShort []plan.Step
	// tended holds the IDs of the hosts whose members this run has started, restarted or stopped.
	tended []string
	// proven holds the members that have taken a write with the new flags.
	proven []cluster.ID
	// silentSince holds the hosts that have answered in this run: zero while they do, and otherwise when they stopped.
	silentSince map[cluster.Location]time.Time
	// checked holds the first launches that their hosts accept.
	checked sync.Map
}

func (e *Engine) newRun(s *survey, needsMajority bool) *run {
	return &run{Engine: e, survey: s, locks: newLocks(e, s, needsMajority), advanced: e.Clock.Now(), repeats: map[string]int{}, silentSince: map[cluster.Location]time.Time{}}
}

func (r *run) loop(ctx context.Context, decide func(cluster.Observed) plan.Decision) (cluster.Observed, error) {
	defer r.locks.releaseAll()
	for {
		observed := r.survey.observe(ctx)
		if ctx.Err() != nil {
			// Hosts look unreachable to a cancelled context, so this observation says nothing.
			return r.observed, r.interrupted(ctx)
		}
		r.observed = observed
		r.observed.ThisRun = r.learned
		err := r.proveNewFlags(ctx)
		switch decision := decide(r.observed); {
		case err != nil: // the new flags refuse writes, so no step is taken
		case r.justLostAHost():
			err = r.Clock.Pause(ctx, 2*retryPause)
		case decision.Done():
			unfinished := r.unfinished()
			if unfinished == nil {
				return r.observed, nil
			}
			err = r.outwait(ctx, unfinished)
		case decision.Refusal != nil:
			r.current = ""
			err = r.outwait(ctx, decision.Refusal)
		default:
			err = r.attempt(ctx, *decision.Step)
		}
		if err != nil && ctx.Err() != nil {
			return r.observed, r.interrupted(ctx)
		}
		if err != nil {
			return r.observed, err
		}
	}
}

// justLostAHost holds decisions back while a broken connection is made again. The planner works around
// an unreachable host, so one dropped connection would otherwise end a roll without that host's member.
func (r *run) justLostAHost() (lost bool) {
	for _, status := range r.observed.Hosts {
		at := status.Host.Location()
		switch since, answered := r.silentSince[at]; {
		case status.Answers():
			r.silentSince[at] = time.Time{}
		case !answered || status.Gone:
		case since.IsZero():
			r.silentSince[at], lost = r.Clock.Now(), true
		default:
			lost = lost || r.since(since) < hesitation
		}
	}
	return lost
}

func (r *run) interrupted(ctx context.Context) error {
	during := ""
	if r.current != "" {
		during = " before it could " + r.current
	}
	cause := "was interrupted"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause = "reached its timeout"
	}
	return fmt.Errorf("the apply %s%s. The next one goes on from there: %w", cause, during, ctx.Err())
}

func (r *run) outwait(ctx context.Context, refusal *cluster.Refusal) error {
	// The last look must have begun after the wait, or a pause of this process would pass for the cluster's silence.
	if !refusal.MayPass() || r.observed.At.Sub(r.advanced) >= refusalPatience && r.survey.confirmsSilence() {
		return refusal
	}
	return r.Clock.Pause(ctx, 2*retryPause)
}

// attempt takes a step, or returns nil without it when the loop has to observe again first.
func (r *run) attempt(ctx context.Context, step plan.Step) error {
	if step.String() != r.current {
		r.current, r.proposed, r.begun = step.String(), r.Clock.Now(), time.Time{}
	}
	if step.Hesitant && (r.since(r.proposed) < hesitation || !r.survey.confirmsSilence()) {
		return r.Clock.Pause(ctx, 2*retryPause)
	}
	r.locks.unilateral = step.Unilateral
	stale, err := r.locks.ensure(ctx, r.observed)
	if refusal, refused := errors.AsType[*cluster.Refusal](err); refused {
		return r.outwait(ctx, refusal)
	}
	if err != nil || stale {
		r.advanced = r.Clock.Now()
		return err
	}
	needsFreshLogs := step.Kind == plan.Start && !r.survey.confirmsLogs()
	needsHashes := r.removesServingMember(step) && !r.survey.confirmsHashes()
	if needsFreshLogs || needsHashes {
		return nil
	}
	if r.begun.IsZero() {
		r.begun = r.Clock.Now()
		r.Progress("step started: " + r.current)
	}
	r.noteRemoval(step)
	if err := r.execute(ctx, step); err != nil {
		if step.Kind == plan.Restart || step.Kind == plan.Start {
			r.cutShort = append(r.cutShort, step)
		}
		if r.failing.IsZero() {
			r.failing, r.advanced = r.Clock.Now(), r.Clock.Now()
		}
		if errors.Is(err, cluster.ErrTransient) && r.since(r.failing) < retryPatience {
			return r.Clock.Pause(ctx, retryPause)
		}
		return fmt.Errorf("could not %s: %w", step, err)
	}
	r.Progress(fmt.Sprintf("step done: %s (%s)", r.current, r.since(r.begun).Round(time.Millisecond)))
	r.tended = append(r.tended, step.StartsOrStops()...)
	r.advanced, r.failing, r.current = r.Clock.Now(), time.Time{}, ""
	return r.countRepeat(step)
}

// noteRemoval comes before the request, whose reply may be lost. Only a member that serves is known to hold nothing that the others lack.
func (r *run) noteRemoval(step plan.Step) {
	if r.removesServingMember(step) {
		r.learned.Removed = append(r.learned.Removed, step.Target().Member)
		r.survey.removed = r.learned.Removed
	}
}

func (r *run) removesServingMember(step plan.Step) bool {
	if step.Kind != plan.Remove {
		return false
	}
	m := r.observed.Member(step.Target().Member)
	return m != nil && m.Serving
}

func (r *run) countRepeat(step plan.Step) error {
	key := step.String()
	for _, target := range step.Targets {
		key += fmt.Sprint(target.Host.Location(), target.Marker.Roster.Epoch)
	}
	if r.repeats[key]++; r.repeats[key] > maxRepeats {
		return fmt.Errorf("gave up after %d attempts to %s: each time, something undid it. Check whether another tool manages these hosts", r.repeats[key], step)
	}
	return nil
}

func (e *Engine) since(t time.Time) time.Duration { return e.Clock.Now().Sub(t) }
