package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Retention limits a cluster's scheduled snapshots. One expires when it is
// beyond any limit. Zero means no limit.
type Retention struct {
	Count  int
	MaxAge time.Duration
	// Bytes limits their total size.
	Bytes int64
	// None lets even the newest go, for a disk that etcd needs more.
	None bool
}

// Expired returns the snapshots that a member may delete, oldest first.
// The newest of those that count expires only under None.
//
// Backups from before a restore count as older than any since, so Count displaces them one by one. Their age
// runs from the first backup since, or else the end of a long outage would delete them all at once.
func (r Retention) Expired(snapshots []Snapshot, present Present) []Snapshot {
	if _, superseded := present.SupersededBy(snapshots); superseded {
		return nil
	}
	own, all := present.among(snapshots)
	counted := where(snapshots, func(s Snapshot) bool {
		if !s.Verified() || !s.Manifest.prunable(s.Name, present.ClusterUID) {
			return false
		}
		if s.Time.After(present.Time) {
			return false // a wrong clock must not displace good backups
		}
		if h := all.of(s.Manifest); h != own {
			return own.replaces(h)
		}
		// A member whose disk went back in time must not delete the backups of the writes that it has lost.
		return s.Contents().Revision <= present.Revision
	})
	slices.SortFunc(counted, all.newestFirst)
	var expired []Snapshot
	var total int64
	for _, s := range counted {
		total += s.Size
	}
	for newer, s := range slices.Backward(counted) {
		age := present.Time.Sub(s.Time)
		if all.of(s.Manifest) != own {
			age = min(age, present.Time.Sub(own.begun))
		}
		tooMany := r.Count > 0 && newer >= r.Count
		tooOld := r.MaxAge > 0 && age > r.MaxAge
		tooLarge := r.Bytes > 0 && total > r.Bytes
		overLimit := tooMany || tooOld || tooLarge
		if r.None || newer > 0 && overLimit {
			expired, total = append(expired, s), total-s.Size
		}
	}
	return expired
}

func (m *Manifest) prunable(name, clusterUID string) bool {
	return m.Kind == Scheduled && m.ClusterUID == clusterUID && m.File == name
}

// Prune deletes what has Expired, and returns what it deleted. It carries on past
// a snapshot that cannot be deleted, such as one under an object lock.
func Prune(ctx context.Context, store Store, present Present, r Retention) ([]Snapshot, error) {
	all, gone, err := scan(ctx, store)
	if err != nil {
		return nil, err
	}
	var deleted []Snapshot
	var failures []error
	for _, s := range r.Expired(all, present) {
		if err := ctx.Err(); err != nil {
			return deleted, err
		}
		if err := Delete(ctx, store, s.Name); err != nil {
			failures = append(failures, err)
			continue
		}
		deleted = append(deleted, s)
	}
	for _, name := range gone {
		if err := finishDelete(ctx, store, name, present.ClusterUID); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		return deleted, fmt.Errorf("pruning %s: %d deletions failed, the first with: %w", store.URL(""), len(failures),
			failures[0])
	}
	return deleted, nil
}

// finishDelete removes the manifest that an interrupted Prune left behind.
func finishDelete(ctx context.Context, store Store, name, clusterUID string) error {
	m, err := readManifest(ctx, store, name)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrManifest) {
		return nil
	}
	if err != nil || !m.prunable(name, clusterUID) {
		return err
	}
	// A listing is not atomic: it may have missed a snapshot saved meanwhile.
	if _, err := store.Stat(ctx, name); !errors.Is(err, ErrNotFound) {
		return err
	}
	return store.Delete(ctx, name+manifestSuffix)
}
