package remote

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

// past is a moment that a plan has named, with its snapshot verified and on this machine.
type past struct {
	chain.Point
	store snapshot.Store
	file  snapshot.Local
}

// openPast fails unless the stored snapshot is still the one described. The caller closes the file.
func (s *Session) openPast(
	ctx context.Context, from cluster.Snapshot, to cluster.RestorePoint, version cluster.Version,
) (p past, err error) {
	store, name, err := s.storeToRestore(ctx, from.URL)
	if err != nil {
		return p, err
	}
	found, err := snapshot.Stat(ctx, store, name)
	if err != nil {
		return p, err
	}
	identities := s.config.Snapshots.Identities
	if p.store, p.Point = store, chain.SnapshotAlone(found); from.Log != "" {
		if p.Point, err = chain.Open(ctx, store, found, snapshot.Limit(to), identities); err != nil {
			return p, WithKeyAdvice(err)
		}
	}
	// The plan has decided whether a bare database will do, and the SHA-256 that it named stands in for a checksum.
	if p.file, err = snapshot.Localize(ctx, store, found.AllowingNoChecksum(), identities...); err != nil {
		return p, WithKeyAdvice(err)
	}
	if p.file.SHA256 != from.SHA256 {
		err = fmt.Errorf("%s is no longer the snapshot that the plan named. Plan again", from.URL)
	} else if err = p.file.CheckRestorableBy(version.String()); err != nil {
		err = fmt.Errorf("%s: %w", found.URL, err)
	} else {
		err = p.CheckRestorableBy(version.String())
	}
	if err != nil {
		p.file.Close()
	}
	return p, err
}

// withForwarded has a host apply the log to the snapshot.
func (s *Session) withForwarded(
	ctx context.Context, h cluster.Host, order host.ForwardOrder, p past, use func(*host.Node, host.Forwarded) error,
) error {
	_, err := withSource(h, p.file, func(source host.SeedSource) (struct{}, error) {
		order.Base, order.Point = source, p.Point
		return struct{}{}, s.at(ctx, h, func(n *host.Node) error {
			return n.WithForwarded(ctx, order, func(database host.Forwarded) error { return use(n, database) })
		})
	})
	return WithKeyAdvice(err)
}

// WithDatabase lends out a moment's database as a file on this machine. A log is replayed on the host, beside its member.
func (s *Session) WithDatabase(
	ctx context.Context, h cluster.Host, process cluster.ProcessConfig, from cluster.Snapshot, to cluster.RestorePoint,
	use func(path string) error,
) error {
	p, err := s.openPast(ctx, from, to, process.Version)
	if err != nil {
		return err
	}
	defer p.file.Close()
	if p.AtEnd(p.Start()) {
		return use(p.file.Path)
	}
	file, err := os.CreateTemp("", "etcd-database-")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	order := host.ForwardOrder{Process: process, Purpose: "keys", Spare: host.SpareBesideMember(p.file.Size)}
	if err := s.withForwarded(ctx, h, order, p, func(n *host.Node, database host.Forwarded) error {
		return n.ReadForwarded(ctx, database, func(content io.Reader) error {
			_, err := io.Copy(file, progress.Copy(ctx, "fetching the data from "+h.Address, database.Size, content))
			return err
		})
	}); err != nil {
		return err
	}
	return use(file.Name())
}
