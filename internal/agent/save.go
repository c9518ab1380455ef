package agent

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// diskReserve is left free on etcd's disk, which needs room for its next two log files.
const diskReserve = 128 << 20

// save streams a snapshot from the member to the destination, and returns its URL.
func (m *member) save(ctx context.Context, probe cluster.Probe, kind snapshot.Kind, now time.Time) (string, error) {
	recipients, err := snapshot.ParseRecipients(m.schedule.Recipients...)
	if err != nil {
		return "", err
	}
	// systemd runs one agent of a kind at a time, so whatever lies here was left by a killed run.
	scratch := filepath.Join(m.dir, record.Folder, string(kind))
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := m.checkRoom(); err != nil {
		return "", err
	}
	stream, err := m.etcd.Snapshot(ctx, m.at)
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	origin := m.present(probe).Origin
	origin.Kind, origin.Time = kind, now
	saved, err := snapshot.Save(ctx, m.store, stream, snapshot.SaveOptions{Recipients: recipients, ScratchDir: scratch, Origin: origin})
	if err != nil {
		return "", err
	}
	m.savedRevision = saved.Manifest.Plain.Revision
	log.Printf("saved %s: revision %d, %d bytes", saved.URL, saved.Manifest.Plain.Revision, saved.Size)
	return saved.URL, nil
}

// present places the member among the snapshots at the destination.
func (m *member) present(probe cluster.Probe) snapshot.Present {
	roster := m.marker.Roster
	return snapshot.Present{Revision: max(probe.Revision, m.savedRevision), Origin: snapshot.Origin{
		ClusterName: roster.Name, ClusterUID: roster.UID, ClusterID: probe.ClusterID.String(), EtcdVersion: probe.Version.String(), Time: time.Now(),
		Lineage: &snapshot.Lineage{Restores: roster.Restored, HighestRevision: roster.HighestRevision()},
	}}
}

// checkRoom keeps a backup from filling the disk under the member.
func (m *member) checkRoom() error {
	data := filepath.Join(m.dir, "data")
	database, err := os.Stat(filepath.Join(data, "member", "snap", "db"))
	if err != nil {
		return err
	}
	var written []string
	folder, isFolder := m.store.(snapshot.Folder)
	if isFolder {
		written = append(written, string(folder))
	}
	if !isFolder || len(m.schedule.Recipients) > 0 {
		written = append(written, filepath.Join(m.dir, record.Folder))
	}
	var needed int64
	for _, dir := range written {
		if sameDisk(dir, data) {
			needed += database.Size()
		}
	}
	if free, known := freeBytes(data); known && needed > 0 && free < needed+diskReserve {
		return fmt.Errorf("a snapshot would leave etcd too little room: its disk has %d MiB free, and needs %d MiB. Free space under %s, or enlarge the disk",
			free>>20, (needed+diskReserve)>>20, m.dir)
	}
	return nil
}
