package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const version = "0.1.0"

func must[Value any](value Value, err error) func(*testing.T) Value {
	return func(t *testing.T) Value {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// TestInstall builds what is committed, as a release does. That takes minutes, so it is part of `make soak`.
func TestInstall(t *testing.T) {
	if !testbed.Soak() {
		t.Skip("ETCD_SOAK is not 1")
	}
	repository, clone := must(cache.Repository())(t), t.TempDir()
	run(t, clone, nil, "git", "clone", "--quiet", "file://"+repository, ".")
	ways := map[string]func(t *testing.T, plugins string){
		"from a clone": func(t *testing.T, plugins string) {
			run(t, clone, nil, "make", "install", "VERSION="+version, "PLUGIN_DIR="+plugins)
		},
		"from the package": func(t *testing.T, plugins string) {
			run(t, clone, nil, "make", "dist", "VERSION="+version)
			archive := fmt.Sprintf("terraform-provider-etcd_%s_%s_%s.zip", version, runtime.GOOS, runtime.GOARCH)
			sums := string(must(os.ReadFile(filepath.Join(clone, "dist", "terraform-provider-etcd_"+version+"_SHA256SUMS")))(t))
			for _, name := range []string{archive, "terraform-provider-etcd_" + version + "_manifest.json"} {
				if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(filepath.Join(clone, "dist", name)))(t)), name); !strings.Contains(sums, line) {
					t.Fatalf("%q is missing from:\n%s", line, sums)
				}
			}
			for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
				run(t, clone, nil, "install", "-D", filepath.Join("dist", archive), filepath.Join(plugins, registry, "quorumkeep", "etcd", archive))
			}
		},
	}
	for name, install := range ways {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			install(t, filepath.Join(home, ".terraform.d", "plugins"))
			for _, cli := range []string{"terraform-1.15.5/bin/terraform", "opentofu-1.11.5/bin/tofu"} {
				runExample(t, filepath.Join(repository, ".cache", "tools", cli), home, filepath.Join(clone, "examples", "local", "main.tf"))
			}
		})
	}
}

func runExample(t *testing.T, cli, home, example string) {
	dir := t.TempDir()
	t.Cleanup(func() { must(0, process.KillMembers(dir))(t) })
	env := []string{
		"HOME=" + home, "TF_ETCD_RELEASE_MIRROR=" + testbed.Mirror(t, mirror.V36), "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		workspace.StateKeyVariable + "=" + workspace.StateKey,
	}
	run(t, dir, nil, "cp", example, ".")
	run(t, dir, env, cli, "init", "-no-color")
	run(t, dir, env, cli, "apply", "-auto-approve")
	if output := run(t, dir, env, cli, "apply", "-auto-approve", "-no-color", "-var", "image=2"); !strings.Contains(output, "https://127.0.0.1:23024") {
		t.Fatalf("the new members are not among the endpoints:\n%s", output)
	}
	run(t, dir, env, cli, "plan", "-detailed-exitcode", "-var", "image=2")
	run(t, dir, env, cli, "destroy", "-auto-approve", "-var", "image=2")
}
