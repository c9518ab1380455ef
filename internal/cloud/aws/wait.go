package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// notYet is what a round of await saw instead of its goal.
type notYet string

func (n notYet) Error() string { return string(n) }

func notYetf(format string, args ...any) error { return notYet(fmt.Sprintf(format, args...)) }

// await repeats round while it returns notYet. Once AWS has answered, it also sits out failures that may pass.
// When time runs out, the error holds the last thing seen.
func (c *Client) await(ctx context.Context, limit time.Duration, round func() error) error {
	begun := time.Now()
	gaveUp := func(seen, why error) error {
		return marked{fmt.Errorf("after %s, %s", time.Since(begun).Round(time.Second), seen.Error()), why}
	}
	poll := wait.Poll{
		Every: c.pace.poll / 10, Growth: 1.5, Longest: c.pace.poll,
		Interrupted: func(seen error) error { return gaveUp(seen, ctx.Err()) },
	}
	var seen error
	return poll.Until(ctx, func() error {
		err := round()
		_, waiting := errors.AsType[notYet](err)
		switch {
		case waiting, seen != nil && errors.Is(err, cluster.ErrTransient):
			seen = err
		case err == nil, seen == nil, ctx.Err() == nil:
			return err
		}
		if time.Since(begun) >= limit {
			return gaveUp(seen, cluster.ErrTransient)
		}
		return wait.NotYet(seen)
	})
}

// find repeats a look-up that finds nothing, since AWS may deny a thing for a moment after creating it.
func find[Thing any](ctx context.Context, c *Client, id string, look func() (Thing, error)) (thing Thing, err error) {
	begun := time.Now()
	err = wait.Poll{Every: c.pace.poll / 2}.Until(ctx, func() (err error) {
		if thing, err = look(); !errors.Is(err, cloud.ErrNotFound) {
			return err
		}
		if believed, _ := c.missing.get(id); believed || time.Since(begun) >= c.pace.doubt {
			c.missing.set(id, true)
			return err
		}
		return wait.NotYet(err)
	})
	return thing, err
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

// doing says what an error came from.
func doing(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
