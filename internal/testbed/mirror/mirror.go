// Package mirror builds etcd from the modules pinned under tools/etcd and packs it like
// etcd's own releases, so that tests and the demo need no download site.
package mirror

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
)

// The tested versions. Each has a module in tools/etcd.
const (
	V35         = "3.5.37"
	V36Previous = "3.6.17"
	V36         = "3.6.18"
	V37         = "3.7.5"
)

// Early releases, which lack fixes that the provider has to allow for. Only the soak builds them.
const (
	V35Early = "3.5.9"
	V36Early = "3.6.0"
)

// Versions returns every tested version, the most used first.
func Versions() []string { return append(Minors(), V36Previous, V35Early, V36Early) }

// Minors returns one version of each minor, which is all that the quick suite needs.
func Minors() []string { return []string{V36, V37, V35} }

// Platform is a target in Go's words.
type Platform struct{ OS, Arch string }

// Native returns the platform of this process.
func Native() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

// programs maps each program of a release to its main package.
var programs = map[string]string{
	"etcd":    "go.etcd.io/etcd/server/v3",
	"etcdctl": "go.etcd.io/etcd/etcdctl/v3",
	"etcdutl": "go.etcd.io/etcd/etcdutl/v3",
}

// Build adds the versions that are missing or stale to the cached mirror, and returns its folder.
func Build(ctx context.Context, platform Platform, versions ...string) (string, error) {
	dir, err := cache.Dir("mirror")
	if err != nil {
		return "", err
	}
	for _, version := range versions {
		if !slices.Contains(Versions(), version) {
			return "", fmt.Errorf("etcd %q is not pinned in tools/etcd: choose from %s", version, strings.Join(Versions(), ", "))
		}
		if err := (release{version, platform}).ensure(ctx, dir); err != nil {
			return "", fmt.Errorf("building etcd %s: %w", version, err)
		}
	}
	return dir, nil
}

// Export builds the versions and copies them into a mirror at dir, keeping what else it holds.
func Export(ctx context.Context, dir string, platform Platform, versions ...string) error {
	cached, err := Build(ctx, platform, versions...)
	if err != nil {
		return err
	}
	for _, version := range versions {
		r := release{version, platform}
		archive, err := os.ReadFile(r.archive(cached))
		if err != nil {
			return err
		}
		if err := r.publish(dir, archive); err != nil {
			return err
		}
	}
	return nil
}

// Binary returns the path of etcd, etcdctl or etcdutl for this machine, building it if need be.
func Binary(ctx context.Context, version, program string) (string, error) {
	if _, err := Build(ctx, Native(), version); err != nil {
		return "", err
	}
	dir, err := release{version, Native()}.binaries()
	return filepath.Join(dir, program), err
}

type release struct {
	version  string
	platform Platform
}

func (r release) name() string {
	return fmt.Sprintf("etcd-v%s-%s-%s", r.version, r.platform.OS, r.platform.Arch)
}

func (r release) binaries() (string, error) { return cache.Dir(filepath.Join("etcd", r.name())) }

func (r release) zipped() bool { return r.platform.OS != "linux" }

func (r release) archive(mirror string) string {
	extension := ".tar.gz"
	if r.zipped() {
		extension = ".zip"
	}
	return filepath.Join(mirror, "v"+r.version, r.name()+extension)
}

func (r release) ensure(ctx context.Context, mirror string) error {
	repository, err := cache.Repository()
	if err != nil {
		return err
	}
	module := filepath.Join(repository, "tools", "etcd", "v"+r.version)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return err
	}
	binaries, err := r.binaries()
	if err != nil {
		return err
	}
	stampFile, stamp := binaries+".stamp", fmt.Appendf(nil, "v1 %x\n", sha256.Sum256(pins))

	// One lock for all platforms of a version, because they share SHA256SUMS.
	return cache.Locked(filepath.Join(filepath.Dir(binaries), r.version+".lock"), func() error {
		built, _ := os.ReadFile(stampFile)
		if _, err := os.Stat(r.archive(mirror)); err == nil && bytes.Equal(built, stamp) {
			return nil
		}
		env := []string{"CGO_ENABLED=0", "GOWORK=off", "GOOS=" + r.platform.OS, "GOARCH=" + r.platform.Arch}
		for program, pkg := range programs {
			output := filepath.Join(binaries, program)
			if err := cache.Build(ctx, module, env, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, pkg); err != nil {
				return err
			}
		}
		pack := packTar
		if r.zipped() {
			pack = packZip
		}
		archive, err := pack(binaries)
		if err != nil {
			return err
		}
		if err := r.publish(mirror, archive); err != nil {
			return err
		}
		return os.WriteFile(stampFile, stamp, 0o644)
	})
}

// publish stores the archive and lists every archive of its version in SHA256SUMS.
func (r release) publish(mirror string, archive []byte) error {
	dir := filepath.Dir(r.archive(mirror))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := replaceFile(r.archive(mirror), archive); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "etcd-") {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
	}
	return replaceFile(filepath.Join(dir, "SHA256SUMS"), sums)
}

// replaceFile never shows half a file to a test that is reading the mirror.
func replaceFile(path string, content []byte) error {
	partial := filepath.Join(filepath.Dir(path), ".partial")
	if err := os.WriteFile(partial, content, 0o644); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
