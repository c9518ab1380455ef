package agent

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
	// systemd runs one agent of a kind at a time, so whatever lies here was left by a killed run.
	scratch := filepath.Join(m.dir, record.BackupFolder, string(kind))
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := m.makeRoom(ctx, probe, kind); err != nil {
		return "", err
	}
	stream, err := m.etcd.Snapshot(ctx, m.at)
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
	log.Printf("saved %s: revision %d, %d bytes", saved.URL, saved.Manifest.Plain.Revision, saved.Size)
	return saved.URL, nil
}

// present describes the member, for comparing it with the snapshots at the destination.
func (m *member) present(probe cluster.Probe) snapshot.Present {
	roster := m.marker.Roster
	return snapshot.Present{Revision: max(probe.Revision, m.savedRevision), Origin: snapshot.Origin{
		ClusterName: roster.Name, ClusterUID: roster.UID, ClusterID: probe.ClusterID.String(),
		EtcdVersion: probe.Version.String(), Time: time.Now(),
		Lineage: &snapshot.Lineage{Restores: roster.Restored, HighestRevision: roster.HighestRevision()},
	}}
}
