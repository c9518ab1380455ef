package engine

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// StoppedError is the failure of a run, with how far the run had come.
type StoppedError struct {
	Err error
	// Done explains the steps that were completed, in order.
	Done []string
	// MidStep is set if a step had begun, which may have changed the cluster since the last observation.
	MidStep bool
}

func (e *StoppedError) Error() string { return e.Err.Error() }

func (e *StoppedError) Unwrap() error { return e.Err }

// announce tells of a step that begins: in the progress log, and on the hosts, for whoever logs in there.
func (r *run) announce(ctx context.Context, s step.Step) {
	r.Trace("step started: " + s.String())
	if step.IsBookkeeping(s) {
		return
	}
	r.explained = step.Explain(s, r.observed)
	line := fmt.Sprintf("step %s: %s", r.position(r.explained), r.explained)
	progress.Say(ctx, line)
	r.locks.note(line)
}

// position is "4 of 17" for a step that begins, or only "4" in a run that has no forecast.
// The total is forecast afresh when the run takes another step than was expected, as when a host already has etcd.
func (r *run) position(explained string) string {
	number := len(r.done) + 1
	if r.forecast == nil {
		return strconv.Itoa(number)
	}
	if len(r.expected) == 0 || !strings.HasPrefix(r.expected[0], explained) {
		r.expected = r.forecast(r.observed)
	}
	if len(r.expected) > 0 {
		r.expected = r.expected[1:]
	}
	return fmt.Sprintf("%d of %d", number, number+len(r.expected))
}

// reportDone counts a step that has succeeded.
func (r *run) reportDone(ctx context.Context, s step.Step) {
	r.traceDone(s, r.begun)
	if !step.IsBookkeeping(s) {
		r.done = append(r.done, r.explained)
	}
	for _, taken := range r.alongTheWay {
		explained := step.Explain(taken, r.observed)
		progress.Say(ctx, fmt.Sprintf("step %d: %s", len(r.done)+1, explained))
		r.done = append(r.done, explained)
	}
	r.alongTheWay = nil
}

func (r *run) traceDone(s step.Step, begun time.Time) {
	r.Trace(fmt.Sprintf("step done: %s (%s)", s, r.since(begun).Round(time.Millisecond)))
}

// reportEnd closes the run's part of the progress log, and adds to a failure how far the run had come.
func (r *run) reportEnd(ctx context.Context, began time.Time, err error) error {
	steps, took := words.Count(len(r.done), "step"), r.since(began).Round(100*time.Millisecond)
	switch {
	case err != nil:
		progress.Say(ctx, fmt.Sprintf("stopped after %s, in %s: %s", steps, took, err))
		return &StoppedError{Err: err, Done: r.done, MidStep: r.current != "" && !r.begun.IsZero()}
	case len(r.done) > 0:
		progress.Say(ctx, fmt.Sprintf("finished %s in %s", steps, took))
	}
	return nil
}
