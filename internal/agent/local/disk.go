package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// DiskReserve is left free on etcd's disk, which needs room for its next two log files.
const DiskReserve = 128 << 20

// CheckDefragRoom implements engine.Space for this host.
func (m *Member) CheckDefragRoom(_ context.Context, _ cluster.Host, size int64) error {
	if free, known := FreeBytes(filepath.Join(m.Dir, "data")); known && free < size+DiskReserve {
		return fmt.Errorf(
			"a second copy of the database would leave etcd too little room: its disk has %s free, and needs %s. "+
				"Free space under %s, or enlarge the disk",
			cluster.Mebibytes(free), cluster.Mebibytes(size+DiskReserve), m.Dir)
	}
	return nil
}

// DatabaseSize is that of the member's file, or zero if it has none.
func (m *Member) DatabaseSize() int64 {
	if database, err := os.Stat(filepath.Join(m.Dir, "data", "member", "snap", "db")); err == nil {
		return database.Size()
	}
	return 0
}
