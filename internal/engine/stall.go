package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// A learner serves only once it has applied the entry in which it announces itself. If that entry reaches it inside
// a snapshot, it waits out etcd's 7 s request timeout and announces itself again.
// A restart has the same effect at once.

const (
	// stallWindow is how long a restart is still quicker than waiting.
	stallWindow = 5 * time.Second
	stallLook   = 100 * time.Millisecond
	// smallDatabase loads at once. With a larger one, silence is more likely work than a stall.
	smallDatabase = 128 << 20
)

// skipStall restarts a learner that has been started for the first time, if it stalls.
// A learner has no vote, so nothing is at risk.
func (r *run) skipStall(ctx context.Context, t step.Process) error {
	if leader := r.observed.Member(r.observed.Leader); leader == nil || leader.Space.Size > smallDatabase {
		return nil
	}
	watching, stopWatching := context.WithTimeout(ctx, stallWindow)
	var probing sync.WaitGroup
	probing.Go(func() {
		defer stopWatching() // a learner that answers is not stalled
		_ = r.poll(stallLook/4, 0).Until(watching, func() error {
			_, err := r.Etcd.Probe(watching, t.Config.EndpointVia(t.Host))
			return wait.NotYet(err)
		})
	})
	stalled := r.Clock.Pause(watching, stallLook) == nil && r.awaitStall(watching, t.Target) == nil
	stopWatching()
	if probing.Wait(); !stalled {
		return nil
	}
	r.Progress(fmt.Sprintf("restarting the learner %q, which is harmless: etcd has its data, but still waits for the reply to its first request", t.Name))
	if err := r.Hosts.Stop(ctx, t.Host, false); err != nil {
		return err
	}
	return r.startOnData(ctx, t.Host, t.Config)
}

// awaitStall returns nil for a learner that has its snapshot, and whose announcement is committed,
// while the context lasts.
func (r *run) awaitStall(ctx context.Context, t step.Target) error {
	return r.poll(stallLook, 0).Until(ctx, func() error {
		begun := r.Clock.Now()
		switch found, err := r.Hosts.Inspect(ctx, t.Host); {
		case err != nil || !found.Running:
			return errExited
		case !found.HasSnapshot || !r.announced(ctx, t.Member):
			return wait.NotYet(errSilent)
		}
		// One that is not stalled gets as long to answer as these questions took, which grows with distance and load.
		return r.Clock.Pause(ctx, max(stallLook, r.since(begun)))
	})
}

func (r *run) announced(ctx context.Context, id cluster.ID) (started bool) {
	_ = r.withLeader(ctx, func(ctx context.Context, leader cluster.Endpoint) error { // a failure shows no announcement
		probe, err := r.Etcd.Probe(ctx, leader)
		started = slices.ContainsFunc(probe.Members, func(m cluster.Member) bool { return m.ID == id && m.Started() })
		return err
	})
	return started
}
