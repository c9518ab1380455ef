package snapshot

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

func latest(t *testing.T, store Store, filter Filter, limit Limit) (Snapshot, error) {
	t.Helper()
	listed, err := List(t.Context(), store, filter)
	must(t, err)
	return Choose(t.Context(), store, listed, limit)
}

func wantLatest(t *testing.T, store Store, filter Filter, name string) {
	t.Helper()
	if got, err := latest(t, store, filter, Limit{}); err != nil || got.Name != name {
		t.Fatalf("got %s, %v; want %s", got.Name, err, name)
	}
}

func wantNoLatest(t *testing.T, store Store, filter Filter, want error) {
	t.Helper()
	_, err := latest(t, store, filter, Limit{})
	wantIs(t, err, want)
}

func names(snapshots []Snapshot) []string {
	var names []string
	for _, s := range snapshots {
		names = append(names, s.Name)
	}
	return names
}

func TestLatestDoesNotGuess(t *testing.T) {
	data, store := snapshottest.New(t, 7, 10), Folder(t.TempDir()+"/backups")
	wantNoLatest(t, store, Filter{Foreign: true}, ErrNoSnapshots)

	newest := mustSave(t, store, data, origin("main", "uid-1", Scheduled, 2))
	older := mustSave(t, store, data, origin("main", "uid-1", Manual, 3))
	safety := mustSave(t, store, data, origin("main", "uid-1", Safety, 1))
	write(t, store.URL("foreign.db"), data)
	wantLatest(t, store, Filter{Foreign: true}, newest.Name)
	_, err := Choose(t.Context(), store, []Snapshot{safety}, Limit{})
	wantIs(t, err, ErrNoSnapshots)
	wantNoLatest(t, store, Filter{ClusterName: "events"}, ErrNoSnapshots)

	events := mustSave(t, store, data, origin("events", "uid-2", Manual, 9))
	wantNoLatest(t, store, Filter{}, ErrAmbiguous)
	wantLatest(t, store, Filter{ClusterName: "events"}, events.Name)
	listed, err := List(t.Context(), store, Filter{ClusterName: "main"})
	if err != nil || !slices.Equal(names(listed), []string{safety.Name, newest.Name, older.Name}) {
		t.Errorf("listed %v, %v", names(listed), err)
	}

	mustSave(t, store, data, origin("main", "uid-recreated", Scheduled, 0))
	wantNoLatest(t, store, Filter{ClusterName: "main"}, ErrAmbiguous)
	first := Filter{ClusterUID: "uid-1"}
	wantLatest(t, store, first, newest.Name)

	must(t, os.Truncate(newest.URL, 100))
	wantNoLatest(t, store, first, ErrTruncated)
	write(t, newest.URL+manifestSuffix, []byte(`{"format": 2}`))
	wantNoLatest(t, store, first, ErrManifest)
	must(t, os.Remove(newest.URL))
	wantLatest(t, store, first, older.Name)
}

func TestLatestForeign(t *testing.T) {
	store := Folder(t.TempDir())
	for i, name := range []string{"z.db", "nightly", "next.db.part", ".hidden.db"} {
		write(t, store.URL(name), snapshottest.New(t, uint32(7+i), 10))
		must(t, os.Chtimes(store.URL(name), noon, noon.Add(-time.Duration(i)*time.Hour)))
	}
	write(t, store.URL("notes.txt"), make([]byte, trailerSize))
	must(t, os.Mkdir(store.URL("folder.db"), 0o700))
	wantNoLatest(t, store, Filter{}, ErrNoSnapshots)
	wantLatest(t, store, Filter{Foreign: true, ClusterName: "main"}, "nightly")
}

func TestSnapshotsCopiedWithoutManifestsKeepTheirOrderAndCluster(t *testing.T) {
	data, store := snapshottest.New(t, 7, 10), Folder(t.TempDir())
	var saved []Snapshot
	for _, o := range []Origin{origin("main-2", "a", Manual, 1), origin("main-2", "a", Manual, 2), origin("events", "b", Manual, 0)} {
		s := mustSave(t, store, data, o)
		must(t, os.Remove(s.URL+manifestSuffix))
		saved = append(saved, s)
	}
	wantNoLatest(t, store, Filter{Foreign: true}, ErrAmbiguous)
	wantLatest(t, store, Filter{Foreign: true, ClusterName: "main-2"}, saved[0].Name)
}

