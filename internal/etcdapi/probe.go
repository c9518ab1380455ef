package etcdapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

var alarmPattern = regexp.MustCompile(`alarm:\s*([A-Z]+)`)

// Probe asks a member about itself and, if it votes, proves by a linearizable read that it is part of a quorum.
func (c *Client) Probe(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error) {
	var probe cluster.Probe
	err := c.call(at, func(conn *connection) error {
		// All requests go at once, since each takes a round trip. What turns out not to be needed is cancelled.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		linearizable := wait.Begin(func() reading { return conn.read(ctx) })
		currentList := wait.Begin(func() []cluster.Member {
			members, _ := conn.members(ctx, true) // after a failure, the member is asked for its own list
			return members
		})
		askVersion := func() versionAnswer { return conn.clusterVersion(ctx, at) }
		if !conn.follows.Load() {
			askVersion = wait.Begin(askVersion)
		}
		reply, err := pb.NewMaintenanceClient(conn.grpc).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return err
		}
		probe = fromStatus(reply)
		if conn.follows.Store(probe.Leader != probe.MemberID); probe.Learner {
			return nil
		}
		if probe.Unreadable = noLeader; probe.Leader != 0 {
			read := linearizable()
			probe.Unreadable = read.failure
			probe.Term, probe.Revision = max(probe.Term, read.header.GetRaftTerm()),
				max(probe.Revision, read.header.GetRevision())
		}
		if probe.Leader == probe.MemberID && probe.Unreadable == "" {
			probe.NoClusterVersion = conn.addVersions(ctx, askVersion(), &probe)
		}
		// 3.4 gives its own list, whichever is asked for.
		if probe.Unreadable == "" && probe.Version.Minor >= 5 {
			probe.Members = currentList()
		}
		if probe.Members == nil {
			// After the read, the member's own list is at least as new as the read.
			probe.Members, err = conn.members(ctx, false)
		}
		return err
	})
	probe.TookPassword = c.loginAt(at).inUse()
	return probe, err
}

// Status is a member's word on itself. It needs no quorum, and proves none.
func (c *Client) Status(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error) {
	reply, err := query(ctx, c, at, pb.NewMaintenanceClient, pb.MaintenanceClient.Status, &pb.StatusRequest{})
	return fromStatus(reply), err
}

// Identify says which member a new connection to the endpoint leads to.
func (c *Client) Identify(ctx context.Context, at cluster.Endpoint) (clusterID, memberID cluster.ID, err error) {
	conn, err := c.connect(at)
	if err != nil {
		return 0, 0, err
	}
	defer conn.close()
	reply, err := pb.NewMaintenanceClient(conn.grpc).Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return 0, 0, conn.explain(err)
	}
	probe := fromStatus(reply)
	return probe.ClusterID, probe.MemberID, nil
}

func fromStatus(reply *pb.StatusResponse) cluster.Probe {
	probe := cluster.Probe{
		ClusterID: cluster.ID(reply.GetHeader().GetClusterId()),
		MemberID:  cluster.ID(reply.GetHeader().GetMemberId()),
		Leader:    cluster.ID(reply.GetLeader()),
		Version:   cluster.ReportedVersion(reply.GetVersion()),
		Storage:   cluster.ReportedVersion(reply.GetStorageVersion()).Minor,
		Learner:   reply.GetIsLearner(),
		Committed: reply.GetRaftIndex(),
		Applied:   reply.GetRaftAppliedIndex(),
		Term:      reply.GetRaftTerm(),
		Revision:  reply.GetHeader().GetRevision(),
		Space:     cluster.Space{Size: reply.GetDbSize(), InUse: reply.GetDbSizeInUse(), Quota: reply.GetDbSizeQuota()},
	}
	if downgrade := reply.GetDowngradeInfo(); downgrade.GetEnabled() {
		probe.Downgrade = cluster.ReportedVersion(downgrade.GetTargetVersion()).Minor
	}
	for _, problem := range reply.GetErrors() {
		if match := alarmPattern.FindStringSubmatch(problem); match != nil {
			probe.Alarms = append(probe.Alarms, match[1])
		}
	}
	return probe
}

// noLeader is why a member is not asked for a linearizable read, which would hang.
const noLeader = "it has no leader"

// reading is the outcome of a linearizable read: its header, or why it failed.
type reading struct {
	header  *pb.ResponseHeader
	failure string
}

// read makes a linearizable read. It leaves time to ask for the member list afterwards.
func (conn *connection) read(ctx context.Context) reading {
	if deadline, bounded := ctx.Deadline(); bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	for {
		reply, err := pb.NewKVClient(conn.grpc).Range(ctx, &pb.RangeRequest{Key: []byte("health"), CountOnly: true})
		switch {
		case err == nil:
			return reading{header: reply.GetHeader()}
		// etcd fails the reads that wait when a new leader takes over. That is no sign of a lost quorum.
		case !errors.Is(rpctypes.Error(err), rpctypes.ErrLeaderChanged):
			return reading{failure: "a linearizable read failed: " + conn.explain(err).Error()}
		}
	}
}

// members gives a linearizable list only once a quorum has confirmed it, and so may hang.
func (conn *connection) members(ctx context.Context, linearizable bool) ([]cluster.Member, error) {
	reply, err := pb.NewClusterClient(conn.grpc).MemberList(ctx, &pb.MemberListRequest{Linearizable: linearizable})
	if err != nil {
		return nil, err
	}
	var members []cluster.Member
	for _, m := range reply.GetMembers() {
		members = append(members, cluster.Member{
			ID: cluster.ID(m.GetID()), Name: m.GetName(), Learner: m.GetIsLearner(),
			PeerURL: canonical(bestOf(m.GetPeerURLs())), ClientURL: canonical(bestOf(m.GetClientURLs())),
			ListedPeerURLs: m.GetPeerURLs(),
		})
	}
	return members, nil
}

// getVersion asks for the one page that etcd serves to anybody.
func (conn *connection) getVersion(ctx context.Context, at cluster.Endpoint) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+at.Address+"/version", nil)
	if err != nil {
		return nil, err
	}
	return conn.http.RoundTrip(request)
}

type versionAnswer struct {
	cluster cluster.Minor
	err     error
}

func (conn *connection) clusterVersion(ctx context.Context, at cluster.Endpoint) versionAnswer {
	response, err := conn.getVersion(ctx, at)
	if err != nil {
		return versionAnswer{err: err}
	}
	defer func() { _ = response.Body.Close() }()
	var versions struct {
		Cluster string `json:"etcdcluster"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&versions)
	return versionAnswer{cluster.ReportedVersion(versions.Cluster).Minor, err}
}

func (conn *connection) addVersions(ctx context.Context, answer versionAnswer, probe *cluster.Probe) error {
	if answer.err != nil {
		return answer.err
	}
	probe.ClusterVersion = answer.cluster
	if probe.Version.Minor == 5 && probe.ClusterVersion == 5 {
		// 3.5 does not report a downgrade in Status, but it names one as the reason why another could not begin.
		_, err := pb.NewMaintenanceClient(conn.grpc).Downgrade(ctx,
			&pb.DowngradeRequest{Action: pb.DowngradeRequest_VALIDATE, Version: "3.4.0"})
		if isStatus(err, rpctypes.ErrGRPCDowngradeInProcess) {
			probe.Downgrade = 5
		}
	}
	return nil
}
