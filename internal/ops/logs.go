package ops

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

func (s *session) ReadLog(ctx context.Context, h cluster.Host, index uint64) (log cluster.RaftLog, err error) {
	err = s.at(ctx, h, func(p *host.Place) error {
		segment, err := p.Segment(ctx, index)
		log = segment.RaftLog
		return err
	})
	return log, err
}
