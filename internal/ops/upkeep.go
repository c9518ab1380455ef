package ops

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

func (s *session) Alarms(ctx context.Context, at cluster.Endpoint, alarm string) ([]cluster.ID, error) {
	return s.etcd.Alarms(ctx, at, alarm)
}

func (s *session) Disarm(ctx context.Context, at cluster.Endpoint, alarm string) error {
	return s.etcd.Disarm(ctx, at, alarm)
}

func (s *session) Revision(ctx context.Context, at cluster.Endpoint) (int64, error) {
	return s.etcd.Revision(ctx, at)
}

func (s *session) Compact(ctx context.Context, at cluster.Endpoint, revision int64) error {
	return s.etcd.Compact(ctx, at, revision)
}

func (s *session) Defragment(ctx context.Context, at cluster.Endpoint) error {
	return s.etcd.Defragment(ctx, at)
}

func (s *session) CheckDefragRoom(ctx context.Context, h cluster.Host, size int64) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.CheckDefragRoom(ctx, size) })
}

func (s *session) ScheduleDefrag(ctx context.Context, h cluster.Host, schedule *cluster.Defrag) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.ScheduleDefrag(ctx, schedule) })
}
