package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

// SaveSafetySnapshot implements engine.Recovery.
func (s *Session) SaveSafetySnapshot(ctx context.Context, order engine.SafetyOrder) (cluster.SafetySnapshot, error) {
	url, backupErr := s.safetyToBackup(ctx, order)
	switch {
	case cloud.InBucket(url):
		return cluster.SafetySnapshot{URL: url}, nil
	case url != "":
		return cluster.SafetySnapshot{URL: url, Host: order.Source.Address}, nil
	case order.Keeper == cluster.Host{}:
		return cluster.SafetySnapshot{},
			errors.Join(errors.New("it did not reach S3, and this apply keeps no machine that could hold it"),
				backupErr)
	case backupErr != nil:
		s.config.Progress("the snapshot goes to a host, because the backup destination failed: " + backupErr.Error())
	}
	path, err := s.safetyToKeeper(ctx, order)
	if err != nil {
		return cluster.SafetySnapshot{}, errors.Join(err, backupErr)
	}
	return cluster.SafetySnapshot{URL: path, Host: order.Keeper.Address}, nil
}

// safetyToBackup gives no URL unless the source has a backup destination that outlasts the apply.
func (s *Session) safetyToBackup(ctx context.Context, order engine.SafetyOrder) (string, error) {
	if order.FromDisk {
		return "", nil // the agent asks the member
	}
	found, err := s.Inspect(ctx, order.Source)
	if err != nil || !found.Backup.HasDestination() {
		return "", err
	}
	if !cloud.InBucket(found.Backup.Schedule.Destination) && order.Keeper != order.Source {
		return "", nil // nothing says that the folder is a shared mount
	}
	return query(ctx, s, order.Source, (*host.Node).SnapshotToBackup)
}

func (s *Session) safetyToKeeper(ctx context.Context, order engine.SafetyOrder) (path string, err error) {
	receive := func(source host.SeedSource) error {
		return s.at(ctx, order.Keeper, func(n *host.Node) (err error) {
			if path, err = n.ReceiveSnapshot(ctx, source, order.Process.Version); err != nil {
				return fmt.Errorf("copying it to %s: %w", order.Keeper.Address, err)
			}
			return nil
		})
	}
	err = s.at(ctx, order.Source, func(n *host.Node) error {
		if order.FromDisk {
			if _, err := n.CheckReplayRoom(ctx); err != nil {
				return err
			}
			return s.withReplayed(ctx, order.Source, order.Process,
				func(source host.SeedSource, _ int64) error { return receive(source) })
		}
		file, err := n.Snapshot(ctx, order.Process)
		if err != nil {
			return err
		}
		if order.Keeper != order.Source {
			return n.ReadSnapshot(ctx, file, receive)
		}
		path, err = n.KeepSnapshot(ctx, file, order.Process.Version)
		return err
	})
	return path, err
}
