package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// lastLookTimeout bounds the look at a cluster after a step has failed, which only serves the error's text.
const lastLookTimeout = 20 * time.Second

// FailedChange is the error of a change, with what the operator has to know before the next attempt.
type FailedChange struct {
	Err error
	// Aftermath says which steps were done, and what state the cluster is in.
	Aftermath string
}

func (e *FailedChange) Error() string { return e.Err.Error() }

func (e *FailedChange) Unwrap() error { return e.Err }

// withAftermath takes the outcome of a run of the engine.
func (s *operation) withAftermath(ctx context.Context, r Request, observed cluster.Observed, err error) error {
	stopped, ok := errors.AsType[*engine.StoppedError](err)
	if !ok {
		return err
	}
	when := "now"
	if stopped.MidStep {
		when = "before the step that was cut short"
		if fresh, seen := s.lastLook(ctx, observed); seen {
			observed, when = fresh, "now"
		}
	}
	paragraphs := []string{describeDone(stopped.Done)}
	if observed.Roster.Exists() {
		paragraphs = append(paragraphs, fmt.Sprintf("The cluster %s: %s", when, report.State(r.Wanted, observed)))
	}
	return &FailedChange{Err: err, Aftermath: strings.Join(paragraphs, "\n\n")}
}

// lastLook sees nothing after an interrupt or a timeout, since the operator then wants the apply to end.
func (s *operation) lastLook(ctx context.Context, before cluster.Observed) (_ cluster.Observed, seen bool) {
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	hosts := lists.Map(before.Hosts, func(status cluster.HostStatus) cluster.Host { return status.Host })
	observed := s.engine.Observe(ctx, before.Roster.UID, hosts)
	return observed, ctx.Err() == nil && observed.Roster.Exists()
}

func describeDone(done []string) string {
	if len(done) == 0 {
		return "No step was completed."
	}
	return "These steps were done:\n  " + strings.Join(words.Numbered(done), "\n  ")
}
