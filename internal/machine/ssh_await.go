package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// provisioningPatience is how long cloud-init gets to install the user, the key and sudo.
const provisioningPatience = 90 * time.Second

// Await connects to a machine that may still be booting. It tries until ctx
// ends, but for at most 90 seconds once the machine answers and turns us away,
// and not again after a host key mismatch or unusable settings.
func Await(ctx context.Context, config SSHConfig) (*SSH, error) {
	r, err := newRoute(config)
	if err != nil {
		return nil, err
	}
	var connected *SSH
	var pace pacer
	var cause error
	start := time.Now()
	poll := wait.Poll{Interrupted: func(error) error {
		return fmt.Errorf("%w (stopped waiting after %s: %w)", cause, time.Since(start).Round(time.Second), ctx.Err())
	}}
	err = poll.Until(ctx, func() (err error) {
		if connected, err = connect(ctx, r); err == nil {
			return nil
		}
		// An attempt that ctx cut short says less than the one before it.
		if cause == nil || !expired(ctx) {
			cause = err
		}
		if pause, again := pace.after(err, time.Now()); again {
			return wait.NotBefore(pause, err)
		}
		return err
	})
	return connected, err
}

// expired also sees a deadline that a socket noticed before ctx did.
func expired(ctx context.Context) bool {
	deadline, set := ctx.Deadline()
	return ctx.Err() != nil || set && !time.Now().Before(deadline)
}

// pacer decides when to try again, by how much a failure counts against us on the server.
type pacer struct {
	unreachable, booting, refusedLogins, refusedCommands int
	firstRefusal                                         time.Time
}

func (p *pacer) after(err error, now time.Time) (pause time.Duration, again bool) {
	_, permanent := errors.AsType[permanentError](err)
	_, notStarted := errors.AsType[*notStartedError](err)
	switch {
	case permanent:
		return 0, false
	case errors.Is(err, errStillBooting):
		// PerSourcePenalties charges 5s for a failed login, and bans once 15s are owed.
		return doubling(&p.booting, time.Second, 6*time.Second), true
	case errors.Is(err, ErrAuthentication):
		// fail2ban bans at the fifth failure, so there are four.
		pauses := []time.Duration{5 * time.Second, 20 * time.Second, 55 * time.Second}
		if p.refusedLogins == len(pauses) {
			return 0, false
		}
		pause = pauses[p.refusedLogins]
		p.refusedLogins++
	case errors.Is(err, ErrNoRoot), notStarted:
		pause = doubling(&p.refusedCommands, time.Second, 15*time.Second)
	default:
		return doubling(&p.unreachable, 250*time.Millisecond, 3*time.Second), true
	}
	if p.firstRefusal.IsZero() {
		p.firstRefusal = now
	}
	return pause, now.Add(pause).Sub(p.firstRefusal) <= provisioningPatience
}

func doubling(count *int, first, limit time.Duration) time.Duration {
	pause := min(first<<min(*count, 8), limit)
	*count++
	return pause
}
