package defrag

import (
	"context"
	"errors"
	"log"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// Now defragments a member whatever its schedule says, with the same checks. It disarms NOSPACE if that made room.
func Now(ctx context.Context, m *local.Member, allowPause bool) error {
	own, err := m.Probe(ctx)
	switch {
	case err != nil:
		return err
	case own.Learner:
		return errors.New("etcd does not defragment a learner")
	case own.Space.Unused() <= 0:
		log.Print("the database has no unused space")
		return nil
	}
	if refusal := safety.CheckFitForUpkeep(safety.ExamineAsItStands(m.Observe(ctx))); refusal != nil {
		return refusal
	}
	r := &run{Member: m, byHand: true, setup: record.DefragSetup{Schedule: cluster.Defrag{AllowPause: allowPause}}}
	return r.attemptInSlots(ctx, own)
}

// Compact discards the history of the whole cluster, so that a defragmentation has something to give back.
func Compact(ctx context.Context, m *local.Member) error {
	return underLock(ctx, m, "etcd-agent defrag", plan.CompactOnRequest)
}

// Disarm ends a NOSPACE alarm once every member has room, and otherwise says what stands in the way.
func Disarm(ctx context.Context, m *local.Member) error {
	return underLock(ctx, m, "etcd-agent disarm", plan.DisarmOnRequest)
}

func underLock(ctx context.Context, m *local.Member, holder string, decide func(cluster.Observed) plan.Decision) error {
	unlock, err := m.Lock(holder)
	if err != nil {
		return err
	}
	defer unlock()
	observed := m.Observe(ctx)
	switch decision := decide(observed); {
	case decision.Refusal != nil:
		return decision.Refusal
	case decision.Step == nil:
		log.Print("there is nothing to do")
		return nil
	default:
		log.Print(step.Explain(decision.Step, observed))
		return m.Take(ctx, decision.Step, observed)
	}
}
