package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

const (
	withoutServingSnapshot = "Nothing has been stopped or replaced. Put that right and apply again. " +
		"If no member can give a snapshot, stop them all, and restore on hosts that hold their data, where it is set " +
		"aside"
	withoutStoppedSnapshot = "Nothing has been stopped or replaced, because this apply would destroy every copy of " +
		"the present data. Put that right, or keep the old hosts in members for this apply, and their data is set " +
		"aside there"
)

func (r *run) takeSafetySnapshot(ctx context.Context, s step.SafetySnapshot) error {
	saved, err := r.saveFromFirstThatWorks(ctx, s)
	switch {
	case err == nil:
		r.Progress("the snapshot is " + saved.String())
	case s.BestEffort && ctx.Err() == nil:
		r.Progress("no snapshot could be taken: " + err.Error())
	case r.observed.HasQuorum():
		return fmt.Errorf("%w\n%s", err, withoutServingSnapshot)
	default:
		return fmt.Errorf("%w\n%s", err, withoutStoppedSnapshot)
	}
	r.memory.Safety, r.memory.SnapshotTaken = saved, true
	return nil
}

func (r *run) saveFromFirstThatWorks(ctx context.Context, s step.SafetySnapshot) (cluster.SafetySnapshot, error) {
	sources := s.Targets
	if s.FromDisk {
		if sources = r.withEveryWrite(ctx, sources); len(sources) == 0 {
			return cluster.SafetySnapshot{}, errors.New("each member lacks writes that another holds")
		}
	}
	var failures []error
	for _, source := range sources {
		order := SafetyOrder{Source: source.Host, Process: source.Config, FromDisk: s.FromDisk}
		if slices.Contains(s.Keepers, source.Host) {
			order.Keeper = source.Host
		} else if len(s.Keepers) > 0 {
			order.Keeper = s.Keepers[0]
		}
		saved, err := r.Recovery.SaveSafetySnapshot(ctx, order)
		if err == nil {
			return saved, nil
		}
		failures = append(failures, fmt.Errorf("from %q: %w", source.Name, err))
	}
	return cluster.SafetySnapshot{}, errors.Join(failures...)
}

// withEveryWrite leaves out the members that lack writes which another has.
// Those whose log cannot be read count only if none can.
func (r *run) withEveryWrite(ctx context.Context, members step.Targets[step.Process]) []step.Process {
	var readable []step.Process
	var logs []cluster.LogReport
	for i, read := range r.survey.CompareLogsOn(ctx, members.Hosts()) {
		if read.Err == nil {
			readable, logs = append(readable, members[i]), append(logs, read.Report)
		}
	}
	if len(readable) == 0 {
		return members
	}
	return lists.Map(safety.FullestLogs(logs), func(i int) step.Process { return readable[i] })
}
