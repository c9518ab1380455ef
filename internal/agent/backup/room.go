package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// room is how things stand on etcd's disk, in bytes.
type room struct {
	free, database int64
	// needed is what a snapshot takes of this disk while it is saved.
	needed int64
	// shared is set if the backups stay on this disk. held is then their size, and newest that of the newest.
	shared       bool
	held, newest int64
}

// reserve is what a snapshot must leave free.
// One that stays must also leave room for the copy that a defragmentation makes.
func (r room) reserve() int64 {
	if r.shared {
		return local.DiskReserve + r.database
	}
	return local.DiskReserve
}

// share is what backups may take: half of what etcd can spare.
// The other half is for it to grow into until the next run.
func (r room) share() int64 { return (r.free + r.held - r.reserve()) / 2 }

// check fails unless a snapshot fits, once some bytes have been freed.
func (r room) check(freed int64) error {
	if r.needed > 0 && r.free+freed < r.needed+r.reserve() {
		return fmt.Errorf("a snapshot would leave etcd too little room: its disk has %d MiB free, and needs %d MiB. "+
			"Free space there, enlarge the disk, or give the backup block a destination elsewhere", r.free>>20,
			(r.needed+r.reserve()-freed)>>20)
	}
	return nil
}

// checkForNext counts on the room of every backup but the newest, which stays until it has a successor.
func (r room) checkForNext() error { return r.check(r.held - r.newest) }

// lastBackupStarves reports a disk that is as good as full, and would not be without the backups.
func (r room) lastBackupStarves() bool {
	return r.free < local.DiskReserve && r.free+r.held >= local.DiskReserve
}

// measureRoom also works before the member has data. It gives the zero room for a disk that does not tell its size.
func (m *member) measureRoom(ctx context.Context) (room, error) {
	var r room
	disk := filepath.Join(m.Dir, "data")
	switch database, err := os.Stat(filepath.Join(disk, "member", "snap", "db")); {
	case errors.Is(err, fs.ErrNotExist):
		disk, r.database = m.Dir, 1
	case err != nil:
		return r, err
	default:
		r.database = database.Size()
	}
	var known bool
	if r.free, known = local.FreeBytes(disk); !known {
		return room{}, nil
	}
	folder, isFolder := m.store.(snapshot.Folder)
	if usesScratch := !isFolder || len(m.schedule.Recipients) > 0; usesScratch &&
		local.SameDisk(filepath.Join(m.Dir, record.BackupFolder), disk) {
		r.needed += r.database
	}
	if r.shared = isFolder && local.SameDisk(string(folder), disk); !r.shared {
		return r, nil
	}
	r.needed += r.database
	stored, err := snapshot.List(ctx, m.store, snapshot.Filter{ClusterUID: m.Marker.Roster.UID})
	for _, s := range stored {
		if isBackup(s) {
			if r.held == 0 {
				r.newest = s.Size
			}
			r.held += s.Size
		}
	}
	return r, err
}

// makeRoom keeps a snapshot from filling the disk under the member. A scheduled one may displace older ones.
func (m *member) makeRoom(ctx context.Context, probe cluster.Probe, kind snapshot.Kind) error {
	r, err := m.measureRoom(ctx)
	if err != nil {
		return err
	}
	if kind == snapshot.Scheduled && r.shared && r.checkForNext() == nil {
		if err := m.shrinkTo(ctx, probe, snapshot.Retention{Bytes: max(1, r.share()-r.needed)}); err != nil {
			return err
		}
		if r, err = m.measureRoom(ctx); err != nil {
			return err
		}
	}
	return r.check(0)
}

// giveWay hands room back when the database, or anything else on its disk, has grown since the backups were taken.
func (m *member) giveWay(ctx context.Context) error {
	r, err := m.measureRoom(ctx)
	if err != nil || r.held == 0 || r.held <= r.share() {
		return err
	}
	// While the member is in trouble, any of its backups may be about to be needed.
	probe, err := m.Probe(ctx)
	if err != nil || probe.Unreadable != "" {
		return nil //nolint:nilerr // the next backup reports that
	}
	if err := m.shrinkTo(ctx, probe, snapshot.Retention{Bytes: max(1, r.share())}); err != nil {
		return err
	}
	if r, err = m.measureRoom(ctx); err != nil || !r.lastBackupStarves() {
		return err
	}
	if err := m.shrinkTo(ctx, probe, snapshot.Retention{None: true}); err != nil {
		return err
	}
	return fmt.Errorf("etcd's disk had only %d MiB free, so the last backup in %s had to go. "+
		"Free space there, or enlarge the disk", r.free>>20, m.store.URL(""))
}

func (m *member) shrinkTo(ctx context.Context, probe cluster.Probe, limit snapshot.Retention) error {
	deleted, err := m.pruneTo(ctx, probe, limit)
	for _, s := range deleted {
		log.Printf("deleted %s, to leave etcd room", s.URL)
	}
	return err
}
