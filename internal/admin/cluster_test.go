package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"

	"golang.org/x/sync/errgroup"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/bare"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func awaitStatus(t *testing.T, d *Direct, wanted func(Status) bool) (status Status) {
	t.Helper()
	testbed.Eventually(t, func() (err error) {
		if status, err = d.Status(t.Context()); err == nil && !wanted(status) {
			err = fmt.Errorf("the status is %+v", status)
		}
		return err
	})
	return status
}

func countSearches(d *Direct) *int {
	searches, find := new(0), d.config.Find
	d.config.Find = func(ctx context.Context) (Route, error) {
		*searches++
		return find(ctx)
	}
	return searches
}

func TestRequestsOutliveTheLeader(t *testing.T) {
	t.Parallel()
	etcd := bare.Start(t, mirror.V36, bare.Options{Members: 3})
	d := open(t, etcd, Identity{Username: Root, Password: "secret"})
	searches := countSearches(d)
	createKeys := func(prefix string) {
		t.Helper()
		var creating errgroup.Group
		creating.SetLimit(10)
		for i := range 100 {
			creating.Go(func() error { return errorOf(put(t, d, fmt.Sprint(prefix, i), fmt.Sprint("value ", i), KeyClaim{})) })
		}
		succeed(t, creating.Wait())
		if listing, err := d.List(t.Context(), keyspace.WithPrefix(prefix), 100, true); err != nil || len(listing.Keys) != 100 {
			t.Fatalf("got %d keys, %v", len(listing.Keys), err)
		}
	}
	succeed(t, errorOf(d.EnableAuth(t.Context())))
	if createKeys("calm/"); *searches > 10 {
		t.Fatalf("100 keys took %d searches", *searches)
	}

	t.Log("one endpoint is enough to see every member")
	one := Endpoints{Addresses: d.addresses[:1], Identity: d.config.Identity}.Open(testPatience)
	o := awaitStatus(t, one, func(s Status) bool { return s.Healthy && s.Observed.Tally().Tolerated() == 1 }).Observed
	leader := slices.Index(etcd.URLs, o.Member(o.Leader).ClientURL)

	befall(t, d, mishap{text: "value 50", insteadOfReply: func() { etcd.Kill(leader) }})
	createKeys("election/")
	status := awaitStatus(t, d, func(s Status) bool { return s.Observed.Tally() == quorum.Tally{Voters: 3, Serving: 2} })
	if status.Healthy || !strings.Contains(status.Problems[0], etcd.URLs[leader]) {
		t.Fatalf("got %+v", status)
	}

	t.Log("once one request has given up, the others do not wait")
	etcd.Kill((leader + 1) % 3)
	awaitStatus(t, d, func(s Status) bool { return !s.Observed.HasQuorum() && !s.Healthy && len(s.Problems) > 0 })
	etcd.Kill((leader + 2) % 3)
	requireIs(t, errorOf(d.LookUp(Impatient(t.Context()), "key")), cluster.ErrTransient)
	*searches = 0
	for range 100 {
		requireIs(t, errorOf(d.LookUp(t.Context(), "key")), cluster.ErrTransient)
	}
	if *searches > 10 {
		t.Fatalf("100 failures took %d searches", *searches)
	}
}

func TestEndpointsOfTwoClustersAreRefused(t *testing.T) {
	t.Parallel()
	one, other := bare.Start(t, mirror.V35, bare.Options{}), bare.Start(t, mirror.V37, bare.Options{})
	d := open(t, one, Identity{}, other.URLs...)
	requireIs(t, errorOf(put(t, d, "key", "value", KeyClaim{})), ErrMixed)
	requireIs(t, errorOf(d.Status(t.Context())), ErrMixed)
}
