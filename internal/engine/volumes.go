package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

// shutdownPatience covers an instance that is shutting down with a volume.
const shutdownPatience = 2 * time.Minute

func (r *run) mount(ctx context.Context, h cluster.Host) error {
	if !h.HasCloudVolume() {
		return r.Volumes.Mount(ctx, h, "")
	}
	if err := r.pollCloud(shutdownPatience).Until(ctx, func() error { return r.takeVolume(ctx, h) }); err != nil {
		return err
	}
	attachment, err := r.Cloud.Attach(ctx, h.Volume.CloudID, h.MachineID)
	if err != nil {
		return err
	}
	h.Volume.BlankIsNoise = attachment.BlankIsNoise
	return r.Volumes.Mount(ctx, h, attachment.Device)
}

// takeVolume detaches a volume from another instance, but only from one that is known not to write to it.
func (r *run) takeVolume(ctx context.Context, h cluster.Host) error {
	volume := h.Volume.CloudID
	attachment, err := r.Cloud.Attachment(ctx, volume)
	holder := attachment.Instance
	if err != nil || holder == "" || holder == h.MachineID {
		return err
	}
	idle := lists.Find(r.observed.Hosts, func(status cluster.HostStatus) bool {
		return status.Host.MachineID == holder && status.Host.Volume.CloudID == volume && status.Volume.Unmounted
	})
	if idle != nil {
		// That it is not mounted at data_dir now does not show that nothing else uses it, or will at the next boot.
		if err := r.Volumes.Unmount(ctx, idle.Host); err != nil {
			return fmt.Errorf("freeing it on %s: %w", holder, err)
		}
		return r.Cloud.Detach(ctx, volume, holder)
	}
	switch power, err := r.Cloud.Power(ctx, holder); {
	case err != nil:
		return err
	case safety.MayDetachUnseen(power):
		return r.Cloud.Detach(ctx, volume, holder)
	}
	return wait.NotYet(fmt.Errorf(
		"%s is attached to %s, which is running and may still write to it, so it was not detached. "+
			"Restore access to that instance, or stop it", volume, holder))
}

// freeVolume unmounts a host's volume, and detaches it if the provider attached it there.
func (e *Engine) freeVolume(ctx context.Context, h cluster.Host) error {
	if !h.Volume.Exists() {
		return nil
	}
	if err := e.Volumes.Unmount(ctx, h); err != nil || !h.HasCloudVolume() {
		return err
	}
	attachment, err := e.Cloud.Attachment(ctx, h.Volume.CloudID)
	if err != nil || attachment.Instance != h.MachineID || attachment.Foreign {
		return err
	}
	return e.Cloud.Detach(ctx, h.Volume.CloudID, h.MachineID)
}
