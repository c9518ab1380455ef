package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// A host update is the agent's work: it takes the machine's turn in every cluster that has a member there, and goes on
// if the apply is killed. The apply lets go of its locks meanwhile, since the agent needs them.
// Two applies for clusters that share machines would otherwise wait for each other.

const (
	updateLook = 500 * time.Millisecond
	// rebootPatience is how long a machine may be silent. Physical servers can take many minutes to boot.
	rebootPatience = 30 * time.Minute
)

func (r *run) updateHost(ctx context.Context, s step.UpdateHost) error {
	t, uid := s.Targets[0], r.observed.Roster.UID
	before := r.observed.StatusOf(t.Host).Updates.Of(s.Update, uid)
	r.memory.UpdatedAHost = true
	r.locks.releaseAll()
	if err := r.Agents.BeginUpdate(ctx, t.Host, s.Update); err != nil {
		return err
	}
	found, err := r.awaitUpdateEnd(ctx, t)
	if err != nil {
		return err
	}
	switch after := found.Updates.Of(s.Update, uid); {
	case found.UpdateOutcome.Failure != "":
		return errors.New(found.UpdateOutcome.Failure + "\nThe roll stopped there, and the next apply tries this machine again")
	case after.Stage == cluster.CommandBegun && after != before:
		return errors.New("the command was cut short, as by a reboot. The next apply runs it again on this machine. " +
			"To reboot, set reboot = true, and not in the command")
	}
	// If another cluster's update has rebooted the machine before this one began, the planner asks for it again.
	return r.awaitReturn(ctx, s.Targets)
}

func (r *run) awaitHostUpdate(ctx context.Context, s step.AwaitHostUpdate) error {
	if lists.All(r.observed.Hosts, cluster.HostStatus.Answers) {
		r.memory.UpdatedAHost = true
	}
	r.locks.releaseAll()
	if err := onEach(ctx, s.Targets, func(ctx context.Context, t step.Target) error {
		_, err := r.awaitUpdateEnd(ctx, t)
		return err
	}); err != nil {
		return err
	}
	return r.awaitReturn(ctx, s.Targets)
}

// awaitUpdateEnd returns once the machine answers, and no update runs on it.
func (r *run) awaitUpdateEnd(ctx context.Context, t step.Target) (found cluster.Inspection, err error) {
	answered := r.Clock.Now()
	err = r.poll(updateLook, 0).Until(ctx, func() (err error) {
		switch found, err = r.Hosts.Inspect(ctx, t.Host); {
		case err != nil && r.since(answered) > rebootPatience:
			return fmt.Errorf("its machine has not come back within %s: %s", rebootPatience, err.Error())
		case err != nil:
			return wait.NotYet(fmt.Errorf("the machine of %q does not answer, and may be rebooting", t.Name))
		case !found.Updating:
			return nil
		}
		answered = r.Clock.Now()
		if found.UpdateOutcome.Waiting != "" {
			return wait.NotYet(fmt.Errorf("the machine of %q waits for its turn: %s", t.Name, found.UpdateOutcome.Waiting))
		}
		return wait.NotYet(fmt.Errorf("the update runs on %s. To follow it: journalctl -fu 'etcd-host-update-*'",
			t.Host.Address))
	})
	return found, err
}

// awaitReturn gives the members time to start by themselves after a boot. One that does not is left to the planner.
func (r *run) awaitReturn(ctx context.Context, targets []step.Target) error {
	for _, t := range targets {
		status := r.observed.StatusOf(t.Host)
		if t.Host.Maintenance || t.Member == 0 {
			continue
		}
		_ = r.poll(retryPause, patienceFor(status.DataKiB<<10)).Until(ctx, func() error {
			probe, err := r.survey.Probe(ctx, status.Endpoint())
			if err == nil && probe.Unreadable != "" {
				err = errors.New(probe.Unreadable)
			}
			if err != nil {
				return wait.NotYet(fmt.Errorf("%q does not serve yet: %w", t.Name, err))
			}
			return nil
		})
	}
	return ctx.Err()
}
