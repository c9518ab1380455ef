package etcdapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// This file logs in wherever a member does not know the caller by its certificate, so that no request has to care.

// PasswordSource is a Transport that also has logins. The first that etcd accepts as root is used.
type PasswordSource interface {
	Logins(at cluster.Endpoint) []cluster.Login
}

const (
	// A member learns of a new token from the raft log, so a learner may refuse one for a moment.
	freshTokenTries = 10
	freshTokenPause = 50 * time.Millisecond
)

// passwordLogin is the login at one endpoint. Its connections share it, since checking a password is slow by design.
type passwordLogin struct {
	client *Client
	source PasswordSource
	at     cluster.Endpoint
	// turn lets requests that fail together share one login. Unlike a mutex, it can be waited for with a deadline.
	turn chan struct{}
	// token is nil for as long as the certificate does.
	token atomic.Pointer[string]
}

// loginAt is nil if the transport has no passwords.
func (c *Client) loginAt(at cluster.Endpoint) *passwordLogin {
	source, hasPasswords := c.transport.(PasswordSource)
	if !hasPasswords {
		return nil
	}
	c.loginsMu.Lock()
	defer c.loginsMu.Unlock()
	if c.logins[at] == nil {
		c.logins[at] = &passwordLogin{client: c, source: source, at: at, turn: make(chan struct{}, 1)}
	}
	return c.logins[at]
}

func (l *passwordLogin) inUse() bool { return l != nil && l.token.Load() != nil }

// forget is for a member that did not answer, and may have been restored. A token names a place in the raft log, and
// etcd holds a request until its log has got that far. So a token from before a restore is never refused: it hangs.
func (l *passwordLogin) forget() {
	if l != nil {
		l.token.Store(nil)
	}
}

func (l *passwordLogin) options() []grpc.DialOption {
	if l == nil {
		return nil
	}
	return []grpc.DialOption{grpc.WithUnaryInterceptor(l.unary), grpc.WithStreamInterceptor(l.stream)}
}

func hasMessage(err error, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool {
		return strings.HasSuffix(status.Convert(err).Message(), ending)
	})
}

// These go by the ending, because etcd's services differ in how the message begins.
func isAnonymous(err error) bool { return hasMessage(err, "user name is empty") }
func isStale(err error) bool {
	return hasMessage(err, "invalid auth token", "revision of auth store is old", "revision in header is old")
}

func withToken(ctx context.Context, token *string) context.Context {
	if token == nil {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, *token)
}

// unary repeats a request only after etcd has refused it for its login, when it has had no effect.
func (l *passwordLogin) unary(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	send := func(token *string) error {
		return invoke(withToken(ctx, token), method, request, reply, conn, options...)
	}
	given, _ := metadata.FromOutgoingContext(ctx)
	if _, logsIn := request.(*pb.AuthenticateRequest); logsIn || len(given.Get(rpctypes.TokenFieldNameGRPC)) > 0 {
		return send(nil)
	}
	token := l.token.Load()
	err := send(token)
	if isStale(err) { // the certificate may do again by now
		l.token.CompareAndSwap(token, nil)
		err = send(nil)
	}
	if !isAnonymous(err) {
		return err
	}
	if token, err = l.logIn(ctx, conn); err != nil {
		return err
	}
	_ = wait.Poll{Every: freshTokenPause, Patience: freshTokenTries * freshTokenPause}.Until(ctx, func() error {
		if err = send(token); isStale(err) {
			return wait.NotYet(err)
		}
		return nil
	})
	if isStale(err) {
		return status.Error(codes.Unavailable, "etcdserver: it does not know of the login yet")
	}
	return err
}

// stream makes a read first, since a stream that is refused for its login cannot be repeated from here.
func (l *passwordLogin) stream(
	ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if len(l.source.Logins(l.at)) > 0 {
		read := &pb.RangeRequest{Key: []byte("health"), CountOnly: true, Serializable: true}
		if _, err := pb.NewKVClient(conn).Range(ctx, read); err != nil {
			return nil, err
		}
	}
	return open(withToken(ctx, l.token.Load()), description, conn, method, options...)
}

// logIn asks the member itself. A learner checks no passwords, so for one it asks the other members that are known.
func (l *passwordLogin) logIn(ctx context.Context, conn *grpc.ClientConn) (*string, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	if token := l.token.Load(); token != nil {
		return token, nil
	}
	token, err := l.tryLogins(ctx, conn)
	if isStatus(err, rpctypes.ErrGRPCNotSupportedForLearner) {
		token, err = l.tryOtherMembers(ctx, conn)
	}
	l.token.Store(token)
	return token, err
}

// tryOtherMembers asks them all at once, because one that hangs would use up the time.
func (l *passwordLogin) tryOtherMembers(ctx context.Context, own *grpc.ClientConn) (*string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first atomic.Pointer[string]
	lists.InParallel(l.client.connections(), func(other *connection) bool {
		if other.grpc == own {
			return false
		}
		token, err := l.tryLogins(ctx, other.grpc)
		if err == nil && first.CompareAndSwap(nil, token) {
			cancel()
		}
		return err == nil
	})
	if first.Load() == nil {
		return nil, status.Error(codes.Unavailable, "etcdserver: it is a learner, and no voter lets the provider log in")
	}
	return first.Load(), nil
}

func (l *passwordLogin) tryLogins(ctx context.Context, conn *grpc.ClientConn) (*string, error) {
	// A login needs a quorum. With this, a member that has no leader says so at once.
	ctx = metadata.AppendToOutgoingContext(ctx, rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
	auth, findings := pb.NewAuthClient(conn), ""
	for _, login := range l.source.Logins(l.at) {
		reply, err := auth.Authenticate(ctx, &pb.AuthenticateRequest{Name: login.User, Password: login.Password})
		finding := "etcd rejects the password of %q"
		switch token := reply.GetToken(); {
		case err == nil:
			user, err := auth.UserGet(withToken(ctx, &token), &pb.AuthUserGetRequest{Name: login.User})
			if err != nil {
				return nil, err
			} else if slices.Contains(user.GetRoles(), rootRole) {
				return &token, nil
			}
			finding = "%q lacks that role"
		case !strings.Contains(status.Convert(err).Message(), "authentication failed"):
			return nil, err
		}
		if !strings.HasPrefix(login.User, cluster.HostLoginPrefix) {
			findings = " (" + fmt.Sprintf(finding, login.User) + ")"
		}
	}
	return nil, status.Error(codes.Unauthenticated, cluster.LoginNeeded+findings+". "+cluster.LoginAdvice)
}
