package reconcile

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// LogReader reads members' raft logs.
type LogReader interface {
	// LogEnd reads a member's log, whether or not it runs.
	LogEnd(ctx context.Context, h cluster.Host) (cluster.LogEnd, error)
}
