package chain

import (
	"context"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// Window is a span of a cluster's past in which every moment can be restored.
type Window struct {
	// Bases are the snapshots within it, the oldest first. It begins at the first.
	Bases      []snapshot.Snapshot
	ToRevision int64
	To         time.Time
	// AfterGap is set if writes were made between the window before and this one. A restore is no gap.
	AfterGap bool
	last     uint64
}

// From is when the window begins.
func (w Window) From() time.Time { return w.Bases[0].Time }

// FromRevision is the revision at which the window begins.
func (w Window) FromRevision() int64 { return w.Bases[0].Contents().Revision }

// Chain is the ID of the window's chain.
func (w Window) Chain() string { return w.Bases[0].Manifest.Chain }

// ListWindows is Windows for a caller that has no catalog. It lists the log only if a snapshot names one.
func ListWindows(ctx context.Context, store snapshot.Store, listed []snapshot.Snapshot) ([]Window, error) {
	if !slices.ContainsFunc(listed, isBase) {
		return nil, nil
	}
	c, err := List(ctx, store)
	return c.Windows(listed), err
}

// Windows gives those that begin at the snapshots which snapshot.List has given, the oldest first.
// It goes by the objects' names, and so cannot tell that one is damaged.
func (c Catalog) Windows(listed []snapshot.Snapshot) (windows []Window) {
	for _, base := range slices.Backward(lists.Filter(listed, isBase)) {
		index, chain := base.Contents().RaftIndex, base.Manifest.Chain
		within := slices.IndexFunc(windows, func(w Window) bool {
			return w.Chain() == chain && w.Bases[0].Contents().RaftIndex <= index && index <= w.last
		})
		if within >= 0 {
			w := &windows[within]
			w.Bases, w.To = append(w.Bases, base), later(w.To, base.Time)
		} else if path := c.chains[chain].from(index); len(path) > 0 {
			end := path.end()
			windows = append(windows, Window{
				Bases: []snapshot.Snapshot{base}, last: end.last, AfterGap: followsGap(windows, base),
				ToRevision: max(end.revision, base.Contents().Revision), To: later(end.time, base.Time),
			})
		}
	}
	return windows
}

func followsGap(earlier []Window, base snapshot.Snapshot) bool {
	related := lists.Filter(earlier, func(w Window) bool { return base.SharesHistoryWith(w.Bases[0]) })
	return len(related) > 0 && lists.All(related, func(w Window) bool { return w.ToRevision < base.Contents().Revision })
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// NeedsBase reports that no snapshot leads to the end of a chain.
func (c Catalog) NeedsBase(chain string, listed []snapshot.Snapshot) bool {
	all := c.chains[chain]
	return len(all) > 0 && !slices.ContainsFunc(listed, func(s snapshot.Snapshot) bool {
		if !isBase(s) || s.Manifest.Chain != chain {
			return false
		}
		index := s.Contents().RaftIndex
		path := all.from(index)
		return index >= all.end().last || len(path) > 0 && path.end().last == all.end().last
	})
}
