package ops

import (
	"context"
	"fmt"
	"sync"
)

// turns lets this process's resources change a cluster one after another, and stops them after a failure.
type turns struct {
	mu        sync.Mutex
	byCluster map[string]*turn
}

type turn struct {
	taken chan struct{}
	// failed names the resource whose change failed. Only the holder of the turn touches it.
	failed string
}

func (t *turns) take(ctx context.Context, uid, who string, change func() error) error {
	t.mu.Lock()
	if t.byCluster[uid] == nil {
		t.byCluster[uid] = &turn{taken: make(chan struct{}, 1)}
	}
	turn := t.byCluster[uid]
	t.mu.Unlock()

	select {
	case turn.taken <- struct{}{}:
		defer func() { <-turn.taken }()
	case <-ctx.Done():
		return fmt.Errorf("its turn did not come while other members were being changed: %w", ctx.Err())
	}
	if turn.failed != "" {
		return fmt.Errorf("it was not attempted, because the change of %s failed first. Fix that, and apply again", turn.failed)
	}
	err := change()
	if err != nil {
		turn.failed = who
	}
	return err
}
