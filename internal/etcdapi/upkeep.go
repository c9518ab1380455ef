package etcdapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func (conn *connection) alarms(ctx context.Context, alarm string) ([]*pb.AlarmMember, error) {
	reply, err := pb.NewMaintenanceClient(conn.grpc).Alarm(ctx, &pb.AlarmRequest{
		Action: pb.AlarmRequest_GET, Alarm: pb.AlarmType(pb.AlarmType_value[alarm]),
	})
	return reply.GetAlarms(), err
}

// Alarms lists the members that an alarm names. It goes through raft, so the answer is current.
func (c *Client) Alarms(ctx context.Context, at cluster.Endpoint, alarm string) (named []cluster.ID, err error) {
	err = c.call(at, func(conn *connection) error {
		raised, err := conn.alarms(ctx, alarm)
		for _, one := range raised {
			named = append(named, cluster.ID(one.GetMemberID()))
		}
		return err
	})
	return named, err
}

// Disarm ends an alarm for every member that it names, those that have left included.
func (c *Client) Disarm(ctx context.Context, at cluster.Endpoint, alarm string) error {
	return c.call(at, func(conn *connection) error {
		raised, err := conn.alarms(ctx, alarm)
		for _, one := range raised {
			request := &pb.AlarmRequest{
				Action: pb.AlarmRequest_DEACTIVATE, MemberID: one.GetMemberID(), Alarm: one.GetAlarm(),
			}
			if _, err := pb.NewMaintenanceClient(conn.grpc).Alarm(ctx, request); err != nil {
				return err
			}
		}
		return err
	})
}

// Revision is the cluster's, by a linearizable read.
func (c *Client) Revision(ctx context.Context, at cluster.Endpoint) (int64, error) {
	reply, err := query(ctx, c, at, pb.NewKVClient, pb.KVClient.Range,
		&pb.RangeRequest{Key: []byte("health"), CountOnly: true})
	return reply.GetHeader().GetRevision(), err
}

// Compact discards the history before a revision, and waits until this member has freed its pages.
// etcd also waits for that before it says that the revision is compacted already.
func (c *Client) Compact(ctx context.Context, at cluster.Endpoint, revision int64) error {
	return c.call(at, func(conn *connection) error {
		_, err := pb.NewKVClient(conn.grpc).Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true})
		if isStatus(err, rpctypes.ErrGRPCCompacted) {
			return nil
		}
		return err
	})
}

// Defragment rewrites a voter's database. etcd carries on with that even if the request is cancelled.
func (c *Client) Defragment(ctx context.Context, at cluster.Endpoint) error {
	return errorOf(query(ctx, c, at, pb.NewMaintenanceClient, pb.MaintenanceClient.Defragment, &pb.DefragmentRequest{}))
}

// Time reads a member's clock, rounded down to a second, from the Date header of an HTTP reply.
func (c *Client) Time(ctx context.Context, at cluster.Endpoint) (now time.Time, err error) {
	err = c.call(at, func(conn *connection) error {
		response, err := conn.getVersion(ctx, at)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		now, err = http.ParseTime(response.Header.Get("Date"))
		return err
	})
	return now, err
}

// Hash has a member hash its keys up to a revision, or up to its current one for zero.
func (c *Client) Hash(ctx context.Context, at cluster.Endpoint, revision int64) (cluster.Hash, error) {
	reply, err := query(ctx, c, at, pb.NewMaintenanceClient, pb.MaintenanceClient.HashKV,
		&pb.HashKVRequest{Revision: revision})
	return cluster.Hash{
		Revision: cmp.Or(revision, reply.GetHeader().GetRevision()), Compacted: reply.GetCompactRevision(),
		Sum: reply.GetHash(),
	}, err
}
