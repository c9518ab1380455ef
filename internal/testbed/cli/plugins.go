package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
)

const pluginVersion = "0.0.1"

// Provider is a provider in this repository.
type Provider struct{ name, pkg string }

var (
	// Etcd is quorumkeep/etcd, the product.
	Etcd = Provider{"etcd", "."}
	// Testbed is quorumkeep/testbed, which serves testbed_machine.
	Testbed = Provider{"testbed", "./internal/testbed/cmd/terraform-provider-testbed"}
)

// Build builds the provider and returns a plugin folder that holds it, for NewRunner. The
// folder is named after its content, so a later build does not disturb a run in progress.
func (p Provider) Build(ctx context.Context) (plugins string, err error) {
	repository, err := cache.Repository()
	if err != nil {
		return "", err
	}
	dir, err := cache.Dir(filepath.Join("plugins", p.name))
	if err != nil {
		return "", err
	}
	err = cache.Locked(dir+".lock", func() error {
		if p == Etcd {
			if _, err := Agent(ctx); err != nil {
				return err
			}
		}
		binary := dir + ".bin"
		if err := cache.Build(ctx, repository, nil, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, p.pkg); err != nil {
			return err
		}
		content, err := os.ReadFile(binary)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(content)
		plugins = filepath.Join(dir, fmt.Sprintf("%x", sum[:8]))
		return errors.Join(p.install(binary, plugins), os.Chtimes(plugins, time.Now(), time.Now()), pruneUnused(dir))
	})
	return plugins, err
}

// LastRelease is the commit that users upgrade from.
const LastRelease = "42e50a9"

// BuildRelease is Build for the etcd provider of an earlier commit, which the repository's history must have.
func BuildRelease(ctx context.Context, commit string) (plugins string, err error) {
	repository, err := cache.Repository()
	if err != nil {
		return "", err
	}
	dir, err := cache.Dir(filepath.Join("releases", commit))
	if err != nil {
		return "", err
	}
	plugins = filepath.Join(dir, "plugins")
	return plugins, cache.Locked(dir+".lock", func() error {
		if _, err := os.Stat(Etcd.pathIn(plugins, registries[len(registries)-1])); err == nil {
			return nil
		}
		const build = `source=$(mktemp -d) && trap 'rm -rf "$source"' EXIT
git archive "$1" | tar -xC "$source" && cd "$source"
go run ./internal/agent/pack -quick
go build -buildvcs=false -ldflags='-s -w' -o "$2" .`
		binary := filepath.Join(dir, "provider")
		if err := cache.Build(ctx, repository, nil, "sh", "-ec", build, "sh", commit, binary); err != nil {
			return err
		}
		return Etcd.install(binary, plugins)
	})
}

// Agent builds etcd-agent for this machine, has the provider embed it from now on, and returns its path.
func Agent(ctx context.Context) (string, error) {
	repository, err := cache.Repository()
	if err != nil {
		return "", err
	}
	dir, err := cache.Dir("agent")
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "etcd-agent-"+runtime.GOARCH), cache.Locked(dir+".lock", func() error {
		return cache.Build(ctx, repository, nil, "go", "run", "./internal/agent/pack", "-quick")
	})
}

// BuildLauncher is Build with a script in the provider's place, which starts it. The CLI
// hashes each plugin in every command, which takes longer than most of what tests ask of it.
func (p Provider) BuildLauncher(ctx context.Context) (string, error) {
	plugins, err := p.Build(ctx)
	if err != nil {
		return "", err
	}
	launchers := plugins + "-launcher"
	return launchers, cache.Locked(filepath.Dir(plugins)+".lock", func() error {
		script := filepath.Join(filepath.Dir(plugins), "launcher.sh")
		program := strings.ReplaceAll(p.pathIn(plugins, registries[0]), "'", `'\''`)
		if err := os.WriteFile(script, []byte("#!/bin/sh\nexec '"+program+"'\n"), 0o755); err != nil {
			return err
		}
		return errors.Join(p.install(script, launchers), os.Remove(script), os.Chtimes(launchers, time.Now(), time.Now()))
	})
}

var registries = []string{"registry.terraform.io", "registry.opentofu.org"}

func (p Provider) pathIn(plugins, registry string) string {
	return filepath.Join(plugins, registry, "quorumkeep", p.name, pluginVersion, runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-"+p.name)
}

// install links rather than copies: Go replaces its output, and never writes into it.
func (p Provider) install(binary, plugins string) error {
	for _, registry := range registries {
		path := p.pathIn(plugins, registry)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.Link(binary, path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func pruneUnused(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > 12*time.Hour {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
