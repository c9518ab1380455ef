package etcdapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// callTimeout outlasts the 7 s after which etcd gives up on a proposal.
const callTimeout = 10 * time.Second

// The answers that callers act on. None is transient.
var (
	ErrNoSuchUser   = errors.New("there is no such user")
	ErrNoSuchRole   = errors.New("there is no such role")
	ErrNameTaken    = errors.New("the name is taken")
	ErrAuthOff      = errors.New("auth is not enabled")
	ErrLoginFailed  = errors.New("etcd rejects the user name or password")
	ErrPasswordless = errors.New("the user was created without a password")
	ErrAnonymous    = errors.New(
		"auth is enabled, and the provider has no username and no certificate that etcd takes for a user")
	ErrDenied     = errors.New("permission denied")
	ErrStaleToken = errors.New("the login has expired")
	ErrTooLarge   = errors.New("the request is too large for etcd")
)

var meanings = map[string]error{
	rpctypes.ErrUserNotFound.Error():     ErrNoSuchUser,
	rpctypes.ErrRoleNotFound.Error():     ErrNoSuchRole,
	rpctypes.ErrUserAlreadyExist.Error(): ErrNameTaken,
	rpctypes.ErrRoleAlreadyExist.Error(): ErrNameTaken,
	rpctypes.ErrAuthNotEnabled.Error():   ErrAuthOff,
	rpctypes.ErrAuthFailed.Error():       ErrLoginFailed,
	rpctypes.ErrUserEmpty.Error():        ErrAnonymous,
	rpctypes.ErrPermissionDenied.Error(): ErrDenied,
	rpctypes.ErrInvalidAuthToken.Error(): ErrStaleToken,
	rpctypes.ErrAuthOldRevision.Error():  ErrStaleToken,
	rpctypes.ErrTooManyOps.Error():       ErrTooLarge,
	rpctypes.ErrRequestTooLarge.Error():  ErrTooLarge,

	// etcd's maintenance service passes these on unconverted.
	"auth: user name is empty": ErrAnonymous,
	"auth: permission denied":  ErrDenied,
	"auth: invalid auth token": ErrStaleToken,

	"auth: authentication failed, password was given for no password user": ErrPasswordless,
}

// passing are the failures that another attempt may not meet, although their code does not say so.
var passing = []string{
	rpctypes.ErrTooManyRequests.Error(), rpctypes.ErrCompacted.Error(),
	status.Convert(rpctypes.ErrGRPCNotSupportedForLearner).Message(),
	"raft proposal dropped", "raft: stopped", context.DeadlineExceeded.Error(), context.Canceled.Error(),
}

// Caller makes the requests of an ordinary client to one member.
type Caller struct {
	Client *Client
	At     cluster.Endpoint
	// ClusterID, unless it is zero, makes any other cluster's reply a transient failure.
	ClusterID cluster.ID
	// Token is from Login. Without one, etcd goes by the certificate.
	Token string
}

type headed interface{ GetHeader() *pb.ResponseHeader }

// ask makes one request of a service. A member with no leader refuses it at once.
func ask[Service, Request any, Reply headed](ctx context.Context, c Caller, open func(grpc.ClientConnInterface) Service,
	method rpc[Service, Request, Reply], request Request,
) (reply Reply, err error) {
	ctx = metadata.AppendToOutgoingContext(ctx, rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
	err = c.call(ctx, func(ctx context.Context, conn *connection) (err error) {
		reply, err = method(open(conn.grpc), ctx, request, grpc.MaxCallRecvMsgSize(math.MaxInt32))
		return err
	})
	if err == nil {
		err = c.checkCluster(cluster.ID(reply.GetHeader().GetClusterId()))
	}
	return reply, err
}

func (c Caller) checkCluster(answered cluster.ID) error {
	if answered != 0 && c.ClusterID != 0 && answered != c.ClusterID {
		return cluster.Transient(fmt.Errorf("it answers for another cluster, with ID %s", answered))
	}
	return nil
}

func (c Caller) call(ctx context.Context, requests func(context.Context, *connection) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if c.Token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, c.Token)
	}
	var raw error
	err := c.Client.call(c.At, func(conn *connection) error {
		raw = requests(ctx, conn)
		return raw
	})
	if raw == nil {
		return err
	}
	failure := status.Convert(raw)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch meaning := meanings[failure.Message()]; {
	case meaning != nil:
		return meaning
	case strings.Contains(failure.Message(), "received message larger than max"): // gRPC refuses it before etcd does
		return ErrTooLarge
	case untrusted || strings.Contains(err.Error(), "remote error: tls:"):
		return &TLSError{err.Error()}
	case slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Canceled}, failure.Code()) ||
		slices.Contains(passing, failure.Message()):
		return cluster.Transient(err)
	}
	return errors.New(failure.Message())
}

// TLSError reports that one side rejected the other's certificate.
type TLSError struct{ text string }

func (e *TLSError) Error() string { return e.text }

// MemberStatus is what a client can tell of one member.
type MemberStatus struct {
	cluster.Probe
	// CertificateExpiry is zero without TLS.
	CertificateExpiry time.Time
}

// Identify asks a member about itself, which needs no quorum.
func (c Caller) Identify(ctx context.Context) (MemberStatus, error) {
	return c.look(ctx, func(context.Context, *connection, *cluster.Probe) error { return nil })
}

// Probe adds a voter's linearizable read and its member list. It needs no permission on any key.
func (c Caller) Probe(ctx context.Context) (MemberStatus, error) {
	return c.look(ctx, func(ctx context.Context, conn *connection, probe *cluster.Probe) (err error) {
		if probe.Learner {
			return nil
		}
		// etcd checks the permission after it has waited for the quorum.
		if knowsItsStatus := probe.Version.Minor != 0; knowsItsStatus && probe.Leader == 0 {
			probe.Unreadable = noLeader
		} else if why := conn.read(ctx).failure; !strings.HasSuffix(why, rpctypes.ErrPermissionDenied.Error()) {
			probe.Unreadable = why
		}
		probe.Members, err = conn.members(ctx, false)
		return err
	})
}

func (c Caller) look(
	ctx context.Context, more func(context.Context, *connection, *cluster.Probe) error,
) (seen MemberStatus, err error) {
	err = c.call(ctx, func(ctx context.Context, conn *connection) error {
		if seen.Probe, err = conn.statusForAnyUser(ctx); err != nil {
			return err
		}
		if served := conn.served.Load(); served != nil {
			seen.CertificateExpiry = served.NotAfter
		}
		return more(ctx, conn, &seen.Probe)
	})
	if err == nil {
		err = c.checkCluster(seen.ClusterID)
	}
	return seen, err
}

// statusForAnyUser allows for the releases in which Status is for root only: 3.5.28 to 3.5.31, and 3.6.0 to 3.6.11.
// There, the header of the member list says which member this is. Its version, its leader and its size stay unknown.
func (conn *connection) statusForAnyUser(ctx context.Context) (cluster.Probe, error) {
	reply, err := pb.NewMaintenanceClient(conn.grpc).Status(ctx, &pb.StatusRequest{})
	if !hasMessage(err, "permission denied") {
		return fromStatus(reply), err
	}
	list, err := pb.NewClusterClient(conn.grpc).MemberList(ctx, &pb.MemberListRequest{})
	header := list.GetHeader()
	return cluster.Probe{ClusterID: cluster.ID(header.GetClusterId()), MemberID: cluster.ID(header.GetMemberId())}, err
}
