package host

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const syncedWrites = 4

// Measure looks at the machine's clock and disk. It finds no fault with a local host, which is only for development.
func (n *Node) Measure(ctx context.Context) (cluster.Fitness, error) {
	if n.host.IsLocal() {
		return cluster.Fitness{}, nil
	}
	asked := time.Now()
	output, err := n.run(ctx, script("measure"), nil, strconv.Itoa(syncedWrites))
	if err != nil {
		return cluster.Fitness{}, err
	}
	var before, after float64
	var seconds int64
	if _, err := fmt.Sscan(output, &before, &after, &seconds); err != nil {
		return cluster.Fitness{}, fmt.Errorf("cannot read the machine's uptime and time from %.100q: %w", output, err)
	}
	// The clock was read at some moment between the question and the answer, so only what lies outside counts.
	clock := time.Unix(seconds, 0)
	return cluster.Fitness{
		ClockAhead:  max(0, time.Until(clock)) + min(0, clock.Sub(asked)),
		SyncedWrite: time.Duration((after - before) / syncedWrites * float64(time.Second)),
	}, nil
}
