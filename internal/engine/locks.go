package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// lockPatience is how long one apply waits for another.
const lockPatience = 2 * time.Minute

// locks holds the lock of every reachable host of a cluster. They are on the hosts, because a lock in etcd
// could not be had without a quorum, or when the database is full.
type locks struct {
	*Engine
	survey       *survey.Survey
	held         map[cluster.Location]cluster.Lock
	waitingSince time.Time
	// unattended is set for an agent, which gives way to whoever has a lock.
	unattended bool
}

// takeMissing takes the locks that are missing. It reports that the observation is stale if it was made without them.
func (l *locks) takeMissing(ctx context.Context, observed cluster.Observed) (stale bool, err error) {
	missing := l.missing(observed)
	if len(missing) == 0 {
		return false, nil
	}
	// The first goes alone, so that of two applies that start together one gets them all.
	failures := l.take(ctx, missing[:1])
	if failures == nil {
		failures = l.take(ctx, missing[1:])
	}
	if failures == nil {
		l.waitingSince = time.Time{}
		return true, nil
	}
	l.releaseAll()
	if l.unattended {
		return true, failures
	}
	locked, contended := errors.AsType[*cluster.LockedError](failures)
	if l.waitingSince.IsZero() {
		l.waitingSince = l.Clock.Now()
	}
	progress.Waiting(ctx, failures)
	switch patient := l.since(l.waitingSince) < lockPatience; {
	case patient && (contended || errors.Is(failures, cluster.ErrTransient)):
		return true, l.Clock.Pause(ctx, time.Second)
	case contended:
		return true, fmt.Errorf(
			"%w, and was for all of %s. Apply again when that has finished; the lock ends with its holder",
			locked, lockPatience)
	}
	return true, fmt.Errorf("could not lock the hosts: %w", failures)
}

// missing lists the hosts that may belong to the cluster and are not locked,
// in the order in which every run locks them. The cluster's own come first: a run that is under way has those,
// but not yet a new host, and would have to give them all up if another took that.
func (l *locks) missing(observed cluster.Observed) []cluster.Host {
	var missing []cluster.HostStatus
	for _, status := range observed.Hosts {
		hasTraces := status.Running || status.Enabled || status.Data != cluster.NoData
		isListed := slices.ContainsFunc(observed.Roster.Hosts(), status.Is)
		cannotShowItsMarker := status.Marker == nil && (hasTraces || isListed) || status.Volume.Unmounted
		mayBelong := l.survey.InUse(status) || cannotShowItsMarker || l.survey.IsWanted(status)
		if !l.holds(status) && status.Answers() && mayBelong {
			missing = append(missing, status)
		}
	}
	slices.SortFunc(missing, func(a, b cluster.HostStatus) int {
		return cmp.Or(
			lists.TrueFirst(l.survey.InUse(a), l.survey.InUse(b)),
			cmp.Compare(a.Host.Location(), b.Host.Location()),
		)
	})
	return lists.Map(missing, func(status cluster.HostStatus) cluster.Host { return status.Host })
}

func (l *locks) holds(status cluster.HostStatus) bool {
	for _, location := range append([]cluster.Location{status.Host.Location()}, status.Aliases...) {
		if lock, taken := l.held[location]; taken && lock.Held() {
			return true
		} else if taken {
			// Whoever took it meanwhile may have acted, so it counts as new if we get it back.
			lock.Release()
			delete(l.held, location)
		}
	}
	return false
}

func (l *locks) take(ctx context.Context, hosts []cluster.Host) error {
	var mu sync.Mutex
	return errors.Join(lists.InParallel(hosts, func(h cluster.Host) error {
		lock, err := l.Hosts.Lock(ctx, h)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			l.held[h.Location()] = lock
		}
		return err
	})...)
}

// note records the current step beside the holder's name in each lock.
func (l *locks) note(step string) {
	for _, lock := range l.held {
		lock.Note(step)
	}
}

func (l *locks) releaseAll() {
	var releasing sync.WaitGroup
	for _, lock := range l.held {
		releasing.Go(lock.Release)
	}
	releasing.Wait()
	clear(l.held)
}
