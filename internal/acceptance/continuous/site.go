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

// shipTo sets the backup up, for both the hosts and the provider.
func shipTo(f *fixture.Fixture, endpoint, bucket string, lines ...string) site {
	f.Setenv("AWS_ACCESS_KEY_ID", "test")
	f.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	f.ProviderHCL = fmt.Sprintf("s3 {\nendpoint = %q\npath_style = true\nregion = \"us-east-1\"\n}\n", endpoint)
	s := site{Fixture: f, from: "s3://" + bucket + "/main/"}
	// With a period this long, no second snapshot saves a restore the replay.
	s.backupHCL = fixture.BackupHCL(s.from, 365*24*time.Hour, append(lines, "continuous = true", "s3_path_style = true",
		fmt.Sprintf("s3_endpoint = %q", endpoint))...) + "\n"
	f.ClusterHCL = s.backupHCL
	return s
}

func newSite(f *fixture.Fixture, lines ...string) site {
	name := newBucketName()
	return shipTo(f, fixture.NewBackupBucket(f.T, name).Endpoint, name, lines...)
}

// awaitShipped waits until a revision can be restored.
func (s site) awaitShipped(revision int64) {
	s.T.Helper()
	names := slices.Sorted(maps.Keys(s.Images))
	s.AwaitExit(0, names[0], fmt.Sprintf(`etcd-agent backups --json | sed -n 's/.*"log_to_revision": \([0-9]*\).*/\1/p' | `+
		`{ while read -r revision; do [ "$revision" -lt %d ] || exit 0; done; exit 1; }`, revision))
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
