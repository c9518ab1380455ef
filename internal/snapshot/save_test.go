package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
)

func TestSaveAndFetch(t *testing.T) {
	data := snapshottest.New(t, 42, 3*chunkSize)
	want := Contents{Revision: 42, StorageVersion: "3.6", SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Size: int64(len(data))}
	key, otherKey := newIdentity(t), newIdentity(t)
	for _, recipients := range [][]age.Recipient{nil, {otherKey.Recipient(), key.Recipient()}} {
		store, scratchDir := Folder(filepath.Join(t.TempDir(), "new", "[folder]")), t.TempDir()
		s, err := Save(t.Context(), store, iotest.HalfReader(bytes.NewReader(data)),
			SaveOptions{Origin: origin("../a b", "uid", Manual, 0), Recipients: recipients, ScratchDir: scratchDir})
		must(t, err)
		wantEmpty(t, scratchDir)
		stored, m := read(t, s.URL), s.Manifest
		if m.Plain != want || m.SHA256 != fmt.Sprintf("%x", sha256.Sum256(stored)) || m.Encrypted == bytes.Equal(stored, data) || m.Encrypted != (recipients != nil) {
			t.Errorf("saved %+v", m)
		}
		if again, err := Stat(t.Context(), store, s.Name); err != nil || !again.Verified() || *again.Manifest != *m {
			t.Errorf("Stat gave %+v, %v", again, err)
		}

		path := filepath.Join(t.TempDir(), "restore.db")
		got, err := Fetch(t.Context(), store, s.Name, path, newIdentity(t), key)
		if err != nil || got != want || !bytes.Equal(read(t, path), data) {
			t.Fatalf("fetched %+v, %v", got, err)
		}
		for _, file := range []string{path, s.URL} {
			if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
				t.Errorf("%s has mode %v", file, info.Mode())
			}
		}

		must(t, errors.Join(Delete(t.Context(), store, s.Name), Delete(t.Context(), store, s.Name)))
		wantEmpty(t, string(store))
		_, err = Fetch(t.Context(), store, s.Name, path)
		wantIs(t, err, ErrNotFound)
	}
}

func TestBadSnapshotsAreNeitherSavedNorFetched(t *testing.T) {
	good := snapshottest.New(t, 7, 100_000)
	database := good[:len(good)-trailerSize]
	brokenPages := append(bytes.Clone(database[:2*os.Getpagesize()]), bytes.Repeat([]byte{0xff}, len(database)-2*os.Getpagesize())...)
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"empty":            {nil, ErrTruncated},
		"cut":              {good[:50_000], ErrTruncated},
		"cut at a trailer": {good[:8192+trailerSize], ErrTruncated},
		"one byte short":   {good[:len(good)-1], ErrTruncated},
		"altered value":    {flipped(good, 60_000), ErrAltered},
		"altered trailer":  {flipped(good, len(good)-1), ErrAltered},
		"appended to":      {append(bytes.Clone(good), '\n'), ErrAltered},
		"text":             {[]byte("<html>Access denied</html>"), ErrNotSnapshot},
		"compressed":       {append([]byte(zstdMagic), good...), ErrNotSnapshot},
		"other database":   {snapshottest.FromBuckets(t, map[string]map[string][]byte{"users": nil}), ErrNotSnapshot},
		"broken pages":     {snapshottest.WithTrailer(brokenPages), ErrNotSnapshot},
	} {
		t.Run(name, func(t *testing.T) {
			store, target := Folder(t.TempDir()), t.TempDir()
			_, err := Save(t.Context(), store, bytes.NewReader(c.data), SaveOptions{Origin: anyOrigin})
			wantIs(t, err, c.want)
			wantEmpty(t, string(store))

			write(t, store.URL("x.db"), c.data)
			_, err = Fetch(t.Context(), store, "x.db", filepath.Join(target, "x.db"))
			wantIs(t, err, c.want)
			wantEmpty(t, target)
		})
	}
}

func TestSaveTakesAMissingTrailerForACutStream(t *testing.T) {
	good := snapshottest.New(t, 7, 10)
	_, err := Save(t.Context(), Folder(t.TempDir()), bytes.NewReader(good[:len(good)-trailerSize]), SaveOptions{Origin: anyOrigin})
	wantIs(t, err, ErrTruncated)
}

func TestFetchChecksTheManifest(t *testing.T) {
	data, other, key := snapshottest.New(t, 7, 200_000), snapshottest.New(t, 7, 200_000), newIdentity(t)
	for _, recipients := range [][]age.Recipient{nil, {key.Recipient()}} {
		store, target := Folder(t.TempDir()), t.TempDir()
		s := mustSave(t, store, data, anyOrigin, recipients...)
		stored := read(t, s.URL)
		fetchAs := func(data []byte) error {
			write(t, s.URL, data)
			_, err := Fetch(t.Context(), store, s.Name, filepath.Join(target, "x.db"), key)
			return err
		}
		wantIs(t, fetchAs(stored[:len(stored)-9]), ErrTruncated)
		wantIs(t, fetchAs(flipped(stored, magicOffset)), ErrAltered)
		wantIs(t, fetchAs(flipped(stored, 150_000)), ErrAltered)
		wantIs(t, fetchAs(read(t, mustSave(t, store, other, anyOrigin, recipients...).URL)), ErrAltered)
		write(t, s.URL+manifestSuffix, []byte("{"))
		wantIs(t, fetchAs(stored), ErrManifest)
		wantEmpty(t, target)
	}
}

