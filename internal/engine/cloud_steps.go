package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

const (
	cloudPause = 2 * time.Second
	// shutdownPatience covers an instance that is shutting down with a volume.
	shutdownPatience = 2 * time.Minute
	// lastWords is kept back from the apply's timeout, to say what was seen instead of only that time ran out.
	lastWords = 10 * time.Second
)

// executeInCloud takes the steps on machines, disks and load balancers, and passes any other on.
func (r *run) executeInCloud(ctx context.Context, step plan.Step) error {
	var onHost func(context.Context, cluster.Host) error
	switch step.Kind {
	case plan.AwaitInstance:
		onHost = r.awaitInstance
	case plan.Standby:
		onHost = func(ctx context.Context, h cluster.Host) error { return r.Cloud.Standby(ctx, h.Group.ID, h.MachineID) }
	case plan.Terminate:
		onHost = r.terminate
	case plan.Protect:
		onHost = r.protect
	case plan.Unprotect:
		onHost = func(ctx context.Context, h cluster.Host) error { return r.Cloud.Protect(ctx, h.MachineID, false) }
	case plan.Mount:
		onHost = r.mount
	case plan.Unmount:
		onHost = r.Disks.Unmount
	case plan.Grow:
		onHost = r.Disks.Grow
	case plan.Register, plan.Drain, plan.Deregister:
	default:
		return r.upkeep(ctx, step)
	}
	defer func() { r.survey.cloud = &cloudView{} }()
	if onHost == nil {
		return r.changeTargets(ctx, step)
	}
	var mu sync.Mutex
	return onEach(step.Targets, func(t plan.Target) error {
		err := onHost(ctx, t.Host)
		mayPass := errors.Is(err, cluster.ErrTransient) && (r.failing.IsZero() || r.since(r.failing) < retryPatience/2)
		if err == nil || !step.Deferrable || mayPass || ctx.Err() != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		alone := plan.Step{Kind: step.Kind, Targets: []plan.Target{t}}
		r.Progress(fmt.Sprintf("could not %s: %s", alone, err))
		r.learned.DeferredFailures = append(r.learned.DeferredFailures, cluster.DeferredFailure{Step: alone.String(), Host: t.Host, Cause: err.Error()})
		return nil
	})
}

// outOfTime reports that a wait should end, while there is still time to say why.
func (r *run) outOfTime(ctx context.Context, begun time.Time, patience time.Duration) bool {
	deadline, bounded := ctx.Deadline()
	return r.since(begun) > patience || bounded && time.Until(deadline) < lastWords
}

func (r *run) protect(ctx context.Context, h cluster.Host) error {
	if h.InGroup() {
		return r.Cloud.ProtectFromScaleIn(ctx, h.Group.ID, h.MachineID)
	}
	return r.Cloud.Protect(ctx, h.MachineID, true)
}

// terminate frees the instance's volume first where it can, since a shutdown holds it for a minute or more.
func (r *run) terminate(ctx context.Context, h cluster.Host) error {
	for _, status := range r.observed.Hosts {
		if status.Host.MachineID == h.MachineID && status.Answers() {
			if err := r.freeVolume(ctx, status.Host); err != nil {
				r.Progress("the volume is left to the shutdown: " + err.Error())
			}
		}
	}
	return r.Cloud.Terminate(ctx, h.Group.ID, h.MachineID)
}

// freeVolume unmounts a host's volume, and detaches it if the provider attached it there.
func (e *Engine) freeVolume(ctx context.Context, h cluster.Host) error {
	if !h.Volume.Exists() {
		return nil
	}
	if err := e.Disks.Unmount(ctx, h); err != nil || h.Volume.CloudID == "" {
		return err
	}
	attachment, err := e.Cloud.Attachment(ctx, h.Volume.CloudID)
	if err != nil || attachment.Instance != h.MachineID || attachment.Foreign {
		return err
	}
	return e.Cloud.Detach(ctx, h.Volume.CloudID, h.MachineID)
}

func (r *run) mount(ctx context.Context, h cluster.Host) error {
	if h.Volume.CloudID == "" {
		return r.Disks.Mount(ctx, h, "")
	}
	if err := r.takeVolume(ctx, h); err != nil {
		return err
	}
	attachment, err := r.Cloud.Attach(ctx, h.Volume.CloudID, h.MachineID)
	if err != nil {
		return err
	}
	h.Volume.BlankIsNoise = attachment.BlankIsNoise
	return r.Disks.Mount(ctx, h, attachment.Device)
}

// takeVolume detaches a volume from another instance, but only from one that is known not to write to it.
func (r *run) takeVolume(ctx context.Context, h cluster.Host) error {
	volume := h.Volume.CloudID
	for begun := r.Clock.Now(); ; {
		attachment, err := r.Cloud.Attachment(ctx, volume)
		holder := attachment.Instance
		if err != nil || holder == "" || holder == h.MachineID {
			return err
		}
		if i := slices.IndexFunc(r.observed.Hosts, func(s cluster.HostStatus) bool {
			return s.Host.MachineID == holder && s.Host.Volume.CloudID == volume && s.Volume.Unmounted
		}); i >= 0 {
			// That it is not mounted at data_dir now does not show that nothing else uses it, or will at the next boot.
			if err := r.Disks.Unmount(ctx, r.observed.Hosts[i].Host); err != nil {
				return fmt.Errorf("freeing it on %s: %w", holder, err)
			}
			return r.Cloud.Detach(ctx, volume, holder)
		}
		switch power, err := r.Cloud.Power(ctx, holder); {
		case err != nil:
			return err
		case power != cloud.On:
			return r.Cloud.Detach(ctx, volume, holder)
		case r.outOfTime(ctx, begun, shutdownPatience):
			return fmt.Errorf("%s is attached to %s, which is running and may still write to it, so it was not detached. Restore access to that instance, or stop it", volume, holder)
		}
		if err := r.Clock.Pause(ctx, cloudPause); err != nil {
			return err
		}
	}
}

// FreeMachine undoes what a host that has been released did to its machine, but for what another host there still needs.
func (e *Engine) FreeMachine(ctx context.Context, h cluster.Host, roster cluster.Roster) error {
	if !h.Volume.Exists() && !h.Instance.Protect {
		return nil
	}
	others := slices.DeleteFunc(roster.Hosts(), func(other cluster.Host) bool {
		return !roster.InService() || other.ID == h.ID || other.Machine() != h.Machine()
	})
	status := e.newSurvey("", nil, nil).inspect(ctx, h)
	if m := status.Marker; m != nil && !m.Retired && m.HostID != h.ID && m.Roster.Needs(m.HostID) {
		others = append(others, slices.DeleteFunc(m.Roster.Hosts(), func(other cluster.Host) bool { return other.ID != m.HostID })...)
	}
	inUse := slices.ContainsFunc(others, func(other cluster.Host) bool {
		return other.Volume.Name() == h.Volume.Name() || other.DataDir == h.DataDir
	})
	if status.Answers() && !inUse {
		if err := e.freeVolume(ctx, h); err != nil { // no reason to keep the machine
			e.Progress(fmt.Sprintf("the volume on %s is left as it is: %s", h.Address, err))
		}
	}
	stillProtected := slices.ContainsFunc(others, func(other cluster.Host) bool { return other.Instance.Protect && other.MachineID == h.MachineID })
	if !h.Instance.Protect || stillProtected {
		return ctx.Err()
	}
	if err := e.Cloud.Protect(ctx, h.MachineID, false); err != nil {
		return fmt.Errorf("cannot lift the protection of %s: %w", h.MachineID, err)
	}
	return nil
}
