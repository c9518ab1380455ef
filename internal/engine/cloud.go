package engine

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Disks acts on a host's volume.
type Disks interface {
	// Mount formats a blank disk first. attachedAs is the device name that EC2 knows it by, if any.
	Mount(ctx context.Context, h cluster.Host, attachedAs string) error
	// Unmount stops the member, and leaves nothing on the machine that would mount the volume or start it again.
	Unmount(ctx context.Context, h cluster.Host) error
	Grow(ctx context.Context, h cluster.Host) error
}
