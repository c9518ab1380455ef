package admin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// dialTimeout keeps one dead endpoint from holding up the others for long.
const dialTimeout = 5 * time.Second

// Endpoints is a cluster that is reached directly, at addresses that the user gives.
type Endpoints struct {
	Addresses []string
	// TLS is nil for plaintext.
	TLS      *tls.Config
	Identity Identity
}

// ParseEndpoints reads URLs or addresses, several to a text if need be.
// Those with no scheme follow the others, or else the default.
func ParseEndpoints(texts []string, secureByDefault bool) (addresses []string, secure bool, err error) {
	schemes := map[string]bool{}
	for _, text := range strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " ")) {
		if strings.Contains(text, "@") {
			return nil, false, errors.New("an endpoint holds a user or a password. Give those as username and password")
		}
		if scheme, rest, found := strings.Cut(text, "://"); found {
			if scheme = strings.ToLower(scheme); scheme != "http" && scheme != "https" {
				return nil, false, fmt.Errorf("the endpoint %q must use http or https", text)
			}
			schemes[scheme], text = true, strings.TrimSuffix(rest, "/")
		}
		address, err := cluster.ParseEndpoint(text)
		if err != nil {
			return nil, false, err
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	switch {
	case len(addresses) == 0:
		return nil, false, errors.New("no endpoint is given")
	case len(schemes) > 1:
		return nil, false, errors.New("some endpoints use http and some https. Give only one kind")
	}
	return addresses, schemes["https"] || secureByDefault && !schemes["http"], nil
}

type direct struct{ config *tls.Config }

func (direct) Dial(ctx context.Context, at cluster.Endpoint) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", at.Address)
}

func (d direct) TLS(cluster.Endpoint) *tls.Config { return d.config.Clone() }

// Direct is a Cluster at Endpoints.
type Direct struct {
	*Cluster
	addresses []string
	plaintext bool
}

// Open connects to nothing yet.
func (e Endpoints) Open(patience time.Duration) *Direct {
	d := &Direct{addresses: e.Addresses, plaintext: e.TLS == nil}
	d.Cluster = New(Config{
		Client: etcdapi.New(direct{e.TLS}), Identity: e.Identity, Find: d.search, Patience: patience,
		AuthChanges: &sync.Mutex{},
	})
	return d
}

type reply struct {
	at cluster.Endpoint
	etcdapi.MemberStatus
	err error
}

// askAll logs in only where it has to, because that takes a quorum and a voter.
func (d *Direct) askAll(
	ctx context.Context, addresses []string, of cluster.ID,
	ask func(etcdapi.Caller, context.Context) (etcdapi.MemberStatus, error),
) []reply {
	replies := make([]reply, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() {
			r := &replies[i]
			r.at = cluster.Endpoint{Address: address}
			caller := etcdapi.Caller{Client: d.config.Client, At: r.at, ClusterID: of}
			if r.MemberStatus, r.err = ask(caller, ctx); rejectsCaller(r.err) || r.Unreadable != "" && r.Leader != 0 {
				r.err = d.logins.as(ctx, caller, func(caller etcdapi.Caller) (err error) {
					r.MemberStatus, err = ask(caller, ctx)
					return err
				})
			}
		})
	}
	asking.Wait()
	return replies
}

func (d *Direct) search(ctx context.Context) (Route, error) {
	replies := d.askAll(ctx, d.addresses, 0, etcdapi.Caller.Identify)
	id, err := d.clusterOf(replies)
	route := Route{ClusterID: id}
	for _, r := range replies {
		if r.err == nil && !r.Learner {
			route.Voters = append(route.Voters, r.at)
		}
	}
	if err == nil && len(route.Voters) == 0 {
		err = cluster.Transient(errors.New("only learners answer at the endpoints"))
	}
	return route, err
}

// ErrMixed is returned for endpoints that belong to different clusters.
var ErrMixed = errors.New("the endpoints belong to different clusters")

// clusterOf says which cluster answered.
// A rejected login counts against all endpoints, since it may be another cluster's.
func (d *Direct) clusterOf(replies []reply) (cluster.ID, error) {
	var answers, failures []string
	var id cluster.ID
	mixed, rejected, untrusted := false, false, false
	for _, r := range replies {
		if r.err != nil {
			_, badTLS := errors.AsType[*etcdapi.TLSError](r.err)
			refused := !badTLS && !errors.Is(r.err, cluster.ErrTransient)
			untrusted, rejected = untrusted || badTLS, rejected || refused
			failures = append(failures, fmt.Sprintf("%s: %s", r.at.Address, r.err))
			continue
		}
		answers = append(answers, fmt.Sprintf("%s: cluster %s", r.at.Address, r.ClusterID))
		mixed, id = mixed || id != 0 && id != r.ClusterID, r.ClusterID
	}
	switch {
	case mixed:
		return 0, fmt.Errorf("%w%w", ErrMixed, listing("", answers))
	case rejected || untrusted && id == 0:
		return 0, listing("the provider's credentials do not fit the endpoints", failures)
	case id == 0 && d.plaintext:
		return 0, cluster.Transient(listing("no endpoint answers in plaintext (for TLS, write https://)", failures))
	case id == 0:
		return 0, cluster.Transient(listing("no endpoint answers", failures))
	}
	return id, nil
}
