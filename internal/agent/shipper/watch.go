package shipper

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

const (
	// lookEvery is how much a disaster can lose, besides the time of an upload.
	lookEvery = 500 * time.Millisecond
	// lookPatience is short, since another host is to take over from a member that does not answer.
	lookPatience = 3 * time.Second
	// sightingsKept covers 7 hours of constant writes, in a few MiB.
	sightingsKept = 50_000
)

// sighting says that the member had applied an index by some time.
type sighting struct {
	chain.Moment
	// indexBefore is what it had applied at Since.
	index, indexBefore uint64
}

// look is the latest that is known of the member.
type look struct {
	sighting
	probe cluster.Probe
	// applied is as for wal.Follower.Next.
	applied cluster.LogEnd
	// leaseIsFree means that no host ships.
	leaseIsFree bool
	// failure is set while the member does not answer, or has no leader.
	failure error
}

// watch notes when entries are applied, which the log does not record. Every host keeps one, whether it ships or not,
// so the times outlast a shipper's death and an outage of the store.
type watch struct {
	dir      string
	schedule cluster.Backup
	// looked gets a value after each look, unless it has one.
	looked chan struct{}

	mu        sync.Mutex
	latest    look
	sightings []sighting
}

func (w *watch) run(ctx context.Context) {
	var m *local.Member
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for {
		var err error
		if m == nil {
			m, err = local.Open(w.dir)
		}
		seen := look{failure: err}
		if err == nil {
			seen = w.lookAt(ctx, m)
		}
		if w.note(seen); seen.failure != nil {
			m.Close()
			m = nil // its port or its certificates may have changed
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}

func (w *watch) lookAt(ctx context.Context, m *local.Member) (seen look) {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	if seen.probe, seen.failure = m.Etcd.Status(ctx, m.At); seen.failure != nil {
		return seen
	}
	seen.Time, seen.index = time.Now(), seen.probe.Applied
	seen.Revision, seen.Etcd = seen.probe.Revision, seen.probe.Version.String()
	again, err := m.Etcd.Status(ctx, m.At)
	seen.applied = cluster.LogEnd{Index: seen.index, Term: again.Term}
	if seen.failure = err; err == nil && (again.Leader == 0 || again.Learner) {
		seen.failure = errors.New("the member has no leader, or is a learner")
	}
	if seen.failure == nil {
		// This goes to the leader, and fails during an election. That is no reason to stop shipping.
		asking, cancel := context.WithTimeout(ctx, lookEvery/2)
		defer cancel()
		ttl, err := m.Etcd.GrantedTTL(asking, m.At, leaseFor(w.schedule, seen.probe.ClusterID))
		seen.leaseIsFree = err == nil && ttl == 0
	}
	return seen
}

func (w *watch) note(seen look) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.latest
	switch isSameLog := before.probe.MemberID == seen.probe.MemberID && before.index <= seen.index; {
	case seen.failure != nil:
		before.failure = seen.failure
		seen = before
	case !isSameLog:
		w.sightings = []sighting{seen.sighting}
	default:
		if before.failure == nil { // a member that was cut off cannot say what had been committed
			seen.Since, seen.indexBefore = before.Time, before.index
		}
		if seen.index > before.index || seen.Revision > before.Revision {
			w.sightings = append(w.sightings[max(0, len(w.sightings)+1-sightingsKept):], seen.sighting)
		}
	}
	w.latest = seen
	select {
	case w.looked <- struct{}{}:
	default:
	}
}

// next waits for another look.
func (w *watch) next(ctx context.Context) (look, error) {
	select {
	case <-w.looked:
	case <-ctx.Done():
		return look{}, context.Cause(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest, nil
}

// upTo gives the sightings from an index on, and ends with a look's own.
func (w *watch) upTo(seen look, from uint64) []sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	at := func(index uint64) int {
		i, _ := slices.BinarySearchFunc(w.sightings, index, func(s sighting, index uint64) int { return cmp.Compare(s.index, index) })
		return i
	}
	first := at(from)
	return append(slices.Clone(w.sightings[first:max(first, at(seen.index+1))]), seen.sighting)
}
