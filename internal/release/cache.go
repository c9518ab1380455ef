package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	cacheName = "terraform-provider-etcd"
	// cacheLayout is the version of everything stored beneath it.
	cacheLayout = "releases-v1"
)

func cacheKey(m mirror) string {
	sum := sha256.Sum256([]byte(m.identity()))
	return filepath.Join(cacheLayout, hex.EncodeToString(sum[:16]))
}

func cacheRoot(configured string) (string, error) {
	if configured != "" {
		return absolutePath(configured)
	}
	if base, err := os.UserCacheDir(); err == nil {
		if dir := filepath.Join(base, cacheName); writable(dir) {
			return dir, nil
		}
	}
	// The name is fixed so that later runs find the cache. That also lets another
	// user create the folder first, hence the check.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("%s-%d", cacheName, os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("no folder can hold etcd's releases: %w. Set HOME or TMPDIR to a writable folder", err)
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !private(info) {
		return "", fmt.Errorf("%s cannot hold etcd's releases: it is not a folder private to this user. "+
			"Remove it, or set HOME to a writable folder", dir)
	}
	return dir, nil
}

func writable(dir string) bool {
	if os.MkdirAll(dir, 0o700) != nil {
		return false
	}
	probe, err := os.MkdirTemp(dir, ".probe")
	return err == nil && os.Remove(probe) == nil
}

// lock excludes other goroutines and processes, and ends with the process.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("creating the release cache: %w", err)
	}
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for the release cache's lock %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}

// entry is the folder of one cached release: its programs, and a SHA256SUMS of
// them that is written last.
type entry string

func (e entry) path(name string) string { return filepath.Join(string(e), name) }

func (e entry) load() (Release, bool) {
	sums := readCachedSums(e.path(sumsName))
	var r Release
	for name, program := range r.programs() {
		found, err := hashFile(e.path(name))
		if err != nil || found.SHA256 != sums[name] || !executable(found.Path) {
			return Release{}, false
		}
		*program = found
	}
	return r, true
}

// fill runs produce in a scratch folder and moves its programs into the entry.
// The caller holds the lock.
func (e entry) fill(produce func(staging string) (Release, error)) (Release, error) {
	staging := string(e) + ".partial"
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return Release{}, fmt.Errorf("preparing the release cache: %w", err)
	}
	defer func() { _ = os.RemoveAll(staging) }()
	r, err := produce(staging)
	if err != nil {
		return Release{}, err
	}
	if err := e.install(&r); err != nil {
		return Release{}, fmt.Errorf("filling the release cache: %w. Free some space, or remove %s", err, e)
	}
	return r, nil
}

// install renames file by file, so that running programs are not disturbed.
func (e entry) install(r *Release) error {
	if err := os.MkdirAll(string(e), 0o700); err != nil {
		return err
	}
	var sums strings.Builder
	for name, program := range r.programs() {
		if err := os.Rename(program.Path, e.path(name)); err != nil {
			return err
		}
		program.Path = e.path(name)
		fmt.Fprintf(&sums, "%s  %s\n", program.SHA256, name)
	}
	return os.WriteFile(e.path(sumsName), []byte(sums.String()), 0o600)
}

func anyEntryIn(versionDir string) bool {
	children, _ := os.ReadDir(versionDir) // unreadable is the same as not cached
	for _, child := range children {
		if readCachedSums(filepath.Join(versionDir, child.Name(), sumsName)) != nil {
			return true
		}
	}
	return false
}

// readCachedSums returns nil for a list that is missing or damaged.
func readCachedSums(path string) map[string]string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxSumsSize+1))
	sums, _ := parseSums(text)
	return sums
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.Mode()&0o100 != 0 || runtime.GOOS == "windows")
}
