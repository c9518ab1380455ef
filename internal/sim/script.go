package sim

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Event is a change to the configuration, a fault, or a run of Terraform.
type Event struct {
	Verb string
	// N picks the member, count or variant. Any number is valid.
	N int
	// At, unless zero, holds a fault back until the next run's action of that number, and Later calls more.
	At, Later int
}

// Script is a cluster's life. Its text is the events with spaces between them, such as "scale:3 apply replace-all kill@9+2 apply".
type Script []Event

func (s Script) String() string {
	words := make([]string, len(s))
	for i, e := range s {
		words[i] = e.Verb
		if e.N != 0 {
			words[i] += fmt.Sprintf(":%d", e.N)
		}
		if e.At != 0 {
			words[i] += fmt.Sprintf("@%d+%d", e.At, e.Later)
		}
	}
	return strings.Join(words, " ")
}

var eventPattern = regexp.MustCompile(`^([a-z-]+)(?::(\d+))?(?:@(\d+)(?:\+(\d+))?)?$`)

// Parse reads a script's text.
func Parse(text string) (Script, error) {
	var script Script
	for _, word := range strings.Fields(text) {
		match := eventPattern.FindStringSubmatch(word)
		if match == nil || !slices.Contains(slices.Concat(Edits(), Faults(), Mishaps(), slices.Collect(maps.Keys(commands))), match[1]) {
			return nil, fmt.Errorf("%q is not an event", word)
		}
		number := func(i int) int { n, _ := strconv.Atoi(match[i]); return n }
		script = append(script, Event{match[1], number(2), number(3), number(4)})
	}
	return script, nil
}

// Edits lists the verbs that change the configuration.
func Edits() []string { return slices.Sorted(maps.Keys(edits)) }

// Faults lists the verbs for what happens to machines and members, between runs or during one.
func Faults() []string { return slices.Sorted(maps.Keys(faults)) }

// Mishaps lists the verbs for what happens to the provider during a run.
func Mishaps() []string { return slices.Sorted(maps.Keys(mishaps)) }

// Outcome is what came of a script.
type Outcome struct {
	// Trace has a line for each event, step and action.
	Trace []string
	// Converged reports that the last apply succeeded, rather than ending in a justified refusal.
	Converged bool
	// Err lists the promises that were broken.
	Err error
}

// Run plays a script, then ends all faults that can end and applies once more.
func Run(script Script) Outcome {
	u := newUser()
	for _, e := range script {
		if len(u.violations) > 0 || u.undetectable {
			break
		}
		u.play(e)
	}
	var outcome Outcome
	if len(u.violations) == 0 && !u.undetectable {
		u.armed = nil
		u.play(Event{Verb: "heal"})
		u.play(Event{Verb: "apply"})
		if refusal, refused := errors.AsType[*cluster.Refusal](u.failure); refused && refusal.Reason == cluster.OutOfHistory {
			u.play(Event{Verb: "settle"})
			u.play(Event{Verb: "apply"})
		}
		outcome.Converged = u.converged && !u.undetectable
	}
	if len(u.violations) > 0 {
		outcome.Err = errors.New(strings.Join(slices.Compact(u.violations), "\n"))
	}
	outcome.Trace = u.trace
	return outcome
}

func (u *user) play(e Event) {
	u.logf("== %s", Script{e})
	switch {
	case commands[e.Verb] != nil:
		commands[e.Verb](u)
	case edits[e.Verb] != nil:
		u.edit(e)
	case e.At > 0 || mishaps[e.Verb] != nil:
		u.armed = append(u.armed, e)
	default:
		faults[e.Verb](u, e.N)
	}
	u.checkEvidence()
	for range 3 {
		u.advance()
		time.Sleep(settleTime)
	}
	u.advance()
	u.rememberDisks(true)
}
