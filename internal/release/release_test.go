package release

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestPlatformOf(t *testing.T) {
	for uname, want := range map[[2]string]Platform{
		{"Linux\n", "x86_64\r\n"}: linux,
		{"Linux", "aarch64"}:      {"linux", "arm64"},
		{"Darwin", "arm64"}:       mac,
		{"Linux", "armv7l"}:       {},
		{"FreeBSD", "amd64"}:      {},
	} {
		if got, err := PlatformOf(uname[0], uname[1]); got != want || (err != nil) != (want == Platform{}) {
			t.Errorf("%q: got %v, %v", uname, got, err)
		}
	}
}

func TestFetchFromEveryKindOfMirror(t *testing.T) {
	dir := newMirror(t, programFiles("a"))
	server, _ := serve(t, dir)
	t.Setenv("HOME", filepath.Dir(dir))
	t.Chdir(filepath.Dir(dir))
	for _, mirror := range []string{dir, dir + "/\n", "my mirror", "~/my mirror", "file://" + dir, (&url.URL{Scheme: "file", Path: dir}).String(), server.URL, server.URL + "/"} {
		for _, p := range []Platform{linux, mac} {
			r := fetchBuild(t, Source{Mirror: mirror, CacheDir: t.TempDir()}, p, "a")
			if files, _ := os.ReadDir(filepath.Dir(r.Etcd.Path)); len(files) != 4 {
				t.Errorf("the cache holds %v, want three programs and their checksums", files)
			}
		}
	}
}

func TestConcurrentFetchesDownloadOnce(t *testing.T) {
	if mirror := os.Getenv("CHILD_MIRROR"); mirror != "" {
		fetchBuild(t, Source{Mirror: mirror, CacheDir: os.Getenv("CHILD_CACHE")}, linux, "a")
		return
	}
	server, downloads := serve(t, newMirror(t, programFiles("a")))
	source := Source{Mirror: server.URL, CacheDir: t.TempDir()}
	var group errgroup.Group
	for range 4 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "CHILD_MIRROR="+source.Mirror, "CHILD_CACHE="+source.CacheDir)
		group.Go(child.Run)
		group.Go(func() error {
			r, err := source.Fetch(t.Context(), version, linux)
			if err == nil {
				_, err = r.Etcd.Gzipped()
			}
			return err
		})
	}
	must(t, group.Wait())
	if n := downloads.Load(); n != 1 {
		t.Errorf("downloaded %d times", n)
	}
}

func TestFetchWaitsForTheLockUntilCancelled(t *testing.T) {
	source := Source{Mirror: newMirror(t, programFiles("a")), CacheDir: t.TempDir()}
	r := fetchBuild(t, source, linux, "a")
	must(t, os.Remove(r.Etcd.Path))
	unlock, err := lock(t.Context(), filepath.Dir(r.Etcd.Path)+".lock")
	must(t, err)
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := source.Fetch(ctx, version, linux); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCacheWorksOfflineAndKeepsMirrorsApart(t *testing.T) {
	cache := t.TempDir()
	server, _ := serve(t, newMirror(t, programFiles("a")))
	withPassword := func(password string) Source {
		return Source{Mirror: strings.Replace(server.URL, "://", "://me:"+password+"@", 1), CacheDir: cache}
	}
	fetchBuild(t, withPassword("old"), linux, "a")
	fetchBuild(t, Source{Mirror: newMirror(t, programFiles("b")), CacheDir: cache}, linux, "b")
	server.Close()
	fetchBuild(t, withPassword("new"), linux, "a")
	must(t, withPassword("new").Check(t.Context(), version))
}

func TestCacheRecovers(t *testing.T) {
	for name, damage := range map[string]func(e entry) error{
		"altered":        func(e entry) error { return os.WriteFile(e.path("etcd"), []byte("b etcd"), 0o700) },
		"missing":        func(e entry) error { return os.Remove(e.path("etcdutl")) },
		"not executable": func(e entry) error { return os.Chmod(e.path("etcdctl"), 0o600) },
		"cut checksums":  func(e entry) error { return os.Truncate(e.path(sumsName), 90) },
		"half written":   func(e entry) error { return os.Rename(string(e), string(e)+".partial") },
	} {
		t.Run(name, func(t *testing.T) {
			source := Source{Mirror: newMirror(t, programFiles("a")), CacheDir: t.TempDir()}
			must(t, damage(entry(filepath.Dir(fetchBuild(t, source, linux, "a").Etcd.Path))))
			fetchBuild(t, source, linux, "a")
		})
	}
}

func TestCacheWithoutAWritableHome(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("modes and HOME mean nothing on Windows")
	}
	source, temp := Source{Mirror: newMirror(t, programFiles("a"))}, t.TempDir()
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("HOME", os.DevNull)
	t.Setenv("TMPDIR", temp)
	if r := fetchBuild(t, source, linux, "a"); !strings.HasPrefix(r.Etcd.Path, temp) {
		t.Fatalf("cached at %s", r.Etcd.Path)
	}
	root, err := cacheRoot("")
	must(t, err)
	must(t, os.Chmod(root, 0o777))
	_, err = source.Fetch(t.Context(), version, linux)
	wantError(t, err, "not a folder private to this user")
}

