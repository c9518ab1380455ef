package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// A learner serves only once it has applied the entry in which it announces itself. If that entry reaches it inside
// a snapshot, it waits out etcd's 7 s request timeout and announces itself again. A restart has the same effect at once.
const (
	// stallWindow is how long a restart is still quicker than waiting.
	stallWindow = 5 * time.Second
	stallLook   = 100 * time.Millisecond
	// smallDatabase loads at once. With a larger one, silence is more likely work than a stall.
	smallDatabase = 128 << 20
)

// skipStall restarts a learner that has been started for the first time, if it stalls. A learner has no vote, so nothing is at risk.
func (r *run) skipStall(ctx context.Context, t plan.Target) error {
	leader := r.observed.Member(r.observed.Leader)
	if leader == nil || leader.Space.Size > smallDatabase {
		return nil
	}
	watching, answered := context.WithTimeout(ctx, stallWindow)
	defer answered()
	stalled := inParallel([]func() bool{
		func() bool {
			defer answered()
			for at := (cluster.Endpoint{Address: t.Launch.ClientAddress(), Via: t.Host}); ; {
				if _, err := r.Etcd.Probe(watching, at); err == nil || r.Clock.Pause(watching, stallLook/4) != nil {
					return false
				}
			}
		},
		func() bool { defer answered(); return r.stalls(watching, t) },
	}, func(watch func() bool) bool { return watch() })[1]
	if !stalled {
		return nil
	}
	r.Progress(fmt.Sprintf("restarting the learner %q, whose first request was lost in its snapshot", t.Name))
	if err := r.Hosts.Stop(ctx, t.Host, false); err != nil {
		return err
	}
	return r.Hosts.Start(ctx, t.Host, t.Launch, cluster.Bootstrap{})
}

// stalls reports a learner that has its snapshot, and whose announcement is committed, for as long as the context lasts.
func (r *run) stalls(ctx context.Context, t plan.Target) bool {
	for r.Clock.Pause(ctx, stallLook) == nil {
		begun := r.Clock.Now()
		found, err := r.Hosts.Inspect(ctx, t.Host)
		if err != nil || !found.Running {
			return false
		}
		if found.HasSnapshot && r.announced(ctx, t.Member) {
			// One that is not stalled gets as long to answer as these questions took, which grows with distance and load.
			return r.Clock.Pause(ctx, max(stallLook, r.since(begun))) == nil
		}
	}
	return false
}

func (r *run) announced(ctx context.Context, id cluster.ID) bool {
	leader, err := r.leader()
	if err != nil {
		return false
	}
	probe, err := r.Etcd.Probe(ctx, leader)
	return err == nil && slices.ContainsFunc(probe.Members, func(m cluster.Member) bool { return m.ID == id && m.Started() })
}
