package engine

import (
	"context"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

type savingHosts struct {
	Hosts
	where string
}

func (h savingHosts) Snapshot(context.Context, cluster.Host, cluster.ProcessConfig) (string, error) {
	return h.where, nil
}

func TestSnapshotLeavesWithItsHostUnlessItReachedS3(t *testing.T) {
	for _, c := range []struct {
		where              string
		hostLeaves, leaves bool
	}{
		{"s3://backups/one.db", true, false},
		{"/data/snapshots/one.db on a.test", true, true},
		{"/data/snapshots/one.db on a.test", false, false},
	} {
		r := &run{Engine: &Engine{Hosts: savingHosts{where: c.where}, Progress: func(string) {}}, learned: cluster.RunMemory{SnapshotOnLeavingHost: !c.leaves}}
		err := r.execute(t.Context(), plan.Step{Kind: plan.Snapshot, HostLeaves: c.hostLeaves, Targets: make([]plan.Target, 1)})
		if err != nil || !r.learned.SnapshotTaken || r.learned.SnapshotOnLeavingHost != c.leaves {
			t.Errorf("%+v: learned %+v, %v", c, r.learned, err)
		}
	}
}
