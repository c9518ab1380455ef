package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

const (
	// refusalPatience outlasts an election or a member's restart.
	refusalPatience = 15 * time.Second
	// retryPatience outlasts etcd's rule that voters be connected for 5 s, and several of its 7 s request timeouts.
	retryPatience = 45 * time.Second
	// silencePatience is how long a member or a host may be silent before anything is done about it.
	silencePatience = 10 * time.Second
	// exitPatience is how long a member that a step has ended may keep its ports after its process seems to be gone.
	exitPatience = 2 * time.Second
	retryPause   = 250 * time.Millisecond
	// longestRetryPause lets the progress log tell of a wait while it lasts.
	longestRetryPause = 2 * time.Second
	// maxRepeats stops a step that succeeds without having its effect.
	maxRepeats = 5
)

// run is one pass of the loop, from the first observation to the last.
type run struct {
	*Engine
	survey   *survey.Survey
	locks    *locks
	observed cluster.Observed
	memory   cluster.RunMemory
	// advanced is when a step last had an effect, or may have. failing is when one first failed since the last success.
	advanced, failing time.Time
	// current is the step being attempted, proposed is since when, and begun is when the first attempt was made.
	current         string
	proposed, begun time.Time
	repeats         map[string]int
	// explained is the current step as the operator was told of it, and done holds those that were completed.
	explained string
	done      []string
	// forecast lists the steps from an observation on, and expected is what is left of its last list. It may be nil.
	forecast func(cluster.Observed) []string
	expected []string
	// alongTheWay holds the steps of the plan that the current one has taken too.
	alongTheWay []step.Step
	// cutShort holds the starts and restarts that failed halfway, and so may have left a member stopped.
	cutShort []step.Step
	// startedOrStopped holds the IDs of the hosts whose members this run has started, restarted or stopped.
	startedOrStopped []string
	// toRejoin holds the IDs of the hosts whose members this run has found damaged or has removed, until they join again.
	toRejoin []string
	// joined holds the times at which this run has started newcomers.
	joined []time.Time
	// justStepped is set from the end of a step that was taken under the locks, until the next observation.
	justStepped bool
	// tookAWrite holds the members that have taken a write with the new flags.
	tookAWrite []cluster.ID
	// silentSince holds the hosts that have answered in this run: zero while they do, and otherwise when they stopped.
	silentSince map[cluster.Location]time.Time
	// acceptedConfigs holds the configurations for a first start that their hosts have accepted.
	acceptedConfigs sync.Map
	// failedStep is the one that ended the run, if one did.
	failedStep step.Step
	// mu guards what a step on several hosts at once notes in memory or in the survey.
	mu sync.Mutex
}

func (e *Engine) newRun(s *survey.Survey) *run {
	return &run{
		Engine: e, survey: s, locks: &locks{Engine: e, survey: s, held: map[cluster.Location]cluster.Lock{}},
		advanced: e.Clock.Now(), repeats: map[string]int{}, silentSince: map[cluster.Location]time.Time{},
	}
}

// loop takes steps under the hosts' locks until nothing is left to do. Its error is a *StoppedError.
func (r *run) loop(ctx context.Context, decide func(cluster.Observed) plan.Decision) (cluster.Observed, error) {
	defer r.locks.releaseAll()
	ctx, began := progress.To(ctx, r.Progress), r.Clock.Now()
	observed, err := r.takeSteps(ctx, decide)
	return observed, r.reportEnd(ctx, began, err)
}

// takeSteps observes, decides and acts.
// A step that timed out may have happened, so nothing is ever tried again without a new observation.
func (r *run) takeSteps(ctx context.Context, decide func(cluster.Observed) plan.Decision) (cluster.Observed, error) {
	for {
		observed := r.observe(ctx)
		if ctx.Err() != nil {
			// Hosts look unreachable to a cancelled context, so this observation says nothing.
			return r.observed, r.interrupted(ctx)
		}
		r.observed = observed
		r.observed.ThisRun = r.memory
		err := r.proveNewFlags(ctx)
		switch decision := decide(r.observed); {
		case err != nil: // the new flags refuse writes, so no step is taken
		case r.justLostAHost():
			progress.Waiting(ctx, errors.New("a host has stopped answering, and may be back in a moment"))
			err = r.pause(ctx)
		case decision.Step != nil:
			err = r.attempt(ctx, decision)
		case decision.Refusal != nil:
			r.current = ""
			err = r.outwait(ctx, decision.Refusal)
		case r.unfinished() != nil:
			err = r.outwait(ctx, r.unfinished())
		default:
			return r.observed, nil
		}
		if err != nil && ctx.Err() != nil {
			return r.observed, r.interrupted(ctx)
		}
		if err != nil {
			return r.observed, err
		}
	}
}

func (r *run) observe(ctx context.Context) cluster.Observed {
	if r.justStepped {
		r.justStepped = false
		return r.survey.ObserveUnderLocks(ctx, r.observed)
	}
	return r.survey.Observe(ctx)
}

