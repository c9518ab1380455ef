// Package wait owns the one way to wait: look, and pause between looks, until a condition holds or patience ends.
package wait

import (
	"context"
	"errors"
	"time"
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
	// Patience is when to give up. Zero leaves that to the context.
	Patience time.Duration
	// Reserve gives up this long before the context's deadline,
	// so that the error says what was seen, and not only that time ran out.
	Reserve time.Duration
}

type notYet struct{ error }

// NotYet makes Until look again. If patience ends first, Until returns the reason. A nil reason gives nil.
func NotYet(reason error) error {
	if reason == nil {
		return nil
	}
	return notYet{reason}
}

// Until calls look until it returns anything but NotYet, and returns that.
// It looks at least once. If the context ends during a pause, it returns the context's error.
func (p Poll) Until(ctx context.Context, look func() error) error {
	clock := p.Clock
	if clock == nil {
		clock = SystemClock{}
	}
	for begun := clock.Now(); ; {
		err := look()
		pending, again := errors.AsType[notYet](err)
		if !again {
			return err
		}
		deadline, bounded := ctx.Deadline()
		outOfPatience := p.Patience > 0 && clock.Now().Sub(begun) > p.Patience
		outOfTime := p.Reserve > 0 && bounded && time.Until(deadline) < p.Reserve
		if outOfPatience || outOfTime {
			return pending.error
		}
		if err := clock.Pause(ctx, p.Every); err != nil {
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
