// Package past finds a moment in the backups from a host, and lends out its database.
package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

// Request names a moment.
type Request struct {
	// From is a snapshot, a place that holds snapshots, or cluster.FromBackups.
	From  string
	Limit snapshot.Limit
	// Identities decrypt the backups.
	Identities []age.Identity
}

// Moment is a point in a store.
type Moment struct {
	chain.Point
	member     *local.Member
	store      snapshot.Store
	identities []age.Identity
}

// Find takes a snapshot that is named, whoever's it is. Otherwise it takes only what is known to be this cluster's.
func Find(ctx context.Context, m *local.Member, request Request) (Moment, error) {
	store, named, err := backup.Locate(ctx, m, request.From)
	found := Moment{member: m, store: store, identities: request.Identities}
	switch err = cmp.Or(err, request.Limit.CheckPast(time.Now())); {
	case err != nil:
		return found, err
	case named != nil:
		found.Point, err = examine(ctx, store, *named, request)
	default:
		found.Point, err = choose(ctx, store, m.Marker.Roster.UID, request)
	}
	if err != nil {
		return found, withKeyAdvice(err)
	}
	return found, found.CheckRestorableBy(m.Started.Config.Version.String())
}

func examine(ctx context.Context, store snapshot.Store, s snapshot.Snapshot, request Request) (chain.Point, error) {
	s, err := snapshot.Examine(ctx, store, s, request.Identities...)
	if err != nil {
		return chain.Point{}, err
	}
	return chain.SnapshotWithin(s, request.Limit), request.Limit.Check(s)
}

func choose(ctx context.Context, store snapshot.Store, clusterUID string, request Request) (chain.Point, error) {
	listed, err := snapshot.List(ctx, store, snapshot.Filter{ClusterUID: clusterUID})
	if err != nil {
		return chain.Point{}, err
	}
	newest, err := snapshot.Choose(ctx, store, listed, request.Limit, request.Identities...)
	if err != nil {
		return chain.Point{}, err
	}
	return chain.Choose(ctx, store, listed, newest, request.Limit, request.Identities)
}

func withKeyAdvice(err error) error {
	if errors.Is(err, snapshot.ErrWrongKey) {
		return fmt.Errorf("%w\nGive the file with the private key in --identity", err)
	}
	return err
}

// Describe is for a person who is to agree to it.
func (m Moment) Describe() string {
	text := m.String() + "."
	switch manifest := m.Base.Manifest; {
	case manifest == nil:
		text += "\nIt has no manifest, so nothing shows that it is this cluster's."
	case manifest.ClusterUID != m.member.Marker.Roster.UID:
		text += fmt.Sprintf("\nIt is ANOTHER CLUSTER's: that of %q with the UID %s.", manifest.ClusterName, manifest.ClusterUID)
	}
	return strings.TrimSpace(text + "\n" + m.Caveat)
}

// Use says what a database is wanted for.
type Use struct {
	// Purpose and KeepsHistory are as in host.ForwardOrder.
	Purpose      string
	KeepsHistory bool
	// EndsMember means that the member's data is about to be replaced, so that no room need be left for it to grow.
	EndsMember bool
}

// WithDatabase fetches and verifies the snapshot, applies the log, and lends out the result.
// All of that is on the member's disk, since /tmp is often small, or in memory.
func (m Moment) WithDatabase(ctx context.Context, use Use, work func(host.Forwarded) error) error {
	order := host.ForwardOrder{
		Process: m.member.Started.Config, Point: m.Point, Purpose: use.Purpose, KeepsHistory: use.KeepsHistory,
	}
	if !use.EndsMember {
		order.Spare = host.SpareBesideMember(max(m.Base.Contents().Size, m.member.DatabaseSize()))
	}
	scratch := filepath.Join(m.member.Dir, record.ServiceFolder, "fetched-"+use.Purpose)
	if err := cmp.Or(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o700)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	needed := m.Base.Contents().Size + order.Spare
	if free, known := local.FreeBytes(scratch); known && free < needed {
		return fmt.Errorf("the disk of %s is too full: this needs at least %s free, and it has %s",
			m.member.Dir, cluster.Mebibytes(needed), cluster.Mebibytes(free))
	}
	file, err := snapshot.LocalizeIn(ctx, scratch, m.store, m.Base, m.identities...)
	if err != nil {
		return withKeyAdvice(err)
	}
	if order.Base = (host.SeedSource{File: file.Path, Size: file.Size}); m.AtEnd(m.Start()) {
		return work(host.Forwarded{SeedSource: order.Base, Revision: file.Revision})
	}
	ctx = progress.To(ctx, func(line string) { log.Print(line) })
	return withKeyAdvice(m.member.Node().WithForwarded(ctx, order, work))
}
