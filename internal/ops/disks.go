package ops

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

// VolumeDir is the data_dir of a host that has a volume and names none.
func VolumeDir(v cloud.Volume) string { return host.VolumeDir(v) }

func (s *session) Mount(ctx context.Context, h cluster.Host, attachedAs string) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.Mount(ctx, attachedAs) })
}

func (s *session) Unmount(ctx context.Context, h cluster.Host) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.Unmount(ctx) })
}

func (s *session) Grow(ctx context.Context, h cluster.Host) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.Grow(ctx) })
}
