package engine

import (
	"context"
	"errors"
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
		if pending := pendingFor(minor, r.survey.Observe(ctx)); pending != "" {
			return wait.NotYet(errors.New(pending + ". etcd moves on only while every member, learners included, is running"))
		}
		return nil
	})
}

// pendingFor says what keeps a cluster from being at a version, or nothing.
func pendingFor(minor cluster.Minor, o cluster.Observed) string {
	behind := lists.Find(o.Members, func(m cluster.Member) bool { return m.Storage != 0 && m.Storage != minor })
	// etcd ends a downgrade by itself once every member runs the older version.
	downgradeIsToEnd := o.Downgrade != 0 && lists.All(o.Members, func(m cluster.Member) bool {
		return m.Version.Minor == minor
	})
	switch {
	case o.ClusterVersion == 0:
		return "no leader tells the cluster's version"
	case o.ClusterVersion != minor:
		return fmt.Sprintf("the cluster is still at %s", o.ClusterVersion)
	case behind != nil:
		return fmt.Sprintf("the data of %q is still in the format of %s", behind.Name, behind.Storage)
	case downgradeIsToEnd:
		return "etcd has not yet ended the downgrade"
	}
	return ""
}
