package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// SafetyOrder says how to keep the data that a restore replaces.
type SafetyOrder struct {
	Source  cluster.Host
	Process cluster.ProcessConfig
	// FromDisk means that the member does not answer, so a copy of its data is used.
	FromDisk bool
	// Keeper outlasts the apply, and may be the source. If it is zero, only S3 will do.
	Keeper cluster.Host
}

const (
	withoutServingSnapshot = "Nothing has been stopped or replaced. Put that right and apply again. " +
		"If no member can give a snapshot, stop them all, and restore on hosts that hold their data, where it is set aside"
	withoutStoppedSnapshot = "Nothing has been stopped or replaced, because this apply would destroy every copy of the present data. " +
		"Put that right, or keep the old hosts in members for this apply, and their data is set aside there"
)

func (r *run) keepPresent(ctx context.Context, step plan.Step) error {
	safety, err := r.saveSafetySnapshot(ctx, step)
	switch {
	case err == nil:
		r.Progress("the snapshot is " + safety.String())
	case step.BestEffort && ctx.Err() == nil:
		r.Progress("no snapshot could be taken: " + err.Error())
	case r.observed.HasQuorum():
		return fmt.Errorf("%w\n%s", err, withoutServingSnapshot)
	default:
		return fmt.Errorf("%w\n%s", err, withoutStoppedSnapshot)
	}
	r.learned.Safety, r.learned.SnapshotTaken = safety, true
	return nil
}

func (r *run) saveSafetySnapshot(ctx context.Context, step plan.Step) (cluster.SafetySnapshot, error) {
	sources := step.Targets
	if step.FromDisk {
		if sources = r.withEveryWrite(ctx, sources); len(sources) == 0 {
			return cluster.SafetySnapshot{}, errors.New("each member lacks writes that another holds")
		}
	}
	var failures []error
	for _, source := range sources {
		order := SafetyOrder{Source: source.Host, Process: source.Launch, FromDisk: step.FromDisk}
		if slices.Contains(step.Keepers, source.Host) {
			order.Keeper = source.Host
		} else if len(step.Keepers) > 0 {
			order.Keeper = step.Keepers[0]
		}
		safety, err := r.Recovery.SaveSafetySnapshot(ctx, order)
		if err == nil {
			return safety, nil
		}
		failures = append(failures, fmt.Errorf("from %q: %w", source.Name, err))
	}
	return cluster.SafetySnapshot{}, errors.Join(failures...)
}

// withEveryWrite leaves out the members that lack writes which another has. Those whose log cannot be read count only if none can.
func (r *run) withEveryWrite(ctx context.Context, members []plan.Target) (whole []plan.Target) {
	statuses := make([]cluster.HostStatus, len(members))
	for i, t := range members {
		statuses[i].Host = t.Host
	}
	readings := r.compareLogs(ctx, statuses)
	readable := slices.DeleteFunc(slices.Clone(readings), func(read reading) bool { return read.err != nil })
	if len(readable) == 0 {
		return members
	}
	best := slices.MinFunc(readable, func(a, b reading) int { return a.report.CompareWrites(b.report) }).report
	for i, read := range readings {
		if read.err == nil && best.Worst().Writes == 0 && read.report.CompareWrites(best) == 0 {
			whole = append(whole, members[i])
		}
	}
	return whole
}
