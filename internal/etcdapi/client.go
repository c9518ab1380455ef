// Package etcdapi owns etcd's client API. It talks to one member at a time and never retries:
// the loop has to know which member answered, and has to observe before it asks again.
package etcdapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Transport supplies the way to an endpoint and the certificates for it. No TLS configuration means plaintext.
type Transport interface {
	Dial(ctx context.Context, at cluster.Endpoint) (net.Conn, error)
	TLS(at cluster.Endpoint) *tls.Config
}

// Client keeps one connection for each endpoint. It is safe for concurrent use.
type Client struct {
	transport Transport
	mu        sync.Mutex
	open      map[cluster.Endpoint]*connection
	loginsMu  sync.Mutex
	logins    map[cluster.Endpoint]*passwordLogin
}

// New returns a client with no connections yet.
func New(transport Transport) *Client {
	return &Client{
		transport: transport, open: map[cluster.Endpoint]*connection{}, logins: map[cluster.Endpoint]*passwordLogin{},
	}
}

// Introduce names members at which the client may log in on behalf of a learner. It connects to nothing yet.
func (c *Client) Introduce(voters ...cluster.Endpoint) {
	for _, at := range voters {
		_, _ = c.shared(at) // a request to that member would report the failure
	}
}

func (c *Client) connections() []*connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.open))
}

// Close ends every connection.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		conn.close()
	}
	clear(c.open)
}

type connection struct {
	grpc *grpc.ClientConn
	http *http.Transport
	// dialFailure is kept because gRPC buries it in a text of its own.
	dialFailure atomic.Pointer[error]
	// served is the certificate that the member last showed.
	served atomic.Pointer[x509.Certificate]
	// follows is set if the member was not the leader at its last probe. Only a leader is asked for the cluster's version.
	follows atomic.Bool
}

func (conn *connection) close() {
	_ = conn.grpc.Close()
	conn.http.CloseIdleConnections()
}

func (c *Client) connect(at cluster.Endpoint, tuning ...grpc.DialOption) (*connection, error) {
	conn := &connection{http: &http.Transport{DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.dialTLS(ctx, at, "http/1.1")
	}}}
	var err error
	// The dialer does the TLS handshake, so gRPC adds none.
	conn.grpc, err = grpc.NewClient("passthrough:///"+at.Address, append(slices.Concat(tuning, c.loginAt(at).options()),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			secured, err := c.dialTLS(ctx, at, "h2")
			conn.dialFailure.Store(&err)
			if withTLS, is := secured.(*tls.Conn); is {
				conn.served.Store(withTLS.ConnectionState().PeerCertificates[0])
			}
			return secured, err
		}))...)
	return conn, err
}

func (c *Client) dialTLS(ctx context.Context, at cluster.Endpoint, protocol string) (net.Conn, error) {
	plain, err := c.transport.Dial(ctx, at)
	if err != nil {
		return nil, err
	}
	config := c.transport.TLS(at)
	if config == nil {
		return plain, nil
	}
	config.ServerName, _, _ = net.SplitHostPort(at.Address)
	config.NextProtos = []string{protocol}
	secured := tls.Client(plain, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, err
	}
	return secured, nil
}

// call runs requests on the endpoint's connection. A connection that fails is dropped, so that
// the next call dials at once instead of waiting out gRPC's backoff.
func (c *Client) call(at cluster.Endpoint, requests func(*connection) error) error {
	conn, err := c.shared(at)
	if err != nil {
		return err
	}
	if err = requests(conn); err == nil {
		return nil
	}
	failure := status.Convert(err)
	lostInterest := failure.Code() == codes.Canceled && conn.grpc.GetState() == connectivity.Ready
	if !lostInterest && !strings.HasPrefix(failure.Message(), "etcdserver:") {
		c.drop(at, conn)
	}
	return conn.explain(err)
}

// rpc is a method of one of etcd's services, as in pb.KVClient.Range.
type rpc[Service, Request, Reply any] = func(Service, context.Context, Request, ...grpc.CallOption) (Reply, error)

// query makes one request of a service. After a failure the reply is nil, which its getters allow.
func query[Service, Request, Reply any](
	ctx context.Context, c *Client, at cluster.Endpoint,
	open func(grpc.ClientConnInterface) Service, method rpc[Service, Request, Reply], request Request,
) (reply Reply, err error) {
	err = c.call(at, func(conn *connection) (err error) {
		reply, err = method(open(conn.grpc), ctx, request)
		return err
	})
	return reply, err
}

// errorOf drops a reply that says nothing.
func errorOf[Reply any](_ Reply, err error) error { return err }

func (c *Client) shared(at cluster.Endpoint) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn := c.open[at]; conn != nil {
		return conn, nil
	}
	conn, err := c.connect(at)
	if err == nil {
		c.open[at] = conn
	}
	return conn, err
}

func (c *Client) drop(at cluster.Endpoint, conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[at] == conn {
		delete(c.open, at)
		conn.close()
		c.loginAt(at).forget()
	}
}

// explain gives a request's failure in plain words. All but a rejection of the request itself are transient.
func (conn *connection) explain(err error) error {
	failure := status.Convert(err)
	switch failure.Code() {
	case codes.InvalidArgument, codes.PermissionDenied, codes.Unauthenticated, codes.Unimplemented:
		return errors.New(failure.Message())
	case codes.DeadlineExceeded:
		return cluster.Transient(errors.New("the request timed out"))
	case codes.Unavailable:
		if isStatus(err, rpctypes.ErrGRPCUnhealthy) {
			return cluster.Transient(cluster.ErrVotersTooNew)
		}
		if dialed := conn.dialFailure.Load(); dialed != nil && *dialed != nil {
			return cluster.Transient(*dialed)
		}
	default:
	}
	return cluster.Transient(errors.New(failure.Message()))
}
