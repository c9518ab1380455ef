package backup

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

// This file is where the snapshots meet the continuous backup.

// LogOf describes a member's log for package chain.
func LogOf(m *local.Member, id cluster.ID, applied cluster.LogEnd) chain.Member {
	return chain.Member{
		ClusterUID: m.Marker.Roster.UID, ClusterID: id.String(), DataDir: filepath.Join(m.Dir, "data"), Applied: applied,
	}
}

// presentChain is the chain that this member's log goes on from, or empty. A snapshot does not depend on having one.
func (m *member) presentChain(ctx context.Context) string {
	if !m.schedule.Continuous {
		return ""
	}
	catalog, listErr := chain.List(ctx, m.store)
	first, firstErr := m.Probe(ctx)
	second, secondErr := m.Probe(ctx)
	if cmp.Or(listErr, firstErr, secondErr) != nil {
		return ""
	}
	applied := cluster.LogEnd{Index: first.Applied, Term: second.Term}
	writer, err := catalog.Resume(ctx, LogOf(m.Member, first.ClusterID, applied), nil)
	if err != nil {
		return ""
	}
	defer writer.Close()
	return writer.Chain()
}

// TakeBase saves a snapshot for a chain to start from. It counts as a scheduled backup.
func TakeBase(ctx context.Context, dir string, schedule cluster.Backup, chainID string) error {
	m, err := openMember(ctx, dir, schedule)
	if err != nil {
		return err
	}
	defer m.Close()
	probe, err := m.Probe(ctx)
	if err != nil {
		return err
	}
	if _, err := m.storedAt(ctx, period{}, probe); err != nil {
		return err
	}
	_, err = m.saveAs(ctx, probe, saveOrder{kind: snapshot.Scheduled, at: time.Now(), chain: chainID, scratch: "base"})
	return err
}

// pruneTo deletes snapshots, and then the part of the log that only they led to.
func (m *member) pruneTo(ctx context.Context, probe cluster.Probe, limit snapshot.Retention) ([]snapshot.Snapshot, error) {
	deleted, err := snapshot.Prune(ctx, m.store, m.present(probe), limit)
	hadLog := slices.ContainsFunc(deleted, func(s snapshot.Snapshot) bool { return s.Manifest.Chain != "" })
	if err != nil || !hadLog && !m.schedule.Continuous {
		return deleted, err
	}
	catalog, err := chain.List(ctx, m.store)
	if err != nil {
		return deleted, err
	}
	left, err := snapshot.List(ctx, m.store, snapshot.Filter{ClusterUID: m.Marker.Roster.UID})
	if _, superseded := m.present(probe).SupersededBy(left); err != nil || superseded {
		return deleted, err
	}
	return deleted, catalog.Prune(ctx, m.Marker.Roster.UID, left, time.Now(), m.schedule.Continuous)
}

// CheckRoomForLog keeps a log on etcd's own disk from taking the room that etcd and the next snapshot need.
func CheckRoomForLog(m *local.Member, store snapshot.Store) error {
	folder, isFolder := store.(snapshot.Folder)
	data := filepath.Join(m.Dir, "data")
	free, known := local.FreeBytes(data)
	needed := 2*local.DiskReserve + 3*m.DatabaseSize()
	if isFolder && known && free < needed && local.SameDisk(string(folder), data) {
		return fmt.Errorf("the log would leave etcd too little room: its disk has %d MiB free, and needs %d MiB. "+
			"Free space there, keep fewer backups, or give them a destination elsewhere", free>>20, needed>>20)
	}
	return nil
}
