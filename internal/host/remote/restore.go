package remote

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// SeedFromSnapshot implements engine.Recovery.
func (s *Session) SeedFromSnapshot(
	ctx context.Context, order engine.SeedOrder, from cluster.Snapshot,
) (cluster.Seed, error) {
	if from.URL == "" {
		return cluster.Seed{}, errors.New("the plan took this restore to be done, and named no snapshot. Plan again")
	}
	store, name, err := s.storeToRestore(ctx, from.URL)
	if err != nil {
		return cluster.Seed{}, err
	}
	found, err := snapshot.Stat(ctx, store, name)
	if err != nil {
		return cluster.Seed{}, err
	}
	// The plan has decided whether a bare database will do, and the SHA-256 that it named stands in for a checksum.
	local, err := snapshot.Localize(ctx, store, found.AllowingNoChecksum(), s.config.Snapshots.Identities...)
	if err != nil {
		return cluster.Seed{}, WithKeyAdvice(err)
	}
	defer local.Close()
	if local.SHA256 != from.SHA256 {
		return cluster.Seed{}, fmt.Errorf("%s is no longer the snapshot that the plan named. Plan again", from.URL)
	}
	if err := local.CheckRestorableBy(order.Process.Version.String()); err != nil {
		return cluster.Seed{}, fmt.Errorf("%s: %w", found.URL, err)
	}
	// Access may end at the one object, and that must not bar a restore.
	beside, err := snapshot.List(ctx, store, snapshot.Filter{})
	if err != nil {
		s.config.Progress("the manifests beside the snapshot cannot be read: " + err.Error())
	}
	past := snapshot.PastOf(s.ClusterName, append(beside, found))
	order.Floor = max(order.Floor, past.HighestRevision)
	seed, err := withSource(order.Host, local, func(source host.SeedSource) (cluster.Seed, error) {
		return s.prepareSeed(ctx, order, source, local.Revision)
	})
	seed.Source, seed.Floor, seed.EarlierRestores = found.URL, order.Floor, past.Restores
	return seed, err
}

// withSource offers a snapshot to a host: by its path if the host is this machine, and otherwise as a stream.
func withSource[Result any](
	h cluster.Host, local snapshot.Local, use func(host.SeedSource) (Result, error),
) (none Result, _ error) {
	if h.IsLocal() {
		return use(host.SeedSource{File: local.Path, Size: local.Size})
	}
	file, err := os.Open(local.Path)
	if err != nil {
		return none, err
	}
	defer func() { _ = file.Close() }()
	return use(host.SeedSource{Stream: file, Size: local.Size})
}

func (s *Session) prepareSeed(
	ctx context.Context, order engine.SeedOrder, source host.SeedSource, revision int64,
) (cluster.Seed, error) {
	bump := order.Bump
	if bump > 0 {
		bump += max(0, order.Floor-revision)
	}
	seed, err := ask(ctx, s, order.Host, func(n *host.Node) (cluster.Seed, error) {
		return n.PrepareSeed(ctx, order.Process, source, order.Token, bump)
	})
	seed.Revision = revision + bump
	return seed, err
}

// CheckRoom implements engine.Recovery.
func (s *Session) CheckRoom(ctx context.Context, survivor, seed cluster.Host) error {
	return s.at(ctx, survivor, func(n *host.Node) error {
		size, err := n.CheckReplayRoom(ctx)
		if err != nil {
			return err
		}
		return runWith(ctx, s, seed, (*host.Node).CheckSeedRoom, size)
	})
}

// SeedFromSurvivor streams the database from one host to the other.
func (s *Session) SeedFromSurvivor(
	ctx context.Context, order engine.SeedOrder, survivor cluster.Host, process cluster.ProcessConfig,
) (seed cluster.Seed, err error) {
	err = s.withReplayed(ctx, survivor, process, func(source host.SeedSource, revision int64) (err error) {
		seed, err = s.prepareSeed(ctx, order, source, revision)
		return err
	})
	return seed, err
}

func (s *Session) withReplayed(
	ctx context.Context, h cluster.Host, process cluster.ProcessConfig,
	use func(source host.SeedSource, revision int64) error,
) error {
	return s.at(ctx, h, func(n *host.Node) error { return n.WithReplayed(ctx, process, use) })
}

// InstallSeed implements engine.Recovery.
func (s *Session) InstallSeed(ctx context.Context, h cluster.Host, seed cluster.Seed) error {
	return runWith(ctx, s, h, (*host.Node).InstallSeed, seed)
}
