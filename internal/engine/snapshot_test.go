package engine

import (
	"context"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

type savingHosts struct {
	Hosts
	where string
}

func (h savingHosts) Snapshot(context.Context, cluster.Host, cluster.ProcessConfig) (string, error) {
	return h.where, nil
}

func TestSnapshotLeavesWithItsHostUnlessItReachedABucket(t *testing.T) {
	for _, c := range []struct {
		where              string
		hostLeaves, leaves bool
	}{
		{"s3://backups/one.db", true, false},
		{"/data/snapshots/one.db on a.test", true, true},
		{"/data/snapshots/one.db on a.test", false, false},
	} {
		r := &run{Engine: &Engine{Hosts: savingHosts{where: c.where}, Progress: func(string) {}}, memory: cluster.RunMemory{SnapshotOnLeavingHost: !c.leaves}}
		err := r.execute(t.Context(), step.Snapshot{HostLeaves: c.hostLeaves})
		if err != nil || !r.memory.SnapshotTaken || r.memory.SnapshotOnLeavingHost != c.leaves {
			t.Errorf("%+v: learned %+v, %v", c, r.memory, err)
		}
	}
}
