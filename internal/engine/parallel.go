package engine

import (
	"errors"
	"fmt"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// inParallel calls do for every item at once, and keeps the order of the results.
func inParallel[Item, Result any](items []Item, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = do(item) })
	}
	group.Wait()
	return results
}

// onEach acts on all targets at once. The result is transient only if every failure is.
func onEach(targets []plan.Target, do func(plan.Target) error) error {
	var lasting, passing []error
	for i, err := range inParallel(targets, do) {
		if err == nil {
			continue
		}
		err = fmt.Errorf("%q on %s: %w", targets[i].Name, targets[i].Host.Address, err)
		if errors.Is(err, cluster.ErrTransient) {
			passing = append(passing, err)
		} else {
			lasting = append(lasting, err)
		}
	}
	if len(lasting) > 0 {
		return errors.Join(lasting...)
	}
	return errors.Join(passing...)
}
