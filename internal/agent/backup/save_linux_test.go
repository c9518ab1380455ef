package backup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

func TestSnapshotThatWouldFillEtcdsDiskIsRefused(t *testing.T) {
	dir := t.TempDir()
	m := &member{Member: &local.Member{Dir: dir}, store: snapshot.Folder(t.TempDir())}
	database := filepath.Join(dir, "data", "member", "snap", "db")
	if err := errors.Join(os.MkdirAll(filepath.Dir(database), 0o700), os.WriteFile(database, []byte("small"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := m.makeRoom(t.Context(), cluster.Probe{}, snapshot.Scheduled); err != nil {
		t.Fatalf("a small database: %v", err)
	}
	// The file is sparse, so it takes no room.
	free, _ := local.FreeBytes(dir)
	if err := os.Truncate(database, 2*free); err != nil {
		t.Fatal(err)
	}
	if err := m.makeRoom(t.Context(), cluster.Probe{}, snapshot.Scheduled); err == nil || !strings.Contains(err.Error(), "too little room") {
		t.Fatalf("a database larger than the free space: %v", err)
	}
}
