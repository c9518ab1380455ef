package shipper

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// leaseTTL is how long the others wait for a shipper that has died. They lose nothing by it, since each has the log.
const leaseTTL = 5 * time.Second

// leaseFor depends on the cluster's ID, so that a lease which a restore brings back holds nobody up.
func leaseFor(schedule cluster.Backup, clusterID cluster.ID) etcdapi.LeaseID {
	return local.LeaseNamed(fmt.Sprintf("log %s %q %q", clusterID, schedule.Endpoint, schedule.Destination))
}

var (
	errTaken     = errors.New("another host ships the log")
	errLeaseLost = errors.New("this host's turn to ship has ended")
)

// hold makes this host the shipper, and gives a context that ends when it may no longer be.
// Two shippers at once would do no harm, since their objects agree. They would only cost twice.
func hold(ctx context.Context, m *local.Member, lease etcdapi.LeaseID) (held context.Context, release func(), _ error) {
	request := func(ctx context.Context, do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, leaseTTL/3)
		defer cancel()
		return do(ctx)
	}
	var granted bool
	renewed := time.Now()
	if err := request(ctx, func(ctx context.Context) (err error) {
		granted, err = m.Etcd.GrantLease(ctx, m.At, lease, leaseTTL)
		return err
	}); err != nil || !granted {
		return nil, nil, errTaken // if the grant has happened after all, the lease expires
	}
	held, end := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for (wait.SystemClock{}).Pause(held, leaseTTL/5) == nil {
			asked := time.Now()
			if request(held, func(ctx context.Context) error { return m.Etcd.RenewLease(ctx, m.At, lease) }) == nil {
				renewed = asked
			} else if time.Since(renewed) >= leaseTTL*2/3 {
				end(errLeaseLost)
			}
		}
	})
	return held, func() {
		end(nil)
		renewing.Wait()
		// Past its time, the lease may be another host's. This host's own member may just have stopped.
		for _, at := range append([]cluster.Endpoint{m.At}, m.OtherVoters()...) {
			if time.Since(renewed) >= leaseTTL*2/3 || request(context.WithoutCancel(ctx), func(ctx context.Context) error {
				return m.Etcd.RevokeLease(ctx, at, lease)
			}) == nil {
				return
			}
		}
	}, nil
}
