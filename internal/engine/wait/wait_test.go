package wait_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

func TestUntil(t *testing.T) {
	pending, failure := errors.New("not there yet"), errors.New("broken")
	for name, c := range map[string]struct {
		poll wait.Poll
		// The look returns final from the third on. With forever set, it stays pending.
		final   error
		forever bool
		want    error
		took    time.Duration
	}{
		"the condition comes to hold": {poll: wait.Poll{Patience: time.Minute}, took: 2 * time.Second},
		"a failure ends the wait":     {final: failure, want: failure, took: 2 * time.Second},
		"patience ends":               {poll: wait.Poll{Patience: 5 * time.Second}, forever: true, want: pending, took: 6 * time.Second},
		"the context ends":            {forever: true, want: context.DeadlineExceeded, took: 20500 * time.Millisecond},
		"pauses grow": {
			poll: wait.Poll{Growth: 2, Longest: 5 * time.Second, Looks: 5}, forever: true, want: pending, took: 12 * time.Second,
		},
		"the caller words an interrupt": {
			poll: wait.Poll{Interrupted: func(reason error) error { return reason }}, forever: true, want: pending, took: 20500 * time.Millisecond,
		},
		"time is kept to say why": {poll: wait.Poll{Reserve: 10 * time.Second}, forever: true, want: pending, took: 11 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 20500*time.Millisecond)
				defer cancel()
				looks, begun := 0, time.Now()
				c.poll.Every = time.Second
				err := c.poll.Until(ctx, func() error {
					if looks++; looks < 3 || c.forever {
						return wait.NotYet(pending)
					}
					return c.final
				})
				if !errors.Is(err, c.want) || time.Since(begun) != c.took {
					t.Errorf("got %v after %s, want %v after %s", err, time.Since(begun), c.want, c.took)
				}
			})
		})
	}
}

func TestALookMayChooseItsPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pending, begun := errors.New("not there yet"), time.Now()
		err := wait.Poll{Every: time.Second, Looks: 2}.Until(t.Context(), func() error { return wait.NotBefore(time.Minute, pending) })
		if !errors.Is(err, pending) || time.Since(begun) != time.Minute {
			t.Errorf("got %v after %s", err, time.Since(begun))
		}
	})
}
