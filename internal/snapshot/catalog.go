package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const parallelReads = 16

// Snapshot is a stored snapshot, as far as it is known without downloading it.
type Snapshot struct {
	Name string
	URL  string
	Size int64
	// Time is when it was taken or, where nothing records that, last modified.
	Time time.Time
	// Manifest is nil for a foreign snapshot, and where Problem is ErrManifest.
	Manifest *Manifest
	// Problem is set if the manifest is unusable or the object has another size.
	Problem error
	// examined is what Examine read from a foreign snapshot.
	examined Contents
	// mayLackChecksum is set by AllowingNoChecksum.
	mayLackChecksum bool
}

// Contents is zero for a snapshot that has no manifest and has not been examined.
func (s Snapshot) Contents() Contents {
	if s.Manifest != nil {
		return s.Manifest.Plain
	}
	return s.examined
}

// Verified reports whether Save verified the snapshot, and it still has the size
// that was saved. Only Fetch reads every byte again.
func (s Snapshot) Verified() bool { return s.Manifest != nil && s.Problem == nil }

// Foreign reports whether the snapshot has no manifest.
func (s Snapshot) Foreign() bool { return s.Manifest == nil && s.Problem == nil }

// Origin falls back on the name, for a snapshot of ours that lost its manifest.
func (s Snapshot) Origin() Origin {
	if s.Manifest != nil {
		return s.Manifest.Origin
	}
	match := ourName.FindStringSubmatch(s.Name)
	if match == nil {
		return Origin{}
	}
	taken, _ := time.Parse(nameTimeLayout, match[2]) // zero if it only resembles a time
	return Origin{ClusterName: match[1], Time: taken, Kind: Kind(match[3])}
}

func describe(store Store, o Object, m *Manifest, problem error) Snapshot {
	s := Snapshot{Name: o.Name, URL: store.URL(o.Name), Size: o.Size, Time: o.Modified, Manifest: m, Problem: problem}
	if taken := s.Origin().Time; !taken.IsZero() {
		s.Time = taken
	}
	if m != nil && o.Size != m.Size {
		kind := ErrAltered
		if o.Size < m.Size {
			kind = ErrTruncated
		}
		s.Problem = fmt.Errorf("%w: it has %d bytes, but %d were saved. Copy it again, or use another snapshot", kind,
			o.Size, m.Size)
	}
	return s
}

func load(ctx context.Context, store Store, o Object) (Snapshot, error) {
	m, err := readManifest(ctx, store, o.Name)
	switch {
	case errors.Is(err, ErrNotFound):
		return describe(store, o, nil, nil), nil
	case err == nil, errors.Is(err, ErrManifest):
		return describe(store, o, m, err), nil
	default:
		return Snapshot{}, err
	}
}

// Stat describes one snapshot, or fails with ErrNotFound.
func Stat(ctx context.Context, store Store, name string) (Snapshot, error) {
	o, err := store.Stat(ctx, name)
	if err != nil {
		return Snapshot{}, err
	}
	return load(ctx, store, o)
}

// Delete removes a snapshot and its manifest, and succeeds if they are gone.
// The manifest goes last, so that an interrupted Prune still knows what is its own.
func Delete(ctx context.Context, store Store, name string) error {
	if err := store.Delete(ctx, name); err != nil {
		return err
	}
	return store.Delete(ctx, name+manifestSuffix)
}

// Filter selects snapshots. An empty field selects any. A snapshot that does not
// record a field is not excluded by it.
type Filter struct {
	ClusterName string
	ClusterUID  string
	// Foreign includes snapshots that have no manifest.
	Foreign bool
}

// Matches reports whether the filter selects the snapshot.
func (f Filter) Matches(s Snapshot) bool {
	agree := func(want, have string) bool { return want == "" || have == "" || want == have }
	origin, name := s.Origin(), f.ClusterName
	if s.Manifest == nil {
		name = nameLabel(name)
	}
	sameCluster := agree(name, origin.ClusterName) && agree(f.ClusterUID, origin.ClusterUID)
	return sameCluster && (f.Foreign || !s.Foreign())
}

// List returns the matching snapshots, newest first, including those with a
// Problem. An empty store gives an empty list.
func List(ctx context.Context, store Store, filter Filter) ([]Snapshot, error) {
	all, _, err := scan(ctx, store)
	return slices.DeleteFunc(all, func(s Snapshot) bool { return !filter.Matches(s) }), err
}

// scan returns every snapshot, and the names of those of which only the manifest is left.
func scan(ctx context.Context, store Store) (all []Snapshot, gone []string, err error) {
	objects, err := store.List(ctx)
	if err != nil {
		return nil, nil, err
	}
	unpaired := map[string]bool{}
	for _, o := range objects {
		if name, ok := strings.CutSuffix(o.Name, manifestSuffix); ok {
			unpaired[name] = true
		}
	}
	var ours []Object
	for _, o := range objects {
		if unpaired[o.Name] {
			delete(unpaired, o.Name)
			ours = append(ours, o)
		} else if looksLikeSnapshot(o) {
			all = append(all, describe(store, o, nil, nil))
		}
	}
	loaded, err := loadAll(ctx, store, ours)
	if err != nil {
		return nil, nil, err
	}
	all = append(all, loaded...)
	sortNewestFirst(all)
	return all, slices.Collect(maps.Keys(unpaired)), nil
}

func loadAll(ctx context.Context, store Store, objects []Object) ([]Snapshot, error) {
	loaded := make([]Snapshot, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, o := range objects {
		group.Go(func() (err error) {
			loaded[i], err = load(ctx, store, o)
			return err
		})
	}
	return loaded, group.Wait()
}
