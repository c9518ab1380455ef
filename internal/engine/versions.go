package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// versionPatience covers several of the checks that etcd makes every 4 to 5 s.
const versionPatience = time.Minute

func (r *run) snapshot(ctx context.Context, s step.Snapshot) error {
	where, err := r.Hosts.Snapshot(ctx, s.Host, s.Config)
	if err != nil {
		return err
	}
	r.Progress("the snapshot is " + where)
	r.memory.SnapshotTaken, r.memory.SnapshotOnLeavingHost = true, s.HostLeaves && !cloud.InBucket(where)
	return nil
}

func (r *run) awaitVersion(ctx context.Context, minor cluster.Minor) error {
	return r.poll(2*retryPause, versionPatience).Until(ctx, func() error {
		o := r.survey.Observe(ctx)
		storageIsThere := lists.All(o.Members, func(m cluster.Member) bool {
			return m.Storage == 0 || m.Storage == minor
		})
		// etcd ends a downgrade by itself once every member runs the older version.
		downgradeIsToEnd := o.Downgrade != 0 && lists.All(o.Members, func(m cluster.Member) bool {
			return m.Version.Minor == minor
		})
		if o.ClusterVersion == minor && storageIsThere && !downgradeIsToEnd {
			return nil
		}
		return wait.NotYet(fmt.Errorf(
			"after %s it is at %s. etcd moves it only while every member, learners included, is running",
			versionPatience, o.ClusterVersion))
	})
}
