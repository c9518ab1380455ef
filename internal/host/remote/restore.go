package remote

import (
	"context"
	"errors"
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
	p, err := s.openPast(ctx, from, order.To, order.Process.Version)
	if err != nil {
		return cluster.Seed{}, err
	}
	defer p.file.Close()
	// Access may end at the one object, and that must not bar a restore.
	beside, err := snapshot.List(ctx, p.store, snapshot.Filter{})
	if err != nil {
		s.config.Progress("the manifests beside the snapshot cannot be read: " + err.Error())
	}
	known := snapshot.PastOf(s.ClusterName, append(beside, p.Base))
	if order.Floor = max(order.Floor, known.HighestRevision); p.Base.Origin().ClusterName == s.ClusterName {
		order.Floor = max(order.Floor, p.HighestRevision)
	}
	seed, err := s.seedFromPast(ctx, order, p)
	seed.Source, seed.Floor, seed.EarlierRestores = p.Base.URL, order.Floor, known.Restores
	return seed, err
}

func (s *Session) seedFromPast(ctx context.Context, order engine.SeedOrder, p past) (seed cluster.Seed, err error) {
	if !p.HasLog() {
		return withSource(order.Host, p.file, func(source host.SeedSource) (cluster.Seed, error) {
			return s.prepareSeed(ctx, order, source, p.file.Revision)
		})
	}
	forward := host.ForwardOrder{Process: order.Process, Purpose: "seed"}
	err = s.withForwarded(ctx, order.Host, forward, p, func(_ *host.Node, database host.Forwarded) (err error) {
		seed, err = s.prepareSeed(ctx, order, database.SeedSource, database.Revision)
		seed.ReplayedTo = database.Revision
		return err
	})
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
