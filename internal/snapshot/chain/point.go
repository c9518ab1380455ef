package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// precision is how well a block's times place its entries while the hosts keep watch.
const precision = time.Second

// Point is a moment of a cluster's past: a snapshot, and how far to follow the log from there.
type Point struct {
	Base snapshot.Snapshot
	// Revision and Time are as the agent saw them. The replay may end a few revisions later, unless Exact is set.
	Revision int64
	Time     time.Time
	// Exact means that the replay stops at the write that made Revision.
	Exact bool
	// Caveat says what may surprise the user, if anything.
	Caveat string
	// HighestRevision is how far the whole chain is known to reach.
	HighestRevision int64

	// catalog has no store if the snapshot is all there is.
	catalog    Catalog
	last       uint64
	etcd       string
	identities []age.Identity
}

// SnapshotAlone is the moment at which a snapshot was taken.
func SnapshotAlone(s snapshot.Snapshot) Point {
	return Point{Base: s, Revision: s.Contents().Revision, Time: s.Origin().Time}
}

// SnapshotWithin is SnapshotAlone for a user who has given a limit. Its caveat says how the two differ.
func SnapshotWithin(s snapshot.Snapshot, limit snapshot.Limit) Point {
	p := SnapshotAlone(s)
	switch {
	case p.Revision < limit.Revision, limit.Time.After(p.Time.Add(precision)):
		p.Caveat = fmt.Sprintf("No log is applied, so what was written between this snapshot and %s is left out.", limit)
	case !limit.Time.IsZero() && p.Time.After(limit.Time):
		p.Caveat = fmt.Sprintf("It was taken within the second after %s, so it can hold that second's writes.", limit)
	}
	return p
}

// HasLog reports that a replay may have something to add to the snapshot.
func (p Point) HasLog() bool { return p.catalog.store != nil }

// LogURL is where the log lies, or empty.
func (p Point) LogURL() string {
	if !p.HasLog() {
		return ""
	}
	return p.catalog.store.URL("")
}

func (p Point) String() string {
	if !p.HasLog() {
		return p.Base.String()
	}
	return fmt.Sprintf("%s, and the log from there to revision %d at %s", p.Base, p.Revision, timestamp(p.Time))
}

