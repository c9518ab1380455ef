package continuous

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// site is a cluster with a continuous backup in a bucket of its own.
type site struct {
	*fixture.Fixture
	// from is the destination, and backupHCL the block.
	from, backupHCL string
}

var buckets atomic.Int64

func newBucketName() string { return fmt.Sprint("continuous-", buckets.Add(1)) }

func shipTo(f *fixture.Fixture, endpoint, bucket string, lines ...string) site {
	s := site{Fixture: f}
	// With a period this long, no second snapshot saves a restore the replay.
	s.from, s.backupHCL = f.ShipTo(endpoint, bucket, 365*24*time.Hour, lines...)
	f.ClusterHCL = s.backupHCL
	return s
}

func newSite(f *fixture.Fixture, lines ...string) site {
	name := newBucketName()
	return shipTo(f, fixture.NewBackupBucket(f.T, name).Endpoint, name, lines...)
}

// shipper waits until exactly one host ships, and names it.
func (s site) shipper() (name string) {
	s.T.Helper()
	testbed.Eventually(s.T, func() error {
		shipping := lists.Filter(slices.Sorted(maps.Keys(s.Images)), func(name string) bool {
			_, status := fixture.Shell(s.HostOf(name), `grep -q '"shipping": true' `+fixture.UsualFolder+"/agent/log.json")
			return status == 0
		})
		if len(shipping) != 1 {
			return fmt.Errorf("the hosts of %q ship", shipping)
		}
		name = shipping[0]
		return nil
	})
	return name
}

func (s site) requireNoGap() {
	s.T.Helper()
	names := slices.Sorted(maps.Keys(s.Images))
	if shown := s.RequireExit(0, names[0], "etcd-agent backups", "RESTORABLE FROM"); strings.Contains(shown, "gap") {
		s.T.Fatalf("the log has a gap:\n%s", shown)
	}
}

func (s site) deletePrefix(prefix string) (revision int64) {
	s.T.Helper()
	s.WithClient(func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Delete(ctx, prefix, clientv3.WithPrefix())
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return revision
}

func toTime(at time.Time) string { return fmt.Sprintf("to_time = %q", at.Format(time.RFC3339Nano)) }
