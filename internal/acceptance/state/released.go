package state

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const releasedRoot = "/tmp/etcd-released"

func tarball(t *testing.T, args ...string) {
	if output, err := exec.CommandContext(t.Context(), "tar", args...).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
}

// inReleasedRoot gives one run at a time the folder that the archives' markers name.
func inReleasedRoot(t *testing.T, work func(w *workspace.Workspace)) {
	w := workspace.New(t)
	w.Unsetenv(workspace.StateKeyVariable) // the first release stored its CA's key readable, which must block nothing
	fixture.NoError(t, cache.Locked(releasedRoot+".lock", func() error {
		fixture.NoError(t, os.RemoveAll(releasedRoot))
		fixture.NoError(t, os.Mkdir(releasedRoot, 0o700))
		defer func() {
			fixture.NoError(t, process.KillMembers(releasedRoot))
			fixture.NoError(t, os.RemoveAll(releasedRoot))
		}()
		work(w)
		return nil
	}))
}

// TestWhatReleasesStoredStillOpens takes each release's configuration, state, hosts' folders and snapshot, none of which may ever be changed.
func TestWhatReleasesStoredStillOpens(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/released/*.tar.gz")
	if err != nil || len(archives) == 0 {
		t.Fatalf("found %q, %v", archives, err)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			inReleasedRoot(t, func(w *workspace.Workspace) {
				tarball(t, "-xzf", archive, "--no-same-owner", "-C", releasedRoot)
				for _, name := range []string{"main.tf", "terraform.tfstate"} {
					content, err := os.ReadFile(filepath.Join(releasedRoot, name))
					fixture.NoError(t, err)
					w.WriteFile(name, string(content))
				}
				id, latest := w.OutputString("cluster_id"), w.OutputString("latest")
				// Only time can call for a change: a renewal, a year after the release.
				w.RequireEmptyPlan("-refresh=false", "-target=etcd_member.b", "-target=etcd_user.one", "-target=etcd_snapshot.one")

				for _, step := range w.Apply().Steps() {
					if !strings.HasPrefix(step, "prepare etcd") && !strings.HasPrefix(step, "start ") && !strings.HasPrefix(step, "record") && !strings.HasPrefix(step, "issue certificates") {
						t.Errorf("the members were only stopped, but the apply had to %s", step)
					}
				}
				w.RequireEmptyPlan()
				kept, err := w.Cluster().Client(t).Get(t.Context(), "/kept")
				if fixture.NoError(t, err); len(kept.Kvs) != 1 || w.OutputString("cluster_id") != id || w.OutputString("latest") != latest {
					t.Errorf("found the keys %v in cluster %s, with the snapshot %s", kept.Kvs, w.OutputString("cluster_id"), w.OutputString("latest"))
				}
			})
		})
	}
}

// TestArchiveARelease adds the archive of the version that ETCD_ARCHIVE_RELEASE names.
func TestArchiveARelease(t *testing.T) {
	version := os.Getenv("ETCD_ARCHIVE_RELEASE")
	if version == "" {
		t.Skip("ETCD_ARCHIVE_RELEASE names no version")
	}
	inReleasedRoot(t, func(w *workspace.Workspace) {
		config, err := os.ReadFile("testdata/released/main.tf")
		fixture.NoError(t, err)
		w.WriteFile("main.tf", string(config))
		w.Apply()
		w.RequireEmptyPlan()
		w.Apply("-refresh-only")
		fixture.NoError(t, process.KillMembers(releasedRoot))
		tarball(t, "-czf", "testdata/released/"+version+".tar.gz", "--sparse", "--owner=0", "--group=0", "--numeric-owner", "--exclude=bin", "--exclude=lock", "--exclude=*.log", "--exclude=*.tmp",
			"-C", releasedRoot, ".", "-C", w.Dir, "main.tf", "terraform.tfstate")
	})
}
