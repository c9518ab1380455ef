// Package heal revives a member on the instance that replaced its machine, from what its volume holds.
//
// A launch template keeps one build of the agent for years, while later providers write to the volume.
// So this package renders nothing of the member's: it installs the units that the volume holds.
package heal

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/identity"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/lock"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/mount"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

const (
	// lockLimit is well below the time for which an apply waits for the lock.
	lockLimit    = time.Minute
	longestPause = 5 * time.Second
)

// obstacle is something to wait for. Any other error ends the process, which systemd starts again.
type obstacle string

func (o obstacle) Error() string { return string(o) }

type healer struct {
	mount.Point
	instance string
	cloud    *aws.Client
}

// Run returns nil once there is nothing more to do on this machine, whether or not a member runs.
func Run(ctx context.Context, dir, volume, address string) error {
	h := &healer{Point: mount.Point{
		Host: cluster.Host{
			DataDir: dir, Address: address, Placement: cloud.Placement{Volume: cloud.Volume{CloudID: volume}},
		},
		Machine: machine.Local(),
	}}
	var reported obstacle
	poll := wait.Poll{
		Every: 250 * time.Millisecond, Growth: 1.5, Longest: longestPause,
		Interrupted: func(error) error { return context.Cause(ctx) },
	}
	return poll.Until(ctx, func() error {
		outcome, err := h.try(ctx)
		if err == nil {
			log.Print(outcome)
		}
		waiting, passes := errors.AsType[obstacle](err)
		if !passes {
			return err
		}
		if waiting != reported {
			log.Print("waiting: ", waiting)
			reported = waiting
		}
		return wait.NotYet(err)
	})
}

const released = "nothing to do: an apply has taken the volume from this machine, or given it another data_dir"

// try looks without the lock, so that waiting holds up no apply.
func (h *healer) try(ctx context.Context) (outcome string, err error) {
	standing, err := h.Standing(ctx)
	if err != nil || standing == mount.Released {
		return released, err
	}
	if !hasAddress(ctx, h.Host.Address) {
		return "", obstacle("this machine does not have the address " + h.Host.Address)
	}
	if standing != mount.Mounted {
		if err := h.checkFree(ctx); err != nil {
			return "", err
		}
	}
	held, err := lock.Here(h.Host, "etcd-agent, which is healing the member, since "+words.Timestamp(time.Now()))
	if _, busy := errors.AsType[*cluster.LockedError](err); busy {
		return "", obstacle("an apply holds the host's lock")
	}
	if err != nil {
		return "", err
	}
	defer held.Release()
	ctx, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	return h.change(ctx)
}

func (h *healer) connect(ctx context.Context) error {
	if h.cloud != nil {
		return nil
	}
	own, err := identity.Own(ctx)
	if err == nil {
		h.instance, h.cloud = own.ID, aws.New(aws.Config{Region: own.Region})
	}
	return err
}

func (h *healer) checkFree(ctx context.Context) error {
	if err := h.connect(ctx); err != nil {
		return err
	}
	attachment, err := h.cloud.Attachment(ctx, h.Host.Volume.CloudID)
	if err == nil && attachment.Instance != "" && attachment.Instance != h.instance {
		return obstacle(attachment.Instance + " still has the volume")
	}
	return err
}

// change runs under the lock. An apply may have done any part of the work, or undone it, since the last look.
func (h *healer) change(ctx context.Context) (outcome string, err error) {
	standing, err := h.Standing(ctx)
	if err != nil || standing == mount.Released {
		return released, err
	}
	if standing != mount.Mounted {
		if err := h.attachAndMount(ctx); errors.Is(err, mount.ErrBlank) {
			return "nothing to do: " + err.Error(), nil
		} else if err != nil {
			return "", err
		}
	}
	held, err := examine(ctx, h.Host.DataDir, h.Host.Address)
	switch {
	case err != nil:
		return "", err
	case held.misplaced != "" && standing == mount.New:
		// Mounted here, it would be in the way of the apply that puts this right.
		return "the volume is unmounted again: " + held.misplaced, h.Unmount(ctx)
	case held.misplaced != "":
		return "nothing to do: " + held.misplaced, nil
	case held.dormant != "":
		return "the volume is mounted, and no member is started: " + held.dormant, h.Revive(ctx, false)
	}
	return "the member is started", h.Revive(ctx, true)
}

func (h *healer) attachAndMount(ctx context.Context) error {
	if err := h.connect(ctx); err != nil {
		return err
	}
	attachment, err := h.cloud.Attach(ctx, h.Host.Volume.CloudID, h.instance)
	if err != nil {
		return err
	}
	return h.MountExisting(ctx, attachment.Device)
}
