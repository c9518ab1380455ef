package ops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

func (s *session) SeedFromSnapshot(ctx context.Context, order engine.SeedOrder, from cluster.Snapshot) (cluster.Seed, error) {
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
	local, err := snapshot.Localize(ctx, store, found, s.config.SnapshotIdentities...)
	if err != nil {
		return cluster.Seed{}, withKeyAdvice(err)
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
		s.engine.Progress("the manifests beside the snapshot cannot be read: " + err.Error())
	}
	past := pastOf(s.restoring, append(beside, found))
	order.Floor = max(order.Floor, past.HighestRevision)
	var seed cluster.Seed
	err = withSource(order.Host, local, func(source host.SeedSource) (err error) {
		seed, err = s.prepareSeed(ctx, order, source, local.Revision)
		return err
	})
	seed.Source, seed.Floor, seed.EarlierRestores = found.URL, order.Floor, past.Restores
	return seed, err
}

// pastOf gathers what manifests remember of a cluster, which is all there is once its hosts and its state are lost.
// A cluster that is created again has a new UID but the same clients, so it goes by the name.
func pastOf(wanted cluster.Wanted, snapshots []snapshot.Snapshot) (past snapshot.Lineage) {
	for _, s := range snapshots {
		m := s.Manifest
		if m == nil || m.ClusterName != wanted.Name {
			continue
		}
		past.HighestRevision = max(past.HighestRevision, m.Plain.Revision)
		if m.Lineage != nil {
			past.HighestRevision = max(past.HighestRevision, m.Lineage.HighestRevision)
			past.Restores = cluster.JoinRestoreIDs(past.Restores, m.Lineage.Restores)
		}
	}
	return past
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

func (s *session) prepareSeed(ctx context.Context, order engine.SeedOrder, source host.SeedSource, revision int64) (seed cluster.Seed, err error) {
	bump := order.Bump
	if bump > 0 {
		bump += max(0, order.Floor-revision)
	}
	err = s.at(ctx, order.Host, func(p *host.Place) error {
		seed, err = p.PrepareSeed(ctx, order.Process, source, order.Token, bump)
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

// SeedFromSurvivor streams the database from one host to the other.
func (s *session) SeedFromSurvivor(ctx context.Context, order engine.SeedOrder, survivor cluster.Host, process cluster.ProcessConfig) (seed cluster.Seed, err error) {
	err = s.withReplayed(ctx, survivor, process, func(source host.SeedSource, revision int64) (err error) {
		seed, err = s.prepareSeed(ctx, order, source, revision)
		return err
	})
	return seed, err
}

// withReplayed streams a member's database with its whole log applied, and adds the trailer that makes it a snapshot.
func (s *session) withReplayed(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, use func(source host.SeedSource, revision int64) error) error {
	return s.at(ctx, h, func(p *host.Place) error {
		replayed, err := p.Replay(ctx, process)
		if err != nil {
			return err
		}
		return p.ReadReplayed(ctx, func(database io.Reader) error {
			sum := sha256.New()
			trailer := &lazyReader{open: func() io.Reader { return bytes.NewReader(sum.Sum(nil)) }}
			return use(host.SeedSource{Stream: io.MultiReader(io.TeeReader(database, sum), trailer), Size: replayed.Size + sha256.Size}, replayed.Revision)
		})
	})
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
