package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/lock"
)

// Two things keep agents apart. One is a lease, which cannot be granted under NOSPACE. The other needs no write:
// the voters take turns, and each checks the others and begins early in its own turn. Whoever checks in a later
// turn finds that member done, or not serving.
const (
	turnLength = 10 * time.Second
	// turnUsable leaves the rest of a turn for a clock that is read in whole seconds, and for the request to arrive.
	turnUsable = turnLength / 2
	// defragLease spells "defrag".
	defragLease etcdapi.LeaseID = 0x646566726167
)

var errTurnOver = errors.New("the members answered too slowly for it to begin within its turn")

// untilTurn is how long after now the next turn of a voter begins.
func untilTurn(now time.Time, index, voters int) time.Duration {
	round := turnLength * time.Duration(voters)
	return (turnLength*time.Duration(index) - time.Duration(now.UnixNano())%round + round) % round
}

// awaitTurn returns the last moment at which to begin.
// All go by the first voter's clock, so the hosts' clocks need not agree.
func (r *defragRun) awaitTurn(ctx context.Context, voters []cluster.Member, own cluster.ID) (time.Time, error) {
	asked := time.Now()
	if len(voters) == 1 {
		return asked.Add(defragLimit), nil
	}
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	now, err := r.etcd.Time(asking, voters[0].Endpoint())
	if err != nil {
		return asked, postpone("the clock of %q cannot be read: %w", voters[0].Name, err)
	}
	pause := untilTurn(now, slices.IndexFunc(voters, func(m cluster.Member) bool { return m.ID == own }), len(voters))
	return asked.Add(pause + turnUsable), r.engine.Clock.Pause(ctx, pause)
}

// claimDefrag goes through another voter, since this one renews nothing while it is being defragmented.
func (r *defragRun) claimDefrag(
	ctx context.Context, observed cluster.Observed, own cluster.ID,
) (release func(), err error) {
	via := *r.member
	if other := lists.Find(observed.Voters(), func(m cluster.Member) bool { return m.ID != own }); other != nil {
		via.at = other.Endpoint()
	}
	if observed.Alarmed(cluster.NoSpaceAlarm) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		var ttl time.Duration
		if ttl, err = r.etcd.GrantedTTL(ctx, via.at, defragLease); err == nil && ttl == 0 {
			release = func() {}
		}
	} else {
		release, err = via.claim(ctx, period{claim: defragLease})
		err = errors.Unwrap(err)
	}
	switch {
	case err != nil:
		return nil, postpone("cannot tell whether another member is being defragmented: %w", err)
	case release == nil:
		return nil, postpone("another member is being defragmented")
	}
	return release, nil
}

// lockHost takes the lock that applies take, and leaves a name for them to show.
func lockHost(dir string) (unlock func(), err error) {
	holder := "the scheduled defragmentation since " + time.Now().UTC().Format(time.RFC3339)
	held, err := lock.Here(cluster.Host{DataDir: dir}, holder)
	if locked, busy := errors.AsType[*cluster.LockedError](err); busy {
		return nil, postpone("the host is locked by %s", locked.Holder)
	}
	if err != nil {
		return nil, fmt.Errorf("taking the host's lock: %w", err)
	}
	return held.Release, nil
}
