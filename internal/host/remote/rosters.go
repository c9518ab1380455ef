package remote

import (
	"context"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// Rosters keeps the newest roster of each cluster that this process has seen.
// They are all that a dead host has to show whether it is still needed.
type Rosters struct {
	mu     sync.Mutex
	newest map[string]cluster.Roster
	// changed is closed, and replaced, whenever a roster is added.
	changed chan struct{}
}

// NewRosters knows no roster yet.
func NewRosters() *Rosters {
	return &Rosters{newest: map[string]cluster.Roster{}, changed: make(chan struct{})}
}

// Add keeps a roster if it is its cluster's newest.
func (r *Rosters) Add(roster cluster.Roster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if roster.Epoch > r.newest[roster.UID].Epoch {
		r.newest[roster.UID] = roster
		close(r.changed)
		r.changed = make(chan struct{})
	}
}

// Empty reports that no roster has been added.
func (r *Rosters) Empty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.newest) == 0
}

// revokes reports whether any cluster has revoked the serial.
func (r *Rosters) revokes(serial certs.Serial) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, roster := range r.newest {
		if roster.Ledger.Revokes(serial) {
			return true
		}
	}
	return false
}

// pinned gives a group's instance the keys that a roster has for it, where the caller knows none.
func (r *Rosters) pinned(h cluster.Host) cluster.Host {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, roster := range r.newest {
		if pinned, known := roster.PinOf(h.MachineID); known && h.FirstUse() {
			return h.WithKeysOf(pinned)
		}
	}
	return h
}

// await returns the first roster that pick finds, waiting a little for one if asked to.
func (r *Rosters) await(ctx context.Context, patience time.Duration, pick func() cluster.Roster) cluster.Roster {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		r.mu.Lock()
		found, changed := pick(), r.changed
		r.mu.Unlock()
		if found.Exists() {
			return found
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return found
		}
	}
}

// Of returns a cluster's roster, waiting this long for one to be added.
func (r *Rosters) Of(ctx context.Context, uid string, patience time.Duration) cluster.Roster {
	return r.await(ctx, patience, func() cluster.Roster { return r.newest[uid] })
}

// Naming returns the best roster that mentions a host.
// It prefers a cluster that still lists the host to one that it has left.
func (r *Rosters) Naming(
	ctx context.Context, hostID string, remembered cluster.Roster, patience time.Duration,
) cluster.Roster {
	found := r.await(ctx, patience, func() (best cluster.Roster) {
		for _, roster := range r.newest {
			// What a host remembers may have come from a first login, to an instance that has since been exposed.
			current := roster.UID != remembered.UID || roster.Epoch >= remembered.Epoch ||
				roster.DisputesKeysOf(remembered)
			better := !best.Exists() || roster.Needs(hostID)
			if current && roster.Mentions(hostID) && better {
				best = roster
			}
		}
		return best
	})
	if !found.Exists() {
		return remembered
	}
	return found
}
