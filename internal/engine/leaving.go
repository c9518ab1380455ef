package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

const (
	// drainTime is what a leaving member's requests get to finish. The removal has to follow before etcd stops waiting
	// for them, which it does after 5 s plus two election timeouts.
	drainTime = 3 * time.Second
	// sendAwayPatience covers a member that closes its extra listeners first, each of which can take 7 s.
	sendAwayPatience = 30 * time.Second
)

// remove takes a member off the list.
//
// A removed member exits at once, and cuts its requests off. One that shuts down first sends its clients elsewhere,
// and goes on voting while it waits for their requests. So a drain begins a shutdown, keeps a request of its own open,
// and removes the member in the middle of that wait. The cluster then never lists a voter that is down.
func (r *run) remove(ctx context.Context, s step.Remove) error {
	if !s.Drains {
		return askLeader(ctx, r, r.Etcd.Remove, s.Member)
	}
	ctx, done := uninterrupted(ctx)
	defer done()
	if err := r.drainMember(ctx, s.Target); err != nil {
		return err
	}
	if err := askLeader(ctx, r, r.Etcd.Remove, s.Member); err != nil {
		return err
	}
	// Its watches get no more events, and would stay open for the rest of the shutdown.
	if err := r.Hosts.Kill(ctx, s.Host); err != nil {
		r.Progress(fmt.Sprintf("%q is left to exit by itself: %s", s.Name, err))
	}
	return nil
}

func (r *run) drainMember(ctx context.Context, t step.Target) error {
	sendsClientsAway, err := r.Etcd.KeepBusy(ctx, r.survey.EndpointOf(r.observed, t.Member))
	if err != nil {
		return err
	}
	if err := r.Hosts.Drain(ctx, t.Host); err != nil {
		return err
	}
	// A member that ignores the signal is removed all the same.
	_ = r.poll(startLook, sendAwayPatience).Until(ctx, func() error {
		if sendsClientsAway() {
			return nil
		}
		return wait.NotYet(errors.New("the member still takes new clients"))
	})
	return r.Clock.Pause(ctx, drainTime)
}
