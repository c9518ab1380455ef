// Package wait owns the one way to wait: look, and pause between looks, until a condition holds or patience ends.
package wait

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"github.com/cenkalti/backoff/v5"
)

// Clock is time. The simulation supplies one of its own.
type Clock interface {
	Now() time.Time
	// Pause returns the context's error if that ends first.
	Pause(ctx context.Context, d time.Duration) error
}

// Poll says how often to look, and for how long.
type Poll struct {
	// Clock is nil for the real time.
	Clock Clock
	// Every is the pause between two looks.
	Every time.Duration
	// Growth multiplies the pause after each look, up to Longest. Zero keeps it at Every.
	Growth  float64
	Longest time.Duration
	// Jitter varies each pause by up to this fraction, so that clients that failed together do not return together.
	Jitter float64
	// Looks is how many to take at most. Zero sets no limit.
	Looks int
	// Patience is when to give up. Zero leaves that to the context.
	Patience time.Duration
	// Reserve gives up this long before the context's deadline,
	// so that the error says what was seen, and not only that time ran out.
	Reserve time.Duration
	// Interrupted makes the error for a context that ends during a pause, from the last reason to wait.
	// Without it, the error is the context's.
	Interrupted func(reason error) error
}

type notYet struct {
	error
	pause time.Duration
}

// NotYet makes Until look again. If patience ends first, Until returns the reason. A nil reason gives nil.
func NotYet(reason error) error { return NotBefore(0, reason) }

// NotBefore is NotYet with a pause of the look's own choice. Zero leaves it to the Poll.
func NotBefore(pause time.Duration, reason error) error {
	if reason == nil {
		return nil
	}
	return notYet{reason, pause}
}

// Until calls look until it returns anything but NotYet, and returns that.
// It looks at least once.
func (p Poll) Until(ctx context.Context, look func() error) error {
	clock := p.Clock
	if clock == nil {
		clock = SystemClock{}
	}
	pauses := backoff.ExponentialBackOff{
		InitialInterval: p.Every, MaxInterval: max(p.Longest, p.Every),
		Multiplier: max(p.Growth, 1), RandomizationFactor: p.Jitter,
	}
	for begun, looks := clock.Now(), 1; ; looks++ {
		err := look()
		pending, again := errors.AsType[notYet](err)
		if !again {
			return err
		}
		deadline, bounded := ctx.Deadline()
		outOfPatience := p.Patience > 0 && clock.Now().Sub(begun) > p.Patience
		outOfTime := p.Reserve > 0 && bounded && time.Until(deadline) < p.Reserve
		if outOfPatience || outOfTime || looks == p.Looks {
			return pending.error
		}
		progress.Waiting(ctx, pending.error)
		if err := clock.Pause(ctx, cmp.Or(pending.pause, pauses.NextBackOff())); err != nil {
			if p.Interrupted != nil {
				return p.Interrupted(pending.error)
			}
			return err
		}
	}
}

// SystemClock is the real time.
type SystemClock struct{}

// Now implements Clock.
func (SystemClock) Now() time.Time { return time.Now() }

// Pause implements Clock.
func (SystemClock) Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
