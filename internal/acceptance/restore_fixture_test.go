package acceptance_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

const defaultBump = 1_000_000_000

func restoreHCL(id, from string, more ...string) string {
	return fmt.Sprintf("restore {\nid = %q\nfrom = %q\n%s\n}", id, from, strings.Join(more, "\n"))
}

func toRevision(revision int64) string { return fmt.Sprintf("to_revision = %d", revision) }

const restoreOutputsHCL = `
output "last_restore" { value = etcd_cluster.main.last_restore }
output "restore_ids" { value = etcd_cluster.main.restore_ids }
`

type lastRestore struct {
	ID, Snapshot string
	Revision     int64
	TakenAt      string `json:"taken_at"`
	ClusterName  string `json:"cluster_name"`
	Safety       string `json:"safety_snapshot"`
	SafetyHost   string `json:"safety_snapshot_host"`
}

func (f *fixture) lastRestore() (done lastRestore) {
	f.t.Helper()
	f.Output("last_restore", &done)
	return done
}

// takeSnapshot has etcd_snapshot take one more. Those before it stay in the folder.
func (f *fixture) takeSnapshot(folder string) snapshotOutput {
	f.t.Helper()
	f.ExtraHCL = restoreOutputsHCL + snapshotHCL(folder, fmt.Sprintf("triggers = { once = %q }", rand.Text()))
	f.Apply()
	return f.snapshotTaken()
}

func (f *fixture) loseEveryMachine() {
	for name := range f.Images {
		f.Machines.Vanish(f.Machines.Named(name))
	}
}

// fileHolds looks for a value in an unencrypted snapshot.
func fileHolds(t *testing.T, path, value string) bool {
	t.Helper()
	content, err := os.ReadFile(path)
	noError(t, err)
	return bytes.Contains(content, []byte(value))
}

func snapshotHCL(destination, more string) string {
	return fmt.Sprintf(`
resource "etcd_snapshot" "main" {
  cluster     = etcd_cluster.main.ref
  destination = %q
  %s
}
output "snapshot" {
  value = { for name in ["url", "revision", "sha256", "size", "etcd_version"] : name => etcd_snapshot.main[name] }
}
`, destination, more)
}

type snapshotOutput struct {
	URL, SHA256    string
	Revision, Size int64
	EtcdVersion    string `json:"etcd_version"`
}

func (f *fixture) snapshotTaken() (taken snapshotOutput) {
	f.t.Helper()
	f.Output("snapshot", &taken)
	return taken
}

// withClient uses a client of its own, because one that outlived a restore would hold up the members' stop.
func (f *fixture) withClient(use func(context.Context, *clientv3.Client) error) {
	f.t.Helper()
	client := f.Cluster().Client(f.t)
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	err := use(ctx, client)
	for ctx.Err() == nil && slices.ContainsFunc(lostWithTheLeader, func(lost error) bool { return errors.Is(err, lost) }) {
		err = use(ctx, client)
	}
	f.succeed(err)
}

// lostWithTheLeader is what etcd says of a request that it forwarded to a leader that a test has just killed.
var lostWithTheLeader = []error{rpctypes.ErrTimeout, rpctypes.ErrTimeoutDueToLeaderFail, rpctypes.ErrTimeoutDueToConnectionLost, rpctypes.ErrLeaderChanged}

func (f *fixture) putKey(key, value string, options ...clientv3.OpOption) (revision int64) {
	f.t.Helper()
	f.withClient(func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Put(ctx, key, value, options...)
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return revision
}

// requireKey checks a key's value, where empty means that there is no such key, and returns the cluster's revision.
func (f *fixture) requireKey(key, want string) (revision int64) {
	f.t.Helper()
	f.withClient(func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Get(ctx, key)
		if err != nil {
			return err
		}
		got := ""
		if revision = reply.Header.Revision; len(reply.Kvs) > 0 {
			got = string(reply.Kvs[0].Value)
		}
		if got != want {
			return fmt.Errorf("%s is %q, want %q", key, got, want)
		}
		return nil
	})
	return revision
}

func (f *fixture) putLeasedKey(key string) (lease clientv3.LeaseID) {
	f.t.Helper()
	f.withClient(func(ctx context.Context, client *clientv3.Client) error {
		granted, err := client.Grant(ctx, 3600)
		if err == nil {
			lease = granted.ID
		}
		return err
	})
	f.putKey(key, "leased", clientv3.WithLease(lease))
	return lease
}

// requireResync checks what Kubernetes relies on after a restore: the lease lives, and a watch from an old revision is told to list afresh.
func (f *fixture) requireResync(lease clientv3.LeaseID, oldRevision int64) {
	f.t.Helper()
	f.withClient(func(ctx context.Context, client *clientv3.Client) error {
		if alive, err := client.TimeToLive(ctx, lease, clientv3.WithAttachedKeys()); err != nil || alive.TTL <= 0 || len(alive.Keys) != 1 {
			return fmt.Errorf("the lease did not survive: %v, %w", alive, err)
		}
		if event := <-client.Watch(ctx, "any", clientv3.WithRev(oldRevision)); !errors.Is(event.Err(), rpctypes.ErrCompacted) {
			return fmt.Errorf("a watch from revision %d is not refused as compacted: %w", oldRevision, event.Err())
		}
		return nil
	})
}

// etcdctlCommand runs etcd's own tool against the first endpoint.
func etcdctlCommand(t testing.TB, version, endpoint, ca, certAndKey string, args ...string) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	caFile, pairFile := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "client.pem")
	noError(t, errors.Join(os.WriteFile(caFile, []byte(ca), 0o600), os.WriteFile(pairFile, []byte(certAndKey), 0o600)))
	return exec.CommandContext(t.Context(), testbed.Binary(t, version, "etcdctl"),
		append([]string{"--endpoints", endpoint, "--cacert", caFile, "--cert", pairFile, "--key", pairFile}, args...)...)
}

func (f *fixture) saveWithEtcdctl(path string) {
	f.t.Helper()
	c := f.Cluster()
	if output, err := etcdctlCommand(f.t, f.Version, c.Endpoints[0], c.CAPEM, c.CertPEM+c.KeyPEM, "snapshot", "save", path).CombinedOutput(); err != nil {
		f.t.Fatalf("etcdctl: %v\n%s", err, output)
	}
}

func (f *fixture) requireSetAside(count int, names ...string) {
	f.t.Helper()
	for _, name := range names {
		if found, _ := filepath.Glob(f.memberPath(name, "set-aside", "*", "data", "member", "snap", "db")); len(found) != count {
			f.t.Fatalf("%q has set aside %q, want %d databases", name, found, count)
		}
	}
}
