package etcdapi

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/status"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// LeaseID is a positive number that the caller chooses.
type LeaseID int64

func isStatus(err, wanted error) bool {
	return status.Convert(err).Message() == status.Convert(wanted).Message()
}

// GrantLease creates a lease, and reports false if it exists. Of several callers, only one gets true.
func (c *Client) GrantLease(
	ctx context.Context, at cluster.Endpoint, id LeaseID, ttl time.Duration,
) (granted bool, err error) {
	err = c.call(at, func(conn *connection) error {
		_, err := pb.NewLeaseClient(conn.grpc).LeaseGrant(ctx,
			&pb.LeaseGrantRequest{ID: int64(id), TTL: int64(ttl / time.Second)})
		if granted = err == nil; isStatus(err, rpctypes.ErrGRPCLeaseExist) {
			return nil
		}
		return err
	})
	return granted, err
}

// GrantedTTL returns the time for which a lease was granted, or zero if there is no such lease.
func (c *Client) GrantedTTL(ctx context.Context, at cluster.Endpoint, id LeaseID) (time.Duration, error) {
	reply, err := query(ctx, c, at, pb.NewLeaseClient, pb.LeaseClient.LeaseTimeToLive,
		&pb.LeaseTimeToLiveRequest{ID: int64(id)})
	return time.Duration(reply.GetGrantedTTL()) * time.Second, err
}

// RenewLease gives a lease its full time again.
func (c *Client) RenewLease(ctx context.Context, at cluster.Endpoint, id LeaseID) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return c.call(at, func(conn *connection) error {
		stream, err := pb.NewLeaseClient(conn.grpc).LeaseKeepAlive(ctx)
		if err != nil {
			return err
		}
		_ = stream.Send(&pb.LeaseKeepAliveRequest{ID: int64(id)}) // Recv says why it failed
		reply, err := stream.Recv()
		if err == nil && reply.GetTTL() <= 0 {
			return rpctypes.ErrGRPCLeaseNotFound
		}
		return err
	})
}

// RevokeLease ends a lease.
func (c *Client) RevokeLease(ctx context.Context, at cluster.Endpoint, id LeaseID) error {
	return errorOf(query(ctx, c, at, pb.NewLeaseClient, pb.LeaseClient.LeaseRevoke, &pb.LeaseRevokeRequest{ID: int64(id)}))
}