func TestFetchForeignEncrypted(t *testing.T) {
	data, key, store := snapshottest.New(t, 7, 200_000), newIdentity(t), Folder(t.TempDir())
	fetchAs := func(stored []byte, keys ...age.Identity) error {
		write(t, store.URL("backup"), stored)
		_, err := Fetch(t.Context(), store, "backup", filepath.Join(t.TempDir(), "x.db"), keys...)
		return err
	}
	encrypted := sealed(t, data, key)
	var armored bytes.Buffer
	encoder := armor.NewWriter(&armored)
	_, err := encoder.Write(encrypted)
	must(t, errors.Join(err, encoder.Close()))

	must(t, fetchAs(encrypted, key))
	must(t, fetchAs(armored.Bytes(), key))
	wantIs(t, fetchAs(encrypted), ErrWrongKey)
	wantIs(t, fetchAs(encrypted, newIdentity(t)), ErrWrongKey)
	wantIs(t, fetchAs(encrypted[:100_000], key), ErrTruncated)
	wantIs(t, fetchAs(flipped(encrypted, 100_000), key), ErrAltered)
	wantIs(t, fetchAs(sealed(t, []byte("text"), key), key), ErrNotSnapshot)
}

// faultyStore loses the reply to some writes, and breaks off every download.
type faultyStore struct {
	Store
	suffix string
}

func (f faultyStore) Put(ctx context.Context, name string, body io.Reader, size int64) error {
	if err := f.Store.Put(ctx, name, body, size); err != nil || !strings.HasSuffix(name, f.suffix) {
		return err
	}
	return os.ErrDeadlineExceeded
}

func (f faultyStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if strings.HasSuffix(name, manifestSuffix) {
		return f.Store.Open(ctx, name)
	}
	data, err := os.ReadFile(f.URL(name))
	return io.NopCloser(failingAfter(data[:len(data)/2], io.ErrUnexpectedEOF)), err
}

func TestFailedSaveLeavesNothing(t *testing.T) {
	data, folder, scratchDir := snapshottest.New(t, 7, 100_000), Folder(t.TempDir()), t.TempDir()
	options := SaveOptions{Origin: anyOrigin, ScratchDir: scratchDir}
	for _, suffix := range []string{".db", manifestSuffix} {
		_, err := Save(t.Context(), faultyStore{folder, suffix}, bytes.NewReader(data), options)
		wantIs(t, err, os.ErrDeadlineExceeded)
	}
	_, err := Save(t.Context(), folder, failingAfter(data, io.ErrUnexpectedEOF), options)
	wantIs(t, err, io.ErrUnexpectedEOF)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = Save(ctx, folder, readerFunc(func(p []byte) (int, error) { cancel(); return copy(p, data), nil }), options)
	wantIs(t, err, context.Canceled)

	if _, err := Save(t.Context(), folder, bytes.NewReader(data), SaveOptions{}); err == nil {
		t.Error("saved a snapshot of no cluster")
	}
	wantEmpty(t, string(folder), scratchDir)
}

func TestBrokenDownloadIsNotBlamedOnTheSnapshot(t *testing.T) {
	store, key := Folder(t.TempDir()), newIdentity(t)
	s := mustSave(t, store, snapshottest.New(t, 7, 200_000), anyOrigin, key.Recipient())
	_, err := Fetch(t.Context(), faultyStore{Store: store}, s.Name, filepath.Join(t.TempDir(), "x.db"), key)
	if !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrAltered) || errors.Is(err, ErrTruncated) {
		t.Errorf("got %v", err)
	}
}

func TestAbandonedScratchFilesAreRemoved(t *testing.T) {
	store, old := Folder(t.TempDir()), time.Now().Add(-2*abandonedAfter)
	abandoned, active, strangers := store.URL(".etcd-snapshot-1.partial"), store.URL(".etcd-snapshot-2.partial"), store.URL("x.partial")
	for _, path := range []string{abandoned, active, strangers} {
		write(t, path, nil)
	}
	must(t, errors.Join(os.Chtimes(abandoned, old, old), os.Chtimes(strangers, old, old)))
	mustSave(t, store, snapshottest.New(t, 7, 10), anyOrigin)
	for path, kept := range map[string]bool{abandoned: false, active: true, strangers: true} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s: %v", path, err)
		}
	}
}
