package shipper

import (
	"context"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

const mergeEvery = time.Minute

// keepBase sees to it that a snapshot leads to the end of the chain: at its start, and after objects were deleted.
func (t turn) keepBase(ctx context.Context) {
	for {
		pause := record.Tick(t.schedule.Every)
		if err := t.ensureBase(ctx); err != nil && ctx.Err() == nil {
			t.report.noteUpkeep(baseWork, fmt.Errorf("the log needs a snapshot to start from: %w", err))
			pause = min(pause, time.Minute)
		} else {
			t.report.noteUpkeep(baseWork, nil)
		}
		if (wait.SystemClock{}).Pause(ctx, pause) != nil {
			return
		}
	}
}

func (t turn) ensureBase(ctx context.Context) error {
	catalog, listed, err := t.list(ctx)
	if err == nil && catalog.NeedsBase(t.chain, listed) {
		if err = backup.TakeBase(ctx, t.dir, t.schedule, t.chain); err == nil {
			catalog, listed, err = t.list(ctx)
		}
	}
	if err == nil {
		t.report.noteWindows(catalog.Windows(listed))
	}
	return err
}

func (t turn) list(ctx context.Context) (chain.Catalog, []snapshot.Snapshot, error) {
	listed, err := snapshot.List(ctx, t.store, snapshot.Filter{ClusterUID: t.member.Marker.Roster.UID})
	if err != nil {
		return chain.Catalog{}, nil, err
	}
	catalog, err := chain.List(ctx, t.store)
	return catalog, listed, err
}

// keepMerging deletes the parts of a merged object one round later. If its turn ends before that,
// the next shipper merges them with that object once more.
func (t turn) keepMerging(ctx context.Context) {
	var catalog chain.Catalog
	var parts []string
	for (wait.SystemClock{}).Pause(ctx, min(mergeEvery, t.schedule.Every)) == nil {
		err := catalog.Delete(ctx, parts)
		if parts = nil; err == nil {
			catalog, err = chain.List(ctx, t.store)
		}
		if err == nil {
			parts, err = catalog.Merge(ctx, t.chain, time.Now())
		}
		if ctx.Err() == nil {
			t.report.noteUpkeep(mergeWork, err)
		}
	}
}
