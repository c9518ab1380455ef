package chain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const (
	// mergedSize bounds an object that is made by merging, and with it the memory that this takes.
	mergedSize = 16 << 20
	// baselessLife is how long a new chain may wait for its first snapshot.
	baselessLife     = 6 * time.Hour
	parallelRequests = 4
)

// Merge joins a chain's objects: those of each minute that has ended, and later those of each hour.
// It returns the names of the parts. The caller deletes them a little later, so that no listing misses both.
func (c Catalog) Merge(ctx context.Context, chain string, now time.Time) (parts []string, _ error) {
	var failure error
	for _, group := range c.chains[chain].toMerge(now) {
		name, err := c.merge(ctx, group)
		if err == nil {
			parts = append(parts, lists.Without(lists.Map(group, func(o object) string { return o.name }), []string{name})...)
		}
		failure = cmp.Or(failure, err)
	}
	return parts, failure
}

func (all objects) toMerge(now time.Time) (groups []objects) {
	spanOf := func(o object) time.Time {
		if hour := o.time.Truncate(time.Hour); hour.Before(now.Truncate(time.Hour)) {
			return hour
		}
		return o.time.Truncate(time.Minute)
	}
	var size int64
	var reached uint64
	for _, o := range all {
		if !o.time.Before(now.Truncate(time.Minute)) {
			break
		}
		if n := len(groups) - 1; n >= 0 && spanOf(groups[n][0]).Equal(spanOf(o)) && o.after <= reached && size+o.size <= mergedSize {
			groups[n], size, reached = append(groups[n], o), size+o.size, max(reached, o.last)
		} else {
			groups, size, reached = append(groups, objects{o}), o.size, o.last
		}
	}
	return lists.Filter(groups, func(group objects) bool { return len(group) > 1 })
}

// merge keeps every block, once. Two that overlap may be of different histories, which only a restore can tell.
func (c Catalog) merge(ctx context.Context, group objects) (name string, _ error) {
	var blocks []block
	seen := map[digest]bool{}
	for _, o := range group {
		if err := c.eachBlock(ctx, o, func(b block) error {
			if !seen[b.checksum()] {
				seen[b.checksum()], blocks = true, append(blocks, b)
			}
			return nil
		}); err != nil {
			return "", err
		}
	}
	byReach := func(a, b block) int { return byEnd(a.end(), b.end()) }
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Or(cmp.Compare(a.After, b.After), byReach(a, b)) })
	name = nameFor(group[0].after, slices.MaxFunc(blocks, byReach).header)
	return name, put(ctx, c.store, name, slices.Concat(lists.Map(blocks, func(b block) []byte { return b.stored })...))
}

// Delete removes objects by their names.
func (c Catalog) Delete(ctx context.Context, names []string) error {
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, name := range names {
		group.Go(func() error { return c.store.Delete(ctx, name) })
	}
	return group.Wait()
}

// Prune deletes the part of a cluster's log that no snapshot leads to any more. So retention keeps whole chains.
// The catalog must have been listed before the snapshots. While the log is shipped, a new chain may not have one yet.
func (c Catalog) Prune(
	ctx context.Context, clusterUID string, listed []snapshot.Snapshot, now time.Time, isShipped bool,
) error {
	var unneeded []string
	for chain, all := range c.chains {
		bases := lists.Filter(listed, func(s snapshot.Snapshot) bool { return s.Manifest != nil && s.Manifest.Chain == chain })
		end := all.end()
		for _, o := range all {
			isAhead := slices.ContainsFunc(bases, func(s snapshot.Snapshot) bool { return o.last >= s.Contents().RaftIndex })
			// The last object shows a restore that the chain has ended there, and was not lost.
			isNeeded := isAhead || len(bases) > 0 && o.name == end.name
			awaitsBase := isShipped && len(bases) == 0 && now.Sub(o.time) < baselessLife
			if o.clusterUID == clusterUID && !isNeeded && !awaitsBase {
				unneeded = append(unneeded, o.name)
			}
		}
	}
	return c.Delete(ctx, unneeded)
}