func TestWrongChecksumIsRefusedAndNotCached(t *testing.T) {
	source := Source{Mirror: newMirror(t, programFiles("a")), CacheDir: t.TempDir()}
	archive := filepath.Join(source.Mirror, tag, linux.archiveName(tag))
	must(t, os.WriteFile(archive, tarOf(t, programFiles("b")), 0o600))
	if _, err := source.Fetch(t.Context(), version, linux); !errors.Is(err, ErrChecksum) {
		t.Fatalf("got %v", err)
	}
	must(t, os.WriteFile(archive, tarOf(t, programFiles("a")), 0o600))
	fetchBuild(t, source, linux, "a")
}

func TestOnlyADefiniteAnswerMeansUnknownVersion(t *testing.T) {
	dir := newMirror(t, programFiles("a"))
	server, downloads := serve(t, dir)
	for _, mirror := range []string{dir, server.URL} {
		source := Source{Mirror: mirror, CacheDir: t.TempDir()}
		must(t, source.Check(t.Context(), tag))
		_, fetchErr := source.Fetch(t.Context(), "3.6.99", linux)
		if checkErr := source.Check(t.Context(), "3.6.99"); !errors.Is(checkErr, ErrUnknownVersion) || !errors.Is(fetchErr, ErrUnknownVersion) {
			t.Errorf("%s: got %v and %v", mirror, checkErr, fetchErr)
		}
		_, err := source.Fetch(t.Context(), version, Platform{"linux", "s390x"})
		wantError(t, err, "does not list etcd-v3.6.18-linux-s390x.tar.gz")
		wantError(t, source.Check(t.Context(), "../3.6.18"), "not an etcd version")
	}
	if downloads.Load() != 0 {
		t.Error("an archive was downloaded")
	}
	must(t, os.Remove(filepath.Join(dir, tag, sumsName)))
	for _, mirror := range []string{dir, filepath.Join(dir, "not mounted")} {
		if err := (Source{Mirror: mirror, CacheDir: t.TempDir()}).Check(t.Context(), version); err == nil || errors.Is(err, ErrUnknownVersion) || !strings.Contains(err.Error(), "release_mirror") {
			t.Errorf("%s: got %v", mirror, err)
		}
	}
	official, err := parseMirror("")
	must(t, err)
	wantError(t, withSetting(official, io.EOF), "Without access to GitHub, set release_mirror")
}

func TestGzippedIsCachedAndRepaired(t *testing.T) {
	etcd := fetchBuild(t, Source{Mirror: newMirror(t, programFiles("a")), CacheDir: t.TempDir()}, linux, "a").Etcd
	gzipped := func() os.FileInfo {
		path, err := etcd.Gzipped()
		must(t, err)
		file, err := os.Open(path)
		must(t, err)
		defer func() { _ = file.Close() }()
		inflated, err := gzip.NewReader(file)
		must(t, err)
		if got, err := io.ReadAll(inflated); err != nil || string(got) != "a etcd" {
			t.Fatalf("got %q, %v", got, err)
		}
		info, err := file.Stat()
		must(t, err)
		return info
	}
	if first := gzipped(); !os.SameFile(first, gzipped()) {
		t.Error("compressed twice")
	}
	must(t, os.Truncate(etcd.Path+".gz", 12))
	gzipped()
}
