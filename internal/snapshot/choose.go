package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
)

// Locate reads a user's text.
// It gives the snapshot that the text names and its store, or else nil and the store that it names.
func Locate(ctx context.Context, open func(Location) Store, text string) (Store, *Snapshot, error) {
	location, err := ParseLocation(text)
	if err != nil {
		return nil, nil, err
	}
	// With a trailing slash, ask nothing about the parent: access may end at the prefix.
	if parent, name := location.Split(); name != "" && !strings.HasSuffix(strings.TrimSpace(text), "/") {
		store := open(parent)
		if s, err := Stat(ctx, store, name); !errors.Is(err, ErrNotFound) {
			return store, &s, err
		}
	}
	return open(location), nil, nil
}

// Choose returns the snapshot with the newest data within the limit, among those that List gave for the store.
// Safety snapshots do not count: they hold what a restore was meant to discard. It reads foreign snapshots
// where the choice depends on what they hold, and the identities are for that.
//
// It does not guess. It fails with ErrNoSnapshots, with ErrAmbiguous unless the candidates can be put in
// one order, and with the newest one's Problem rather than falling back on older data.
func Choose(
	ctx context.Context, store Store, listed []Snapshot, limit Limit, identities ...age.Identity,
) (Snapshot, error) {
	c := choice{where: store.URL(""), limit: limit, histories: historiesOf(listed), candidates: Candidates(listed)}
	switch {
	case len(listed) == 0:
		return Snapshot{}, fmt.Errorf("%w at %s. Check the location; folders beneath it are not searched",
			ErrNoSnapshots, c.where)
	case len(c.candidates) == 0:
		return Snapshot{}, fmt.Errorf("%w at %s but safety snapshots, "+
			"which hold what a restore or an upgrade replaced. To use one, give its full location:\n%s",
			ErrNoSnapshots, c.where, Menu(listed))
	case severalClusters(c.candidates):
		return Snapshot{}, c.ambiguous("it holds snapshots of more than one cluster, " +
			"such as one that was created again under the same name")
	}
	if len(c.candidates) > 1 || !limit.IsZero() {
		if unread, err := ExamineForeign(ctx, store, c.candidates, identities...); err != nil {
			return Snapshot{}, c.unreadable(unread, err)
		}
	}
	return c.newest()
}

// Candidates leaves out the snapshots that Choose never takes.
func Candidates(listed []Snapshot) []Snapshot {
	return where(listed, func(s Snapshot) bool { return s.Origin().Kind != Safety })
}

func where(snapshots []Snapshot, match func(Snapshot) bool) []Snapshot {
	return slices.DeleteFunc(slices.Clone(snapshots), func(s Snapshot) bool { return !match(s) })
}

func severalClusters(snapshots []Snapshot) bool {
	names, uids := map[string]bool{}, map[string]bool{}
	for _, s := range snapshots {
		o := s.Origin()
		names[nameLabel(o.ClusterName)], uids[o.ClusterUID] = true, true
	}
	delete(names, "")
	delete(uids, "")
	return len(names) > 1 || len(uids) > 1
}

// choice is one call of Choose. Its candidates are of one cluster, as far as they say.
type choice struct {
	where      string
	limit      Limit
	histories  histories
	candidates []Snapshot
}

func (c choice) newest() (chosen Snapshot, err error) {
	within := where(c.candidates, func(s Snapshot) bool { return !c.limit.excludes(s) })
	ours := where(within, func(s Snapshot) bool { return s.Manifest != nil })
	foreign := where(within, Snapshot.Foreign)
	switch {
	case len(within) == 0:
		return Snapshot{}, fmt.Errorf("%w at %s are from %s or before. There are:\n%s", ErrNoSnapshots, c.where,
			c.limit, Menu(c.candidates))
	case len(ours) > 0:
		chosen, err = c.newestOfOurs(ours, foreign)
	case len(foreign) > 0:
		chosen, err = c.newestOfForeign(foreign)
	}
	if err != nil {
		return Snapshot{}, err
	}
	// Of a snapshot whose manifest is unusable, only the time is known.
	for _, s := range within {
		mayBeNewest := s.Name == chosen.Name || s.Manifest == nil && !s.Time.Before(chosen.Time)
		if s.Problem != nil && mayBeNewest {
			return Snapshot{}, fmt.Errorf("the newest snapshot, %s, cannot be used: %w. "+
				"An older one is used only if you give its full location", s.URL, s.Problem)
		}
	}
	return chosen, nil
}

func (c choice) newestOfOurs(ours, foreign []Snapshot) (Snapshot, error) {
	newest := slices.MinFunc(ours, c.histories.newestFirst)
	last := c.histories.of(newest.Manifest)
	for _, s := range ours {
		if h := c.histories.of(s.Manifest); h != last && !last.replaces(h) {
			return Snapshot{}, c.ambiguous("%s and %s are of two histories of the cluster, "+
				"and neither is known to have replaced the other", newest.Name, s.Name)
		}
	}
	for _, s := range foreign {
		related := slices.ContainsFunc(c.candidates, func(own Snapshot) bool {
			return own.Manifest != nil && mayShareHistory(own, s)
		})
		if !related || s.Contents().Revision > newest.Contents().Revision {
			return Snapshot{}, c.ambiguous("%s has no manifest, and may hold newer data than %s", s.Name, newest.Name)
		}
	}
	return newest, nil
}

func (c choice) newestOfForeign(foreign []Snapshot) (Snapshot, error) {
	newest := slices.MaxFunc(foreign, func(a, b Snapshot) int {
		return cmp.Or(cmp.Compare(a.Contents().Revision, b.Contents().Revision), latestTimeFirst(b, a))
	})
	// Those beyond the limit count too: a revision means nothing until it is clear whose it is.
	for _, s := range c.candidates {
		if !mayShareHistory(s, newest) {
			return Snapshot{}, c.ambiguous("%s and %s have no member in common, so they are of two clusters, "+
				"or a restore lies between them", newest.Name, s.Name)
		}
	}
	for _, s := range foreign {
		if err := c.limit.Check(s); err != nil {
			return Snapshot{}, c.ambiguous("%v", err)
		}
		if a, b := s.Contents(), newest.Contents(); a.Revision == b.Revision && a.SHA256 != b.SHA256 {
			return Snapshot{}, c.ambiguous("%s and %s differ, though both are at revision %d", newest.Name,
				s.Name, a.Revision)
		}
	}
	return newest, nil
}

func mayShareHistory(a, b Snapshot) bool {
	return a.Contents().Members.MayOverlap(b.Contents().Members)
}

func (c choice) ambiguous(format string, args ...any) error {
	return fmt.Errorf("%w at %s: %s. Give the full location of the one you want:\n%s", ErrAmbiguous, c.where,
		fmt.Sprintf(format, args...), Menu(c.candidates))
}

func (c choice) unreadable(s Snapshot, cause error) error {
	return fmt.Errorf("%w\n%w", cause, c.ambiguous("%s has no manifest and cannot be read", s.Name))
}
