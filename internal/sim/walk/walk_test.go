package walk

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// longestRun is far above the longest real one. Only a planner that never ends reaches it.
const longestRun = 400

type totals struct{ changes, states, converged, refused atomic.Int64 }

// TestEveryState walks clusters of up to 3 voters, and of up to 5 with ETCD_SOAK=1.
func TestEveryState(t *testing.T) {
	limit := 3
	if os.Getenv("ETCD_SOAK") == "1" {
		limit = 5
	}
	var sum totals
	t.Cleanup(func() {
		t.Logf("up to %d voters: %d changes, %d states; %d are converged ends and %d justified refusals",
			limit, sum.changes.Load(), sum.states.Load(), sum.converged.Load(), sum.refused.Load())
	})
	for n := 1; n <= limit; n++ {
		for _, c := range changes(n, limit) {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				walker := &walker{change: c, totals: &sum, ends: map[uint64]bool{}}
				sum.changes.Add(1)
				if err := walker.start(); err != nil {
					t.Fatalf("%s\n\n%s", err, strings.Join(walker.trace, "\n"))
				}
			})
		}
	}
}

type walker struct {
	*change
	*totals
	// ends holds the states seen. One is false while the walk is still below it, where meeting it again is a loop.
	ends  map[uint64]bool
	trace []string
	// moments are the earlier states on the way that has no fault.
	moments []*moment
}

// start builds the healthy cluster with the planner itself, and walks from there.
func (k *walker) start() error {
	w := k.blank()
	if len(k.before.Members) > 0 {
		founding := *k.change
		founding.after = k.before
		founding.after.MayFound = true
		for decision := plan.Next(founding.after, founding.observe(&w)); decision.Step != nil; decision = plan.Next(founding.after, founding.observe(&w)) {
			if err := run(decision.Step, slices.Concat(founding.actions(decision.Step, founding.after)...), &w); err != nil {
				return err
			}
		}
		if err := founding.checkConverged(&w); err != nil {
			return err
		}
	}
	return k.visit("", w)
}

func run(s step.Step, actions []action, w *world) error {
	for _, act := range actions {
		before := *w
		err := act(w)
		if w.elect(); err == nil {
			err = checkAction(s, &before, w)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	return nil
}

// visit leaves the trace as it is after a failure.
func (k *walker) visit(event string, w world) error {
	k.trace = append(k.trace, event)
	key := w.key()
	finished, seen := k.ends[key]
	if seen && !finished || len(k.trace) > longestRun {
		return errors.New("the run never ends")
	}
	if !seen {
		k.ends[key] = false
		k.states.Add(1)
		if err := k.expand(&w); err != nil {
			return err
		}
		k.ends[key] = true
	}
	k.trace = k.trace[:len(k.trace)-1]
	return nil
}

func (k *walker) expand(w *world) error {
	wanted, observed := k.wanted(w), k.observe(w)
	if err := k.checkPins(w, observed); err != nil {
		return err
	}
	decision := plan.Next(wanted, observed)
	if w.faulted {
		return k.follow(w, decision)
	}
	earlier := k.moments
	this := &moment{age: len(earlier) + 1, world: *w, seen: observed.LastSeen}
	if len(earlier) > 0 {
		this.seen = earlier[len(earlier)-1].seen.Including(observed)
	}
	k.moments = append(slices.Clone(earlier), this)
	if err := k.follow(w, decision); err != nil {
		return err
	}
	for event, struck := range k.rollbacks(this) {
		if err := k.visit("FAULT "+event, struck); err != nil {
			return err
		}
	}
	k.moments = earlier
	if decision.Done() && len(k.before.Members) > 0 {
		old := *w
		old.faulted, old.reverted, old.oldState = true, true, true
		old.newRun()
		if err := k.visit("FAULT the state and configuration from before the change are applied", old); err != nil {
			return err
		}
	}
	for event, struck := range k.faults(w) {
		if err := k.visit("FAULT "+event, struck); err != nil {
			return err
		}
	}
	return k.kill(w, decision.Step, wanted)
}

func (k *walker) follow(w *world, decision plan.Decision) error {
	if decision.Refusal != nil {
		return k.end(*w, decision.Refusal)
	}
	if decision.Done() {
		k.converged.Add(1)
		if err := k.checkConverged(w); err != nil {
			return err
		}
		if healed := *w; healed.heal() {
			return k.visit("the fault ends", healed)
		}
		return nil
	}
	s, next := decision.Step, *w
	if err := k.checkStep(s, w); err != nil {
		return fmt.Errorf("%s: %w", s, err)
	}
	switch err := run(s, slices.Concat(k.actions(s, k.wanted(w))...), &next); {
	case errors.Is(err, errStepFails) && is[step.Found](s):
		return k.visit(err.Error(), next) // the next Create begins afresh
	case errors.Is(err, errStepFails):
		return k.end(next, err)
	case err != nil:
		return err
	}
	return k.visit(s.String(), next)
}

// end demands that an apply which fails succeed once the fault has ended, unless nothing can mend the cause.
func (k *walker) end(w world, failure error) error {
	if w.heal() {
		k.refused.Add(1)
		return k.visit(fmt.Sprintf("refused, and the fault ends: %s", failure), w)
	}
	if w.holdsThePast() && w.restore.ID == "" && (w.forks() > 0 || !w.quorate()) {
		k.refused.Add(1)
		w.settle(failure)
		return k.visit(fmt.Sprintf("refused, and the user adds %+v: %s", w.restore, failure), w)
	}
	if !k.justified(&w, failure) {
		return fmt.Errorf("refused for no good reason: %w", failure)
	}
	k.refused.Add(1)
	return nil
}

// kill cuts the next step short in every way, and goes on with the same configuration and with the old one.
func (k *walker) kill(w *world, s step.Step, wanted cluster.Wanted) error {
	cuts := []world{*w}
	if s != nil {
		for _, target := range k.actions(s, wanted) {
			for _, cut := range slices.Clone(cuts) {
				for _, act := range target {
					if err := run(s, []action{act}, &cut); err != nil {
						return err
					}
					cuts = append(cuts, cut)
				}
			}
		}
	}
	for _, cut := range cuts {
		cut.faulted = true
		cut.newRun()
		if err := k.visit(fmt.Sprint("FAULT killed, with this to do: ", s), cut); err != nil {
			return err
		}
		if cut.reverted = true; len(k.before.Members) > 0 {
			if err := k.visit(fmt.Sprint("FAULT killed and reverted, with this to do: ", s), cut); err != nil {
				return err
			}
		}
	}
	return nil
}