func TestLocate(t *testing.T) {
	store := Folder(t.TempDir())
	saved := mustSave(t, store, snapshottest.New(t, 7, 10), anyOrigin)
	open := func(l Location) Store { return Folder(l.Path) }
	for text, isNamed := range map[string]bool{string(store): false, string(store) + "/": false, saved.URL: true} {
		if in, named, err := Locate(t.Context(), open, text); err != nil || in != Store(store) || (named != nil) != isNamed {
			t.Errorf("%s: got %v in %v, %v", text, named, in, err)
		}
	}
	mistyped, _, err := Locate(t.Context(), open, store.URL("mistyped.db"))
	must(t, err)
	wantNoLatest(t, mistyped, Filter{}, ErrNoSnapshots)
}

func TestPruneTouchesOnlyItsOwn(t *testing.T) {
	data, store := snapshottest.New(t, 7, 10), Folder(t.TempDir())
	scheduled := func(hoursAgo int) Snapshot {
		return mustSave(t, store, data, origin("main", "uid-1", Scheduled, hoursAgo))
	}
	scheduled(-500)
	must(t, os.Truncate(scheduled(1).URL, 100))
	scheduled(2)
	scheduled(3)
	expired, halfDeleted := scheduled(4), scheduled(5)
	must(t, os.Remove(halfDeleted.URL))
	write(t, scheduled(6).URL+manifestSuffix, []byte("{"))
	must(t, os.Remove(scheduled(7).URL+manifestSuffix))
	for _, o := range []Origin{origin("main", "uid-1", Manual, 9), origin("main", "uid-1", Safety, 9), origin("main", "uid-2", Scheduled, 9)} {
		mustSave(t, store, data, o)
	}
	write(t, store.URL("kept-copy.db"), data)
	write(t, store.URL("kept-copy.db"+manifestSuffix), read(t, expired.URL+manifestSuffix))
	write(t, store.URL("strangers"+manifestSuffix), []byte("{}"))

	before, err := store.List(t.Context())
	must(t, err)
	deleted, err := Prune(t.Context(), store, Present{origin("main", "uid-1", Scheduled, 0), 7}, Retention{Count: 2})
	after, listErr := store.List(t.Context())
	must(t, errors.Join(err, listErr))
	want := slices.DeleteFunc(before, func(o Object) bool {
		return strings.HasPrefix(o.Name, expired.Name) || strings.HasPrefix(o.Name, halfDeleted.Name)
	})
	if !slices.Equal(names(deleted), []string{expired.Name}) || !slices.Equal(after, want) {
		t.Errorf("deleted %v, leaving %v", names(deleted), after)
	}
}

func TestRetentionKeepsTheNewestWithinItsLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ages := rapid.SliceOfDistinct(rapid.IntRange(0, 48), rapid.ID).Draw(t, "ages")
		count, maxAge := rapid.IntRange(0, 5).Draw(t, "count"), rapid.IntRange(0, 48).Draw(t, "maxAge")
		var all []Snapshot
		for _, hours := range ages {
			m := &Manifest{Origin: origin("main", "uid", Scheduled, hours)}
			m.File = newName(m.Origin, false)
			all = append(all, Snapshot{Name: m.File, Time: m.Time, Manifest: m})
		}
		expired := names(Retention{Count: count, MaxAge: time.Duration(maxAge) * time.Hour}.Expired(all, Present{Origin: origin("main", "uid", Scheduled, 0)}))
		for i, hours := range ages {
			rank := slices.Index(slices.Sorted(slices.Values(ages)), hours) + 1
			keep := rank == 1 || (count == 0 || rank <= count) && (maxAge == 0 || hours <= maxAge)
			if slices.Contains(expired, all[i].Name) == keep {
				t.Fatalf("the snapshot from %d hours ago: want kept = %v", hours, keep)
			}
		}
	})
}
