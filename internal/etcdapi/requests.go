package etcdapi

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Nudge lists the alarms, which goes through raft and changes no key.
func (c *Client) Nudge(ctx context.Context, at cluster.Endpoint) error {
	return errorOf(query(ctx, c, at, pb.NewMaintenanceClient, pb.MaintenanceClient.Alarm,
		&pb.AlarmRequest{Action: pb.AlarmRequest_GET}))
}

// TryWrite sends a transaction whose put never runs. etcd still holds it to its limits, its quota and its alarms.
func (c *Client) TryWrite(ctx context.Context, at cluster.Endpoint) error {
	key := []byte("/terraform-provider-etcd/never-written")
	never := &pb.Compare{Key: key, Target: pb.Compare_VERSION, Result: pb.Compare_LESS, TargetUnion: &pb.Compare_Version{}}
	put := &pb.RequestOp{
		Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: make([]byte, 1<<10)}},
	}
	return c.call(at, func(conn *connection) error {
		_, err := pb.NewKVClient(conn.grpc).Txn(ctx, &pb.TxnRequest{
			Compare: []*pb.Compare{never}, Success: []*pb.RequestOp{put},
		})
		if status.Code(err) == codes.PermissionDenied {
			return nil // that is about the provider's user, and not about the member
		}
		return err
	})
}

// AddLearner lists a new learner.
func (c *Client) AddLearner(ctx context.Context, at cluster.Endpoint, peerURL string) error {
	return errorOf(query(ctx, c, at, pb.NewClusterClient, pb.ClusterClient.MemberAdd,
		&pb.MemberAddRequest{PeerURLs: []string{peerURL}, IsLearner: true}))
}

// Promote makes a learner a voter.
func (c *Client) Promote(ctx context.Context, at cluster.Endpoint, member cluster.ID) error {
	return errorOf(query(ctx, c, at, pb.NewClusterClient, pb.ClusterClient.MemberPromote,
		&pb.MemberPromoteRequest{ID: uint64(member)}))
}

// Remove takes a member off the list.
func (c *Client) Remove(ctx context.Context, at cluster.Endpoint, member cluster.ID) error {
	return errorOf(query(ctx, c, at, pb.NewClusterClient, pb.ClusterClient.MemberRemove,
		&pb.MemberRemoveRequest{ID: uint64(member)}))
}

// UpdatePeerURL changes the URL at which other members reach a member.
func (c *Client) UpdatePeerURL(ctx context.Context, at cluster.Endpoint, member cluster.ID, peerURL string) error {
	return errorOf(query(ctx, c, at, pb.NewClusterClient, pb.ClusterClient.MemberUpdate,
		&pb.MemberUpdateRequest{ID: uint64(member), PeerURLs: []string{peerURL}}))
}

// MoveLeader asks the leader to hand over to a voter.
func (c *Client) MoveLeader(ctx context.Context, at cluster.Endpoint, member cluster.ID) error {
	return errorOf(query(ctx, c, at, pb.NewMaintenanceClient, pb.MaintenanceClient.MoveLeader,
		&pb.MoveLeaderRequest{TargetID: uint64(member)}))
}

// EnableDowngrade validates and begins a downgrade.
func (c *Client) EnableDowngrade(ctx context.Context, at cluster.Endpoint, target cluster.Minor) error {
	return c.downgrade(ctx, at, &pb.DowngradeRequest{
		Action: pb.DowngradeRequest_ENABLE, Version: cluster.Version{Minor: target}.String(),
	})
}

// CancelDowngrade ends a downgrade unfinished.
func (c *Client) CancelDowngrade(ctx context.Context, at cluster.Endpoint) error {
	return c.downgrade(ctx, at, &pb.DowngradeRequest{Action: pb.DowngradeRequest_CANCEL})
}

func (c *Client) downgrade(ctx context.Context, at cluster.Endpoint, request *pb.DowngradeRequest) error {
	return errorOf(query(ctx, c, at, pb.NewMaintenanceClient, pb.MaintenanceClient.Downgrade, request))
}
