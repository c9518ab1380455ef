package state

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestClusterWithNoReadableMarkerIsLeftAlone(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "kept")
	pids, path := f.LocalPIDs("a"), f.MemberPath("a", "marker.json")
	sound, err := os.ReadFile(path)
	f.Succeed(err)
	f.ClusterHCL = `flags = { quota-backend-bytes = 123456789 }`
	for _, c := range []struct{ marker, cause string }{
		{`{"format": 999}`, "upgrade the provider"},
		{string(sound) + strings.Repeat(" ", record.MaxSize), "larger than"},
		{string(sound[:len(sound)/2]), "marker.json is missing or damaged"},
	} {
		f.Succeed(os.WriteFile(path, []byte(c.marker), 0o600))
		fixture.RequireText(t, f.ApplyError(), "Refusing to change", c.cause)
	}
	f.ClusterHCL = ""
	fixture.RequireText(t, f.ApplyError("-destroy"), "Cannot destroy", "marker.json is missing or damaged")
	f.RequireLocalPIDs(pids, "a")

	t.Log("the way out that the refusal gives")
	f.Apply()
	saved := filepath.Join(t.TempDir(), "saved.db")
	f.SaveWithEtcdctl(saved)
	f.CrashLocal("a")
	f.Succeed(os.Rename(f.MemberPath("a", "data"), filepath.Join(t.TempDir(), "data")))
	f.ClusterHCL = fixture.RestoreHCL("1", saved)
	f.Apply()
	f.RequireKey("key", "kept")
	f.RequireEmptyPlan()
}

func TestMovedDataIsFoundWithoutItsMarker(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	f.PutKey("key", "kept")
	ids, folder := f.RequireVoters("a"), filepath.Join(t.TempDir(), "moved")

	f.HostHCL = fmt.Sprintf("data_dir = %q", folder)
	f.KillRollAt(fixture.AnyStep+`stop "a" and move its data`, 1)
	f.Succeed(os.Remove(filepath.Join(folder, "marker.json")))

	f.Apply()
	f.RequireKey("key", "kept")
	if now := f.RequireVoters("a"); !maps.Equal(now, ids) {
		t.Fatalf("the member changed from %v to %v", ids, now)
	}
	f.RequireEmptyPlan()
}
