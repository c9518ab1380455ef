package snapshot

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

type entry = snapshottest.Entry

func TestArchivesAreUnpacked(t *testing.T) {
	good, key := snapshottest.New(t, 7, 2<<20), newIdentity(t) // larger than a zip's index may be
	state := entry{Name: "/etc/kubernetes/x.rkestate", Data: []byte("{}")}
	for name, stored := range map[string][]byte{
		"etcd.db.gz":                    snapshottest.Gzip(t, good),
		"etcd-snapshot-monday.gz":       snapshottest.Gzip(t, good),
		"etcd.db.gz.age":                sealed(t, snapshottest.Gzip(t, good), key),
		"on-demand-node-1700000000.zip": snapshottest.Zip(t, entry{Name: "on-demand-node-1700000000", Data: good}),
		"rke.zip":                       snapshottest.Zip(t, state, entry{Name: "/backup/x", Data: good}),
		"escaping.zip.age":              sealed(t, snapshottest.Zip(t, entry{Name: "../x", Data: good}), key),
	} {
		t.Run(name, func(t *testing.T) {
			store, target := Folder(t.TempDir()), t.TempDir()
			write(t, store.URL(name), stored)
			write(t, store.URL("backup.log.gz"), snapshottest.Gzip(t, []byte("done")))
			listed, err := List(t.Context(), store, Filter{Foreign: true})
			if err != nil || len(listed) != 1 || listed[0].Name != name {
				t.Fatalf("listed %v, %v", listed, err)
			}
			contents, err := Fetch(t.Context(), store, name, filepath.Join(target, "x.db"), key)
			must(t, err)
			if !bytes.Equal(read(t, filepath.Join(target, "x.db")), good) || contents.Revision != 7 {
				t.Errorf("got other data: %+v", contents)
			}
			must(t, os.Remove(filepath.Join(target, "x.db")))
			wantEmpty(t, target)
		})
	}
}

func TestBadArchivesAreExplained(t *testing.T) {
	good := snapshottest.New(t, 7, 100_000)
	snapshot := entry{Name: "a", Data: good}
	gzipped, zipped := snapshottest.Gzip(t, good), snapshottest.Zip(t, snapshot)
	beside := func(count int, name string) []byte {
		return snapshottest.Zip(t, append(slices.Repeat([]entry{{Name: name}}, count), snapshot)...)
	}
	locked := bytes.Clone(zipped)
	locked[bytes.LastIndex(locked, []byte("PK\x01\x02"))+8] |= zipEncryptedFlag
	var tarred bytes.Buffer
	must(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "a"}))
	const mebibytes = 128
	for name, c := range map[string]struct {
		data  []byte
		want  error
		cause string
	}{
		"cut gzip":        {gzipped[:len(gzipped)-4], ErrTruncated, "ends early"},
		"gzip header":     {gzipped[:3], ErrTruncated, "ends early"},
		"altered gzip":    {flipped(gzipped, 50_000), ErrAltered, "archive is damaged"},
		"altered before":  {snapshottest.Gzip(t, flipped(good, 60_000)), ErrAltered, "SHA-256"},
		"gzip twice":      {snapshottest.Gzip(t, gzipped), ErrNotSnapshot, "compressed twice"},
		"tar":             {snapshottest.Gzip(t, tarred.Bytes()), ErrNotSnapshot, "tar -xzf"},
		"gzip inflation":  {slices.Concat(gzipped, bytes.Repeat(snapshottest.Gzip(t, make([]byte, 1<<20)), mebibytes)), ErrArchiveLimit, "200 times"},
		"zip inflation":   {snapshottest.Zip(t, entry{Name: "a", Data: append(bytes.Clone(good), make([]byte, mebibytes<<20)...)}), ErrArchiveLimit, "200 times"},
		"cut zip":         {zipped[:50_000], ErrTruncated, "lacks the index"},
		"altered zip":     {flipped(zipped, 50_000), ErrAltered, "archive is damaged"},
		"no database":     {snapshottest.Zip(t, entry{Name: "a", Data: []byte("{}")}), ErrNotSnapshot, "no file in it"},
		"two databases":   {snapshottest.Zip(t, snapshot, entry{Name: "b", Data: good}), ErrNotSnapshot, `"a" and "b"`},
		"password":        {locked, ErrNotSnapshot, "has a password"},
		"many entries":    {beside(maxZipEntries, "x"), ErrArchiveLimit, "100 entries"},
		"a swollen index": {beside(20, strings.Repeat("x", 60_000)), ErrArchiveLimit, "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			store, target := Folder(t.TempDir()), t.TempDir()
			write(t, store.URL("x"), c.data)
			_, err := Fetch(t.Context(), store, "x", filepath.Join(target, "x.db"))
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v, want %v because of %q", err, c.want, c.cause)
			}
			wantEmpty(t, target)
		})
	}
}

func TestBareDatabaseNeedsPermission(t *testing.T) {
	good, store := snapshottest.New(t, 7, 100_000), Folder(t.TempDir())
	// A member's file is allocated ahead of its last page.
	bare := append(bytes.Clone(good[:len(good)-trailerSize]), make([]byte, 1<<16)...)
	stat := func(data []byte) Snapshot {
		write(t, store.URL("db"), data)
		s, err := Stat(t.Context(), store, "db")
		must(t, err)
		return s
	}
	for _, stored := range [][]byte{bare, snapshottest.Gzip(t, bare), snapshottest.Zip(t, entry{Name: "member/snap/db", Data: bare})} {
		s, want := stat(stored), snapshottest.WithTrailer(bare)
		_, err := Localize(t.Context(), store, s)
		wantIs(t, err, ErrNoChecksum)
		local, err := Localize(t.Context(), store, s.AllowingNoChecksum())
		must(t, err)
		if !bytes.Equal(read(t, local.Path), want) || local.SHA256 != fmt.Sprintf("%x", sha256.Sum256(want)) {
			t.Errorf("the copy is not the database with a checksum: %+v", local.Contents)
		}
		local.Close()
		if !bytes.Equal(read(t, s.URL), stored) {
			t.Error("the user's file has changed")
		}
	}
	// The permission excuses nothing else.
	page := os.Getpagesize()
	for _, c := range []struct {
		data []byte
		want error
	}{
		{flipped(good, 60_000), ErrAltered},
		{snapshottest.Gzip(t, flipped(good, 60_000)), ErrAltered},
		{good[:len(good)-1], ErrTruncated},
		{bare[:4*page], ErrTruncated},
		{append(bytes.Clone(bare[:2*page]), make([]byte, len(bare)-2*page)...), ErrNotSnapshot},
	} {
		_, err := Localize(t.Context(), store, stat(c.data).AllowingNoChecksum())
		wantIs(t, err, c.want)
	}
}

func FuzzArchive(f *testing.F) {
	good := snapshottest.New(f, 7, 10)
	f.Add(snapshottest.Gzip(f, good))
	f.Add(snapshottest.Zip(f, entry{Name: "../a", Data: good}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		store, target := Folder(t.TempDir()), t.TempDir()
		write(t, store.URL("x"), stored)
		if _, err := Fetch(t.Context(), store, "x", filepath.Join(target, "x.db")); err == nil {
			must(t, os.Remove(filepath.Join(target, "x.db")))
		}
		wantEmpty(t, target)
	})
}
