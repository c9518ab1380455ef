package local

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// Agents cannot take each other's locks. Two things keep them from stopping two members at once. One is a lease,
// which cannot be granted under NOSPACE. The other needs no write: the voters have time slots, and each checks the
// others and begins early in its own. Whoever checks in a later slot finds that member done, or not serving.
const (
	slotLength = 10 * time.Second
	// slotUsable leaves the rest of a slot for a clock that is read in whole seconds, and for the request to arrive.
	slotUsable = slotLength / 2
	// TurnLease spells "defrag", and agents of every release use it.
	TurnLease etcdapi.LeaseID = 0x646566726167
	// leaseTTL is how long the others wait for a host that died while it had a lease.
	leaseTTL = 30 * time.Second
	// soleVoterSlot is as long as any work takes, since a sole voter has nobody to keep away.
	soleVoterSlot = time.Hour
)

// LeaseNamed gives an ID that every host can work out for itself.
func LeaseNamed(name string) etcdapi.LeaseID {
	sum := sha256.Sum256([]byte(name))
	return etcdapi.LeaseID(binary.BigEndian.Uint64(sum[:])>>1 | 1)
}

// untilSlot is how long after now the next slot of a voter begins.
func untilSlot(now time.Time, index, voters int) time.Duration {
	round := slotLength * time.Duration(voters)
	return (slotLength*time.Duration(index) - time.Duration(now.UnixNano())%round + round) % round
}

// AwaitSlot returns the last moment at which to begin.
// All go by the clock of the first voter that serves, so the hosts' clocks need not agree.
func (m *Member) AwaitSlot(ctx context.Context, observed cluster.Observed) (time.Time, error) {
	asked, voters := time.Now(), observed.Voters()
	keeper := lists.Find(voters, cluster.Member.ServingVoter)
	if len(voters) == 1 || keeper == nil {
		return asked.Add(soleVoterSlot), nil
	}
	asking, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	now, err := m.Etcd.Time(asking, m.endpointOf(*keeper))
	if err != nil {
		return asked, Postpone("the clock of %q cannot be read: %w", keeper.Name, err)
	}
	own := slices.IndexFunc(voters, func(voter cluster.Member) bool { return voter.ID == m.Marker.MemberID })
	pause := untilSlot(now, max(0, own), len(voters))
	return asked.Add(pause + slotUsable), wait.SystemClock{}.Pause(ctx, pause)
}

func (m *Member) endpointOf(member cluster.Member) cluster.Endpoint {
	if member.ID == m.Marker.MemberID {
		return m.At
	}
	return member.Endpoint()
}

// ClaimTurn takes the lease by which one member at a time may stop serving.
// It goes through another voter, since this one renews nothing meanwhile. Under NOSPACE it can only look for the lease.
func (m *Member) ClaimTurn(ctx context.Context, observed cluster.Observed) (release func(), err error) {
	other := lists.Find(observed.Members, func(voter cluster.Member) bool {
		return voter.ServingVoter() && voter.ID != m.Marker.MemberID
	})
	switch {
	case other == nil:
		return func() {}, nil
	case observed.Alarmed(cluster.NoSpaceAlarm):
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		var ttl time.Duration
		if ttl, err = m.Etcd.GrantedTTL(ctx, other.Endpoint(), TurnLease); err == nil && ttl == 0 {
			release = func() {}
		}
	default:
		release, err = m.Claim(ctx, other.Endpoint(), TurnLease)
	}
	switch {
	case err != nil:
		return nil, Postpone("cannot tell whether it is another member's turn: %w", err)
	case release == nil:
		return nil, Postpone("it is another member's turn")
	}
	return release, nil
}

// Claim takes a lease, and renews it until it is released. It returns a nil function if someone else has it.
func (m *Member) Claim(ctx context.Context, at cluster.Endpoint, lease etcdapi.LeaseID) (release func(), err error) {
	// The lease has to be given up during a shutdown too.
	request := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), RequestTimeout)
		defer cancel()
		return do(ctx)
	}
	var granted bool
	if err := request(func(ctx context.Context) (err error) {
		granted, err = m.Etcd.GrantLease(ctx, at, lease, leaseTTL)
		return err
	}); err != nil || !granted {
		return nil, err
	}
	held, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for (wait.SystemClock{}).Pause(held, leaseTTL/6) == nil {
			// If the lease is lost the work goes on. By then a backup is half done, or a member is seen not to serve.
			_ = request(func(ctx context.Context) error { return m.Etcd.RenewLease(ctx, at, lease) })
		}
	})
	return func() {
		stopRenewing()
		renewing.Wait()
		_ = request(func(ctx context.Context) error { return m.Etcd.RevokeLease(ctx, at, lease) }) // or else it expires
	}, nil
}