// Record is what a plan and the roster keep of the point.
func (p Point) Record() cluster.Snapshot {
	contents, origin := p.Base.Contents(), p.Base.Origin()
	return cluster.Snapshot{
		URL: p.Base.URL, SHA256: contents.SHA256, Revision: contents.Revision, Time: origin.Time,
		ClusterName: origin.ClusterName, Log: p.LogURL(),
	}
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999Z") }

// CheckRestorableBy refuses an etcd that is older than the snapshot, or than the member whose log this is.
func (p Point) CheckRestorableBy(version string) error {
	if err := p.Base.Contents().CheckRestorableBy(version); err != nil {
		return fmt.Errorf("%s: %w", p.Base.URL, err)
	}
	if err := (snapshot.Contents{StorageVersion: p.etcd}).CheckRestorableBy(version); err != nil {
		return fmt.Errorf("the log at revision %d is from etcd %s, which %s may not understand. "+
			"Restore with that minor version, or to a moment before the upgrade", p.Revision, p.etcd, version)
	}
	if target := cluster.ReportedVersion(version); p.Exact && !target.Has(cluster.KeepsLastRevision) {
		return fmt.Errorf("etcd %s cannot replay to an exact revision. Use %s or later, or give a time",
			version, cluster.KeepsLastRevision.FirstFor(target.Minor))
	}
	return nil
}

// Open finds the moment again that Choose has found from a base.
func Open(
	ctx context.Context, store snapshot.Store, base snapshot.Snapshot, limit snapshot.Limit, identities []age.Identity,
) (Point, error) {
	if !isBase(base) {
		return Point{}, fmt.Errorf("%s has no manifest that names its log", base.URL)
	}
	c, err := List(ctx, store)
	if err != nil {
		return Point{}, err
	}
	return c.follow(ctx, base, limit, identities)
}

// OpenUnbroken is Open for a reader that wants whatever follows the base without a break.
func OpenUnbroken(
	ctx context.Context, store snapshot.Store, base snapshot.Snapshot, limit snapshot.Limit, identities []age.Identity,
) (Point, error) {
	c, err := List(ctx, store)
	if err != nil {
		return Point{}, err
	}
	chain := base.Manifest.Chain
	c.chains[chain] = c.chains[chain].from(base.Contents().RaftIndex)
	return c.follow(ctx, base, limit, identities)
}

// follow gives at least the base, also with an error.
func (c Catalog) follow(
	ctx context.Context, base snapshot.Snapshot, limit snapshot.Limit, identities []age.Identity,
) (p Point, err error) {
	err = c.despiteMerges(ctx, func(c Catalog) error {
		p = SnapshotAlone(base)
		p.catalog, p.last, p.identities = c, base.Contents().RaftIndex, identities
		return p.advance(ctx, limit)
	})
	if err != nil {
		return SnapshotAlone(base), err
	}
	return p, nil
}

// despiteMerges lists again if objects have gone, since the agent deletes those that it has merged.
func (c Catalog) despiteMerges(ctx context.Context, read func(Catalog) error) error {
	for tries := 1; ; tries++ {
		err := read(c)
		if hasGone := errors.Is(err, snapshot.ErrNotFound) || errors.Is(err, ErrMissing); !hasGone || tries == 3 {
			return err
		}
		if c, err = list(ctx, c.store); err != nil {
			return err
		}
	}
}

func (p *Point) chain() objects { return p.catalog.chains[p.Base.Manifest.Chain] }

func (p *Point) advance(ctx context.Context, limit snapshot.Limit) error {
	if len(p.chain()) == 0 {
		return fmt.Errorf("%w: %s has none of the chain %q. To restore the snapshot alone, name it: %s",
			ErrMissing, p.LogURL(), p.Base.Manifest.Chain, p.Base.URL)
	}
	p.HighestRevision = max(p.Revision, p.chain().end().revision)
	if limit.Revision == p.Revision {
		return nil
	}
	path := p.chain().from(p.last)
	passes := func(revision int64, at time.Time) bool {
		return limit.Revision != 0 && revision >= limit.Revision || !limit.Time.IsZero() && at.After(limit.Time)
	}
	i := slices.IndexFunc(path, func(o object) bool { return passes(o.revision, o.time) })
	if i < 0 {
		return p.advanceToEnd(ctx, path, limit)
	}
	if i > 0 {
		p.reach(path[i-1].last, Moment{Revision: path[i-1].revision, Time: path[i-1].time})
	}
	var passed *block
	err := p.catalog.eachBlock(ctx, path[i], func(b block) error {
		if passed == nil && passes(b.Revision, b.Time) {
			passed = &b
		} else if passed == nil {
			p.reach(b.Last, b.Moment)
		}
		return nil
	})
	switch {
	case err != nil || passed == nil:
		return cmp.Or(err, damaged(path[i].name+" ends earlier than its name says"))
	case limit.Revision != 0:
		p.reach(path.end().last, passed.Moment)
		p.Revision, p.Exact = limit.Revision, true
	case passed.Since.Before(limit.Time.Add(-precision)) && p.Time.Before(limit.Time.Add(-precision)):
		p.Caveat = fmt.Sprintf("No agent saw when the writes between %s and %s were made, so all of them are left out. "+
			"To keep some, give a revision.", timestamp(p.Time), timestamp(passed.Time))
	}
	return p.tryKey(*passed)
}

func (p *Point) reach(index uint64, at Moment) {
	if index >= p.last {
		p.last, p.Revision, p.etcd = index, max(p.Revision, at.Revision), cmp.Or(at.Etcd, p.etcd)
		if at.Time.After(p.Time) {
			p.Time = at.Time
		}
	}
}

func (p *Point) advanceToEnd(ctx context.Context, path objects, limit snapshot.Limit) error {
	if len(path) > 0 {
		last, err := p.catalog.lastBlock(ctx, path.end())
		if err = cmp.Or(err, p.tryKey(last)); err != nil {
			return err
		}
		p.reach(last.Last, last.Moment)
	}
	switch {
	case p.chain().end().last > p.last:
		return fmt.Errorf("%w: %s lacks the entries after %d. What comes before can be restored: revision %d at %s",
			ErrMissing, p.LogURL(), p.last, p.Revision, timestamp(p.Time))
	case limit.Revision != 0:
		return fmt.Errorf("the log from %s ends at revision %d, at %s, so it cannot reach revision %d. "+
			"If that was written only seconds ago, try again",
			p.Base.Name, p.Revision, timestamp(p.Time), limit.Revision)
	case limit.Time.After(p.Time.Add(precision)):
		p.Caveat = "The log ends before " + timestamp(limit.Time) + ". Either nothing was written meanwhile, or it was not shipped."
	}
	return nil
}

// tryKey keeps a plan from promising a restore that the keys at hand cannot do.
func (p *Point) tryKey(b block) error {
	if _, err := b.open(p.identities); errors.Is(err, snapshot.ErrWrongKey) {
		return fmt.Errorf("opening the log in %s: %w", p.LogURL(), err)
	}
	return nil
}
