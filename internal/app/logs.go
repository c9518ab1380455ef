package app

import (
	"context"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

func (s *session) LogEnd(ctx context.Context, h cluster.Host) (end cluster.LogEnd, err error) {
	err = s.at(ctx, h, func(p *host.Place) error {
		segment, err := p.LastSegment(ctx)
		end = segment.End
		return err
	})
	return end, err
}

// rankSurvivors notes how far each log goes, so that a plan can name the best survivor.
func (s *session) rankSurvivors(ctx context.Context, observed cluster.Observed) {
	if observed.HasQuorum() || observed.Roster.Phase != cluster.Running {
		return
	}
	var group sync.WaitGroup
	for i, site := range observed.Sites {
		if site.Data == cluster.WholeData {
			group.Go(func() { observed.Sites[i].LogEnd, _ = s.LogEnd(ctx, site.Host) }) // a restore reads it again, and reports a failure
		}
	}
	group.Wait()
}
