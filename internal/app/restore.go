package app

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/reconcile"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

func (s *session) SeedFromSnapshot(ctx context.Context, order reconcile.SeedOrder, from string) (cluster.Seed, error) {
	store, found, err := s.resolve(ctx, from, s.restoring)
	if err != nil {
		return cluster.Seed{}, err
	}
	local, err := snapshot.Localize(ctx, store, found, s.config.SnapshotIdentities...)
	if errors.Is(err, snapshot.ErrWrongKey) {
		return cluster.Seed{}, fmt.Errorf("%w, in the provider's snapshot_identities", err)
	} else if err != nil {
		return cluster.Seed{}, err
	}
	defer local.Close()
	if err := local.CheckRestorableBy(order.Launch.Version.String()); err != nil {
		return cluster.Seed{}, fmt.Errorf("%s: %w", found.URL, err)
	}
	var seed cluster.Seed
	err = withSource(order.Host, local, func(source host.SeedSource) (err error) {
		seed, err = s.prepareSeed(ctx, order, source, local.Revision)
		return err
	})
	seed.Source = found.URL
	return seed, err
}

// resolve finds the snapshot that a restore means. Among several clusters' snapshots it takes the cluster's own, then those of its name.
func (s *session) resolve(ctx context.Context, from string, of cluster.Wanted) (snapshot.Store, snapshot.Snapshot, error) {
	store, found, ambiguity := snapshot.Resolve(ctx, s.config.S3.Open, from, snapshot.Filter{Foreign: true})
	if !errors.Is(ambiguity, snapshot.ErrAmbiguous) {
		return store, found, ambiguity
	}
	for _, filter := range []snapshot.Filter{{ClusterUID: of.UID}, {ClusterName: of.Name}} {
		if store, found, err := snapshot.Resolve(ctx, s.config.S3.Open, from, filter); !errors.Is(err, snapshot.ErrNoSnapshots) {
			return store, found, err
		}
	}
	return nil, snapshot.Snapshot{}, ambiguity
}

func withSource(h cluster.Host, local snapshot.Local, use func(host.SeedSource) error) error {
	if h.IsLocal() {
		return use(host.SeedSource{File: local.Path, Size: local.Size})
	}
	file, err := os.Open(local.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return use(host.SeedSource{Stream: file, Size: local.Size})
}

func (s *session) prepareSeed(ctx context.Context, order reconcile.SeedOrder, source host.SeedSource, revision int64) (seed cluster.Seed, err error) {
	bump := order.Bump
	if bump > 0 {
		bump += max(0, order.Floor-revision)
	}
	err = s.at(ctx, order.Host, func(p *host.Place) error {
		seed, err = p.PrepareSeed(ctx, order.Launch, source, order.Token, bump)
		return err
	})
	seed.Revision = revision + bump
	return seed, err
}

func (s *session) CheckRoom(ctx context.Context, survivor, seed cluster.Host) error {
	return s.at(ctx, survivor, func(p *host.Place) error {
		size, err := p.CheckReplayRoom(ctx)
		if err != nil {
			return err
		}
		return s.at(ctx, seed, func(p *host.Place) error { return p.CheckSeedRoom(ctx, size) })
	})
}

// SeedFromSurvivor streams the database from one host to the other, and adds the trailer that makes it a snapshot.
func (s *session) SeedFromSurvivor(ctx context.Context, order reconcile.SeedOrder, survivor cluster.Host, launch cluster.Launch) (seed cluster.Seed, err error) {
	err = s.at(ctx, survivor, func(p *host.Place) error {
		replayed, err := p.Replay(ctx, launch)
		if err != nil {
			return err
		}
		return p.ReadReplayed(ctx, func(database io.Reader) error {
			sum := sha256.New()
			trailer := &lazyReader{open: func() io.Reader { return bytes.NewReader(sum.Sum(nil)) }}
			source := host.SeedSource{Stream: io.MultiReader(io.TeeReader(database, sum), trailer), Size: replayed.Size + sha256.Size}
			seed, err = s.prepareSeed(ctx, order, source, replayed.Revision)
			return err
		})
	})
	return seed, err
}

type lazyReader struct {
	open   func() io.Reader
	opened io.Reader
}

func (l *lazyReader) Read(p []byte) (int, error) {
	if l.opened == nil {
		l.opened = l.open()
	}
	return l.opened.Read(p)
}

func (s *session) InstallSeed(ctx context.Context, h cluster.Host, seed cluster.Seed) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.InstallSeed(ctx, seed) })
}

func (s *session) Hash(ctx context.Context, at cluster.Endpoint, revision int64) (cluster.Hash, error) {
	return s.etcd.Hash(ctx, at, revision)
}
