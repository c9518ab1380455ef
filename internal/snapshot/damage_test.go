package snapshot

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

type craftedDatabase struct {
	name     string
	database []byte
	cause    string
}

func craftedDatabases() []craftedDatabase {
	const kindAt, countAt, overflowAt, firstEntryAt, secondEntryAt = 8, 10, 12, 16, 32
	sound := soundPages()
	with := func(page int, node []byte) []byte { return sound.with(page, node).bytes() }
	withMetaBucket := func(value string) []byte { return with(2, buckets(pair{"key", onPage(3)}, pair{"meta", value})) }
	chain := func(length int, link func(next uint64) []byte) []byte {
		p := sound.with(4, branch(7)).with(7+length, sound[4])
		for page := 7; page < 7+length; page++ {
			p[page] = link(uint64(page + 1))
		}
		return p.bytes()
	}
	return []craftedDatabase{
		{"root points at itself", with(2, branch(2)), "page 2 leads back to itself"},
		{"last branch points at itself", with(3, branch(4, 3)), "page 3 leads back to itself"},
		{"first leaf became a loop", with(4, branch(4)), "page 4 leads back to itself"},
		{"loop of two", with(5, branch(3)), "page 3 leads back to itself"},
		{"bucket holds its parent", with(4, buckets(pair{"inner", onPage(2)})), "page 2 leads back to itself"},
		{"shared leaf", with(3, branch(5, 5)), "page 5 is used twice"},
		{"paths double at each level", chain(50, func(next uint64) []byte { return branch(next, next) }), "page 57 is used twice"},
		{"deep branches", chain(70, func(next uint64) []byte { return branch(next) }), "more than 64 deep"},
		{"deep buckets", chain(70, func(next uint64) []byte { return buckets(pair{"inner", onPage(next)}) }), "more than 64 deep"},

		{"child past the end", with(3, branch(7, 5)), "page 7 is out of range"},
		{"child whose offset wraps", with(3, branch(1<<54+4, 5)), "is out of range"},
		{"child is a meta page", with(3, branch(0, 5)), "page 0 is out of range"},
		{"bucket past the end", withMetaBucket(onPage(1 << 30)), "is out of range"},
		{"root past the end", sound.withMeta(craftedPageSize, 99, 7), "page 99 is out of range"},

		{"empty branch", with(3, branch()), "page 3 is a branch that leads nowhere"},
		{"only empty leaves", sound.with(4, leaf()).with(5, leaf()).bytes(), "page 5 is an empty leaf"},
		{"freelist for a leaf", with(4, patched(sound[4], kindAt, 0x10)), "page 4 is neither a branch nor a leaf"},
		{"misplaced page", patched(sound.bytes(), 4*craftedPageSize, 9), "page 4 calls itself page 9"},
		{"endless overflow", with(4, patched(sound[4], overflowAt, 0xff, 0xff, 0xff, 0xff)), "page 4 runs past the end"},
		{"overflow covers a page", with(3, patched(sound[3], overflowAt, 1)), "page 4 is used twice"},
		{"too many entries", with(4, patched(sound[4], countAt, 0xff, 0xff)), "page 4 counts more entries"},
		{"key far away", with(4, patched(sound[4], firstEntryAt+7, 0x7f)), "page 4 has an entry"},
		{"huge value", with(6, patched(sound[6], firstEntryAt+15, 0x7f)), "page 6 has an entry"},
		{"overlapping entries", with(2, patched(sound[2], secondEntryAt+4, 16)), "page 2 has an entry"},

		{"bucket without a header", withMetaBucket(""), "page 2 has a bucket that is cut short"},
		{"inline bucket without a leaf", withMetaBucket(inline(nil)), "page 2 has a bucket that is cut short"},
		{"inline bucket points at itself", withMetaBucket(inline(branch(0))), "inline bucket that is not a leaf"},
		{"inline bucket holds a bucket", withMetaBucket(inline(buckets(pair{"inner", onPage(2)}))), "bucket inside an inline bucket"},
		{"inline bucket overruns", withMetaBucket(inline(nodeHeader(2, 3))), "page 2 counts more entries"},

		{"no page size", sound.withMeta(0, 2, 7), "neither meta page is valid"},
		{"size wraps", sound.withMeta(craftedPageSize, 2, 1<<54), "it has 7 of"},
		{"both checksums wrong", flipped(flipped(sound.bytes(), 72), craftedPageSize+72), "neither meta page is valid"},
	}
}

func TestDamagedDatabaseIsRefusedWithItsCause(t *testing.T) {
	for _, c := range craftedDatabases() {
		t.Run(c.name, func(t *testing.T) {
			data, store, target := snapshottest.WithTrailer(c.database), Folder(t.TempDir()), t.TempDir()
			_, saveErr := Save(t.Context(), store, bytes.NewReader(data), SaveOptions{Origin: anyOrigin})
			wantEmpty(t, string(store))

			write(t, store.URL("x.db"), data)
			_, fetchErr := Fetch(t.Context(), store, "x.db", filepath.Join(target, "x.db"))
			_, localErr := Localize(t.Context(), store, Snapshot{Name: "x.db"})
			for _, err := range []error{saveErr, fetchErr, localErr} {
				wantCause(t, err, c.cause)
			}

			write(t, store.URL("x.db"), c.database)
			_, err := Fetch(t.Context(), store, "x.db", filepath.Join(target, "x.db"))
			wantIs(t, err, ErrNoChecksum)
			wantEmpty(t, target)
		})
	}
}

func wantCause(t *testing.T, err error, cause string) {
	t.Helper()
	wantIs(t, err, ErrNotSnapshot)
	if !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want %q", err, cause)
	}
}

func TestOneMetaPageIsEnough(t *testing.T) {
	sound := soundPages().bytes()
	for _, database := range [][]byte{sound, flipped(sound, 72), flipped(sound, craftedPageSize+72)} {
		got := mustSave(t, Folder(t.TempDir()), snapshottest.WithTrailer(database), anyOrigin).Manifest.Plain
		if got.Revision != 7 || got.StorageVersion != "3.6" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestMatchingManifestDoesNotHideTheCause(t *testing.T) {
	store := Folder(t.TempDir())
	s := mustSave(t, store, snapshottest.WithTrailer(soundPages().bytes()), anyOrigin)
	looped := snapshottest.WithTrailer(soundPages().with(4, branch(4)).bytes())
	write(t, s.URL, looped)
	s.Manifest.SHA256 = fmt.Sprintf("%x", sha256.Sum256(looped))
	s.Manifest.Plain.SHA256 = s.Manifest.SHA256
	must(t, writeManifest(t.Context(), store, s.Manifest))
	_, err := Fetch(t.Context(), store, s.Name, filepath.Join(t.TempDir(), "x.db"))
	wantCause(t, err, "page 4 leads back to itself")
}
