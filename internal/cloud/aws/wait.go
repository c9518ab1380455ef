package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// notYet is what a round of await saw instead of its goal.
type notYet string

func (n notYet) Error() string { return string(n) }

func notYetf(format string, args ...any) error { return notYet(fmt.Sprintf(format, args...)) }

// await repeats round while it returns notYet. Once AWS has answered, it also sits out failures that may pass.
// When time runs out, the error holds the last thing seen.
func (c *Client) await(ctx context.Context, limit time.Duration, round func() error) error {
	begun := time.Now()
	pauses := &backoff.ExponentialBackOff{InitialInterval: c.pace.poll / 10, Multiplier: 1.5, MaxInterval: c.pace.poll}
	var seen error
	for {
		err := round()
		_, waiting := errors.AsType[notYet](err)
		switch {
		case err == nil:
			return nil
		case waiting, seen != nil && errors.Is(err, cluster.ErrTransient):
			seen = err
		case seen == nil || ctx.Err() == nil:
			return err
		}
		ended := cluster.ErrTransient
		if time.Since(begun) < limit {
			ended = sleep(ctx, pauses.NextBackOff())
		}
		if ended != nil {
			return marked{fmt.Errorf("after %s, %s", time.Since(begun).Round(time.Second), seen.Error()), ended}
		}
	}
}

// find repeats a look-up that finds nothing, since AWS may deny a thing for a moment after creating it.
func find[Thing any](ctx context.Context, c *Client, id string, look func() (Thing, error)) (Thing, error) {
	begun := time.Now()
	for {
		thing, err := look()
		if !errors.Is(err, cloud.ErrNotFound) {
			return thing, err
		}
		if believed, _ := c.missing.get(id); believed || time.Since(begun) >= c.pace.doubt {
			c.missing.set(id, true)
			return thing, err
		}
		if err := sleep(ctx, c.pace.poll/2); err != nil {
			return thing, err
		}
	}
}

// request asks AWS for one change, however many rounds it takes to show.
type request struct{ accepted bool }

// send returns notYet: with what is awaited, or with a refusal whose code says that the thing is in another state
// than it was just seen in. The next round finds out which.
func (r *request) send(awaited string, ask func() error, passing ...string) error {
	if !r.accepted {
		err := ask()
		if err != nil && hasCode(err, passing...) {
			return notYetf("AWS still refuses: %v", err)
		} else if err != nil {
			return err
		}
		r.accepted = true
	}
	return notYet(awaited)
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// doing says what an error came from.
func doing(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
