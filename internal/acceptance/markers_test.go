package acceptance_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestClusterWithNoReadableMarkerIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	f.putKey("key", "kept")
	pids, path := f.localPIDs("a"), f.memberPath("a", "marker.json")
	sound, err := os.ReadFile(path)
	f.succeed(err)
	f.ClusterHCL = `flags = { quota-backend-bytes = 123456789 }`
	for _, c := range []struct{ marker, cause string }{
		{`{"format": 999}`, "upgrade the provider"},
		{string(sound) + strings.Repeat(" ", record.MaxSize), "larger than"},
		{string(sound[:len(sound)/2]), "marker.json is missing or damaged"},
	} {
		f.succeed(os.WriteFile(path, []byte(c.marker), 0o600))
		requireText(t, f.ApplyError(), "Refusing to change", c.cause)
	}
	f.ClusterHCL = ""
	requireText(t, f.ApplyError("-destroy"), "Cannot destroy", "marker.json is missing or damaged")
	f.requireLocalPIDs(pids, "a")

	t.Log("the way out that the refusal gives")
	f.Apply()
	saved := filepath.Join(t.TempDir(), "saved.db")
	f.saveWithEtcdctl(saved)
	f.crashLocal("a")
	f.succeed(os.Rename(f.memberPath("a", "data"), filepath.Join(t.TempDir(), "data")))
	f.ClusterHCL = restoreHCL("1", saved)
	f.Apply()
	f.requireKey("key", "kept")
	f.RequireEmptyPlan()
}
