package etcdapi

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/connectivity"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// watchTimeout bounds the opening of a watch, which then lasts.
const watchTimeout = 10 * time.Second

// KeepBusy keeps a watch open on a connection of its own, until the context ends.
// The function reports whether the member has asked for no more requests, as it does when it begins to shut down.
func (c *Client) KeepBusy(ctx context.Context, at cluster.Endpoint) (sendsClientsAway func() bool, err error) {
	conn, err := c.connect(at)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.close)
	defer time.AfterFunc(watchTimeout, conn.close).Stop()
	watch, err := pb.NewWatchClient(conn.grpc).Watch(ctx)
	if err == nil {
		create := &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: []byte("health")}}
		_ = watch.Send(&pb.WatchRequest{RequestUnion: create}) // Recv gives the cause of a failure
		_, err = watch.Recv()
	}
	if err != nil {
		return nil, conn.explain(err)
	}
	return func() bool { return conn.grpc.GetState() != connectivity.Ready }, nil
}