// pause comes before an observation that is made only to see whether something has changed.
func (r *run) pause(ctx context.Context) error { return r.Clock.Pause(ctx, 2*retryPause) }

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
			lost = lost || r.since(since) < silencePatience
		}
	}
	return lost
}

func (r *run) interrupted(ctx context.Context) error {
	cause := "was interrupted"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause = "reached its timeout"
	}
	if r.current != "" {
		cause += " before it could " + r.current
	}
	return fmt.Errorf("the apply %s. The next one goes on from there: %w", cause, ctx.Err())
}

// outwait returns a refusal once it is final. Until then it pauses, and returns nil.
func (r *run) outwait(ctx context.Context, refusal *cluster.Refusal) error {
	// The last look must have begun after the wait, or a pause of this process would pass for the cluster's silence.
	waited := r.observed.At.Sub(r.advanced)
	hasLasted := waited >= refusalPatience
	portMayBeClosing := refusal.Cause == cluster.PortInUse && len(r.done) > 0 && waited < exitPatience
	mayPass := refusal.MayPass() || portMayBeClosing
	if !mayPass || hasLasted && r.survey.ConfirmsSilence() {
		return refusal
	}
	progress.Waiting(ctx, refusal)
	return r.pause(ctx)
}

// attempt takes a step, or returns nil without it when the loop has to observe again first.
func (r *run) attempt(ctx context.Context, decision plan.Decision) error {
	s := decision.Step
	if s.String() != r.current {
		r.current, r.proposed, r.begun = s.String(), r.Clock.Now(), time.Time{}
	}
	if decision.OnlyIfItLasts && (r.since(r.proposed) < silencePatience || !r.survey.ConfirmsSilence()) {
		progress.Waiting(ctx, fmt.Errorf("the trouble may pass by itself, so the next step is put off for %s", silencePatience))
		return r.pause(ctx)
	}
	if decision.WithoutLocks {
		return r.take(ctx, s)
	}
	if stale, err := r.locks.takeMissing(ctx, r.observed); err != nil || stale {
		r.advanced = r.Clock.Now()
		return err
	}
	if refusal := safety.CheckLockMajority(r.observed, r.locks.holds); refusal != nil && !decision.WithoutLockMajority {
		return r.outwait(ctx, refusal)
	}
	removesServingMember := safety.RemovesServingMember(s, r.observed)
	lacksFreshLogs := safety.NeedsFreshLogs(s) && !r.survey.ConfirmsLogs()
	lacksHashes := removesServingMember && !r.survey.ConfirmsHashes()
	if lacksFreshLogs || lacksHashes {
		return nil // the next observation has them
	}
	if removesServingMember { // noted before the request, whose reply may be lost
		r.memory.Removed = append(r.memory.Removed, s.On()[0].Member)
		r.survey.Removed = r.memory.Removed
	}
	return r.take(ctx, s)
}

// take runs a step, and keeps count of how it went.
func (r *run) take(ctx context.Context, s step.Step) error {
	if r.begun.IsZero() {
		r.begun = r.Clock.Now()
		r.announce(ctx, s)
	}
	if err := r.execute(ctx, s); err != nil {
		return r.failed(ctx, s, err)
	}
	r.reportDone(ctx, s)
	r.justStepped = len(r.locks.missing(r.observed)) == 0
	r.noteTaken(s)
	r.advanced, r.failing, r.current = r.Clock.Now(), time.Time{}, ""
	if _, onlyWaits := s.(step.AwaitHostUpdate); onlyWaits {
		return nil // there may be one for each machine of each cluster
	}
	identity := step.Identity(s)
	if r.repeats[identity]++; r.repeats[identity] > maxRepeats {
		return fmt.Errorf(
			"gave up after %d attempts to %s: each time, something undid it. "+
				"Check whether another tool manages these hosts", r.repeats[identity], s)
	}
	return nil
}

// failed returns nil for a failure that may still pass, so that the loop observes again.
func (r *run) failed(ctx context.Context, s step.Step, err error) error {
	switch s.(type) {
	case step.Start, step.Restart:
		r.cutShort = append(r.cutShort, s)
	}
	if r.failing.IsZero() {
		r.failing, r.advanced = r.Clock.Now(), r.Clock.Now()
	}
	if errors.Is(err, cluster.ErrTransient) && r.since(r.failing) < retryPatience {
		progress.Waiting(ctx, err)
		return r.Clock.Pause(ctx, min(max(retryPause, r.untilAVoterCounts(err)), longestRetryPause))
	}
	r.failedStep = s
	return fmt.Errorf("could not %s: %w", s, err)
}

// isVerdict reports a failure that says something about the step. An interrupt or a broken connection does not,
// so nothing is undone or given up for it.
func isVerdict(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !errors.Is(err, cluster.ErrTransient)
}
