package recovery

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/snapshottest"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestRestoreFromArchivesAndABareDatabase(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		fixture.NoError(t, err)
		return data
	}
	keep := func(name string, data []byte) string {
		fixture.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o600))
		return filepath.Join(folder, name)
	}
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	save := func(value string) []byte {
		f.PutKey("key", value)
		path := filepath.Join(t.TempDir(), "snapshot")
		f.SaveWithEtcdctl(path)
		return read(path)
	}
	gzipped := keep("etcd.db.gz", snapshottest.Gzip(t, save("gzip")))
	zipped := keep("rke.zip", snapshottest.Zip(t,
		snapshottest.Entry{Name: "/backup/rke", Data: save("zip")},
		snapshottest.Entry{Name: "/etc/kubernetes/rke.rkestate", Data: []byte("{}")}))
	save("bare") // which makes etcd commit the key to its database
	f.CrashLocal("a")
	bare := keep("db", read(f.MemberPath("a", "data", "member", "snap", "db")))

	for _, archive := range []struct{ value, path string }{{"gzip", gzipped}, {"zip", zipped}} {
		f.ClusterHCL = fixture.RestoreHCL(archive.value, archive.path)
		f.Apply()
		f.RequireKey("key", archive.value)
	}

	f.ClusterHCL = fixture.RestoreHCL("bare", bare)
	fixture.RequireText(t, f.PlanError(), "looks like a copy of a member's member/snap/db", "allow_missing_checksum = true")
	f.ClusterHCL = fixture.RestoreHCL("bare", bare, "allow_missing_checksum = true")
	plan := f.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), "a damaged value goes unnoticed")
	f.Apply(plan.File)
	f.RequireKey("key", "bare")
	f.RequireCalmPlan()
}
