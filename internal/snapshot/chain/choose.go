package chain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// Choose finds the latest moment within a limit. The snapshot is the one that snapshot.Choose has taken from those listed.
// It fails rather than stop short of the limit at a gap, or at an object that is missing or damaged.
func Choose(
	ctx context.Context, store snapshot.Store, listed []snapshot.Snapshot, newest snapshot.Snapshot,
	limit snapshot.Limit, identities []age.Identity,
) (Point, error) {
	related := lists.Filter(listed, newest.SharesHistoryWith)
	bases := lists.Filter(related, func(s snapshot.Snapshot) bool { return isBase(s) && limit.Check(s) == nil })
	if len(bases) == 0 {
		return SnapshotWithin(newest, limit), checkNotBeforeLog(newest, limit, related)
	}
	c, err := List(ctx, store)
	if err != nil {
		return Point{}, err
	}
	best, failure := SnapshotWithin(newest, limit), error(nil)
	if isBase(newest) {
		best, failure = c.follow(ctx, newest, limit, identities)
	}
	// A snapshot that was taken by hand is no base. And where each host has a folder of its own, each has its own chain.
	followed := map[string]bool{newest.Manifest.Chain: true}
	for _, base := range bases {
		chain := c.chains[base.Manifest.Chain]
		isSettled := failure == nil && (best.Revision == limit.Revision || len(chain) > 0 && chain.end().revision <= best.Revision)
		reachesNewest := len(chain) > 0 && chain.end().revision >= newest.Contents().Revision
		if followed[base.Manifest.Chain] || isSettled || !reachesNewest {
			continue
		}
		followed[base.Manifest.Chain] = true
		if other, err := c.follow(ctx, base, limit, identities); err != nil {
			return Point{}, cmp.Or(failure, err)
		} else if other.Revision >= best.Revision {
			best, failure = other, nil
		}
	}
	if failure == nil && !best.HasLog() {
		failure = checkNotBeforeLog(newest, limit, related)
	}
	if err := cmp.Or(failure, best.checkNoGapBefore(limit.Time, related)); err != nil {
		return Point{}, err
	}
	return c.withoutLaterWrites(ctx, best, bases, limit, identities), nil
}

// checkNotBeforeLog keeps a revision exact for a cluster with a log, where an older snapshot would stand in for it.
func checkNotBeforeLog(s snapshot.Snapshot, limit snapshot.Limit, related []snapshot.Snapshot) error {
	if s.Contents().Revision >= limit.Revision || !slices.ContainsFunc(related, isBase) {
		return nil
	}
	return fmt.Errorf("no log leads to revision %d. The last snapshot before it is %s. To restore that, give its revision, %d",
		limit.Revision, s, s.Contents().Revision)
}

// withoutLaterWrites goes back to an older base if its log shows that the point's snapshot holds writes from after the limit.
// A snapshot's time is noted a moment before its data is read, and is compared in whole seconds.
func (c Catalog) withoutLaterWrites(
	ctx context.Context, p Point, bases []snapshot.Snapshot, limit snapshot.Limit, identities []age.Identity,
) Point {
	for _, base := range bases {
		if logAddsWrites := p.Revision > p.Base.Contents().Revision; limit.Time.IsZero() || logAddsWrites {
			break
		}
		if base.Contents().Revision >= p.Revision {
			continue
		}
		earlier, err := c.follow(ctx, base, limit, identities)
		if isInDoubt := err != nil || earlier.Caveat != ""; isInDoubt || earlier.Revision >= p.Revision {
			break
		}
		p = earlier
	}
	return p
}

func isBase(s snapshot.Snapshot) bool { return s.Verified() && s.Manifest.Chain != "" }

// checkNoGapBefore refuses a time after the end of the chain, if a later snapshot shows that writes went unrecorded.
func (p Point) checkNoGapBefore(wanted time.Time, related []snapshot.Snapshot) error {
	if !p.HasLog() || p.Revision < p.HighestRevision || !wanted.After(p.Time.Add(precision)) {
		return nil
	}
	for _, s := range slices.Backward(related) {
		if s.Contents().Revision > p.Revision && s.Time.After(wanted) {
			return fmt.Errorf("%s lies in a gap of the log. Choose the moment before the gap, which is revision %d at %s, "+
				"or the snapshot after it, %s", timestamp(wanted), p.Revision, timestamp(p.Time), s)
		}
	}
	return nil
}
