package ops

import (
	"context"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
)

// Action is the work of a Terraform action, and where its progress goes besides the log.
type Action struct {
	cluster.Action
	// Order is for an action that takes a snapshot.
	Order SnapshotOrder
	// Keys is for an action that brings keys back.
	Keys     KeysOrder
	Progress func(line string)
}

// Act runs an action, and returns what the user should know of the cluster afterwards.
func (op *Operator) Act(ctx context.Context, r Request, action Action) (findings []cluster.Finding, err error) {
	err = op.turns.take(ctx, r.Wanted.UID, "an action", func() error {
		reporting := op.reporting(action.Progress)
		s := reporting.begin(ctx, r.Authority)
		defer s.Close()
		s.engine.Hosts = snapshotTo{s.engine.Hosts, reporting, r, action.Order}
		s.engine.Keys = keysFrom{s, action.Keys}
		observed, err := s.engine.RunAction(ctx, action.Action, r.Wanted, r.OtherHosts)
		if err == nil {
			findings = report.OfAction(action.Action, r.Wanted, observed)
		} else if ctx.Err() != nil {
			return fmt.Errorf("the action was interrupted or reached its timeout (%w). Invoked again, it starts over",
				ctx.Err())
		}
		return s.withAftermath(ctx, r, observed, err)
	})
	return findings, err
}

func (op *Operator) reporting(progress func(line string)) *Operator {
	copied := *op
	copied.config.Progress = func(ctx context.Context, line string) {
		op.config.Progress(ctx, line)
		progress(line)
	}
	return &copied
}

// snapshotTo sends the loop's snapshot where the user ordered it.
type snapshotTo struct {
	engine.Hosts
	operator *Operator
	request  Request
	order    SnapshotOrder
}

func (s snapshotTo) Snapshot(ctx context.Context, _ cluster.Host, _ cluster.ProcessConfig) (string, error) {
	saved, err := s.operator.TakeSnapshot(ctx, s.request, s.order)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (revision %d, %s)", saved.URL, saved.Manifest.Plain.Revision,
		cluster.Mebibytes(saved.Size)), nil
}
