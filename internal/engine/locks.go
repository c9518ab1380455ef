package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// lockPatience is how long one apply waits for another.
const lockPatience = 2 * time.Minute

// locks holds the lock of every reachable host of a cluster. Any two majorities share a host, so two applies never interleave.
type locks struct {
	*Engine
	survey        *survey
	needsMajority bool
	// unilateral waives the majority for the step at hand.
	unilateral   bool
	held         map[cluster.Location]cluster.Lock
	waitingSince time.Time
}

func newLocks(e *Engine, s *survey, needsMajority bool) *locks {
	return &locks{Engine: e, survey: s, needsMajority: needsMajority, held: map[cluster.Location]cluster.Lock{}}
}

// ensure takes the locks that are missing. It reports that the observation is stale if it was made without them.
func (l *locks) ensure(ctx context.Context, observed cluster.Observed) (stale bool, err error) {
	missing := l.missing(observed)
	if len(missing) == 0 {
		return false, l.checkMajority(observed)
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
	locked, contended := errors.AsType[*cluster.LockedError](failures)
	if l.waitingSince.IsZero() {
		l.waitingSince = l.Clock.Now()
		l.Progress("waiting: " + failures.Error())
	}
	switch patient := l.since(l.waitingSince) < lockPatience; {
	case patient && (contended || errors.Is(failures, cluster.ErrTransient)):
		return true, l.Clock.Pause(ctx, time.Second)
	case contended:
		return true, fmt.Errorf("%w, and was for all of %s. Apply again when that has finished; the lock ends with its holder", locked, lockPatience)
	}
	return true, fmt.Errorf("could not lock the hosts: %w", failures)
}

func (l *locks) missing(observed cluster.Observed) []cluster.Host {
	var missing []cluster.Host
	for _, status := range observed.Hosts {
		if l.holds(status) || !status.Answers() {
			continue
		}
		lostMarker := status.Marker == nil && (status.Running || status.Enabled || status.Data != cluster.NoData)
		if l.survey.marked(status) && !status.Marker.Retired || lostMarker || status.Volume.Unmounted || l.survey.isFixed(status) {
			missing = append(missing, status.Host)
		}
	}
	slices.SortFunc(missing, func(a, b cluster.Host) int { return cmp.Compare(a.Location(), b.Location()) })
	return missing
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
	type outcome struct {
		lock cluster.Lock
		err  error
	}
	var failures []error
	for i, result := range inParallel(hosts, func(h cluster.Host) outcome {
		lock, err := l.Hosts.Lock(ctx, h)
		return outcome{lock, err}
	}) {
		if result.err == nil {
			l.held[hosts[i].Location()] = result.lock
		}
		failures = append(failures, result.err)
	}
	return errors.Join(failures...)
}

func (l *locks) checkMajority(observed cluster.Observed) error {
	voters, locked, why := 0, 0, ""
	for _, entry := range observed.Roster.Entries {
		voter := entry.Voter
		if observed.HasQuorum() {
			m := observed.Member(entry.MemberID)
			voter = m != nil && !m.Learner
		}
		if !voter {
			continue
		}
		voters++
		// The data is no longer at the entry's host once it has moved to another data_dir.
		hasData := func(status cluster.HostStatus) bool {
			return l.survey.marked(status) && status.Marker.MemberID == entry.MemberID && l.holds(status)
		}
		if status := observed.StatusOf(entry.Host); l.holds(*status) || slices.ContainsFunc(observed.Hosts, hasData) {
			locked++
		} else {
			why += fmt.Sprintf("\n  - %q: %s", entry.Name, cmp.Or(status.Unreachable, "its host no longer knows the cluster"))
		}
	}
	if !l.needsMajority || l.unilateral || !observed.Roster.InService() || voters == 0 || locked >= cluster.Majority(voters) {
		return nil
	}
	return cluster.Refuse(cluster.Unreachable, "only %d of %d voters' hosts can be locked, and it takes a majority to keep two applies apart. Restore access to:%s", locked, voters, why)
}

func (l *locks) releaseAll() {
	var all []cluster.Lock
	for _, lock := range l.held {
		all = append(all, lock)
	}
	inParallel(all, func(lock cluster.Lock) struct{} { lock.Release(); return struct{}{} })
	clear(l.held)
}
