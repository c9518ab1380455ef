package recovery

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
)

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

func readLastRestore(f *fixture.Fixture) (done lastRestore) {
	f.T.Helper()
	f.Output("last_restore", &done)
	return done
}

// takeSnapshot has etcd_snapshot take one more. Those before it stay in the folder.
func takeSnapshot(f *fixture.Fixture, folder string) fixture.SnapshotOutput {
	f.T.Helper()
	f.ExtraHCL = restoreOutputsHCL + fixture.SnapshotHCL(folder, fmt.Sprintf("triggers = { once = %q }", rand.Text()))
	f.Apply()
	return f.SnapshotTaken()
}

func loseEveryMachine(f *fixture.Fixture) {
	for name := range f.Images {
		f.Machines.Vanish(f.Machines.Named(name))
	}
}

// fileHolds looks for a value in an unencrypted snapshot.
func fileHolds(t *testing.T, path, value string) bool {
	t.Helper()
	content, err := os.ReadFile(path)
	fixture.NoError(t, err)
	return bytes.Contains(content, []byte(value))
}

func putLeasedKey(f *fixture.Fixture, key string) (lease clientv3.LeaseID) {
	f.T.Helper()
	f.WithClient(func(ctx context.Context, client *clientv3.Client) error {
		granted, err := client.Grant(ctx, 3600)
		if err == nil {
			lease = granted.ID
		}
		return err
	})
	f.PutKey(key, "leased", clientv3.WithLease(lease))
	return lease
}

// requireResync checks what Kubernetes relies on after a restore: the lease lives, and a watch from an old revision is told to list afresh.
func requireResync(f *fixture.Fixture, lease clientv3.LeaseID, oldRevision int64) {
	f.T.Helper()
	f.WithClient(func(ctx context.Context, client *clientv3.Client) error {
		if alive, err := client.TimeToLive(ctx, lease, clientv3.WithAttachedKeys()); err != nil || alive.TTL <= 0 || len(alive.Keys) != 1 {
			return fmt.Errorf("the lease did not survive: %v, %w", alive, err)
		}
		if event := <-client.Watch(ctx, "any", clientv3.WithRev(oldRevision)); !errors.Is(event.Err(), rpctypes.ErrCompacted) {
			return fmt.Errorf("a watch from revision %d is not refused as compacted: %w", oldRevision, event.Err())
		}
		return nil
	})
}
