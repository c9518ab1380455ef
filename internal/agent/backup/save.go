package backup

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// save streams a snapshot from the member to the destination, and returns its URL.
func (m *member) save(ctx context.Context, probe cluster.Probe, kind snapshot.Kind, now time.Time) (string, error) {
	recipients, err := snapshot.ParseRecipients(m.schedule.Recipients...)
	if err != nil {
		return "", err
	}
	// Scheduled runs follow one another, and the others hold the host's lock, so whatever lies here was left by a killed run.
	scratch := filepath.Join(m.Dir, record.BackupFolder, string(kind))
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := m.makeRoom(ctx, probe, kind); err != nil {
		return "", err
	}
	began := time.Now()
	stream, err := m.Etcd.Snapshot(ctx, m.At)
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	origin := m.present(probe).Origin
	origin.Kind, origin.Time = kind, now
	saved, err := snapshot.Save(ctx, m.store, stream, snapshot.SaveOptions{
		Recipients: recipients, ScratchDir: scratch, Origin: origin,
	})
	if err != nil {
		return "", err
	}
	m.savedRevision = saved.Manifest.Plain.Revision
	m.savedEffort = record.Effort{Bytes: saved.Size, Duration: time.Since(began)}
	log.Printf("saved %s: revision %d, %d bytes", saved.URL, saved.Manifest.Plain.Revision, saved.Size)
	return saved.URL, nil
}

// present describes the member, for comparing it with the snapshots at the destination.
func (m *member) present(probe cluster.Probe) snapshot.Present {
	origin := OriginOf(m.Marker.Roster, probe.ClusterID)
	origin.EtcdVersion = probe.Version.String()
	return snapshot.Present{Revision: max(probe.Revision, m.savedRevision), Origin: origin}
}

// OriginOf says which cluster, and which of its histories, a snapshot taken now would be of.
func OriginOf(roster cluster.Roster, id cluster.ID) snapshot.Origin {
	return snapshot.Origin{
		ClusterName: roster.Name, ClusterUID: roster.UID, ClusterID: id.String(), Time: time.Now(),
		Lineage: &snapshot.Lineage{Restores: roster.Restored, HighestRevision: roster.HighestRevision()},
	}
}
