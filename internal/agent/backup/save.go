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
	order := saveOrder{kind: kind, at: now, scratch: string(kind)}
	// Any other kind is kept for good, and would keep the log with it.
	if kind == snapshot.Scheduled {
		order.chain = m.presentChain(ctx)
	}
	return m.saveAs(ctx, probe, order)
}

type saveOrder struct {
	kind  snapshot.Kind
	at    time.Time
	chain string
	// scratch names a folder that no other run uses meanwhile, so whatever lies there was left by a killed one.
	scratch string
}

func (m *member) saveAs(ctx context.Context, probe cluster.Probe, order saveOrder) (string, error) {
	recipients, err := snapshot.ParseRecipients(m.schedule.Recipients...)
	if err != nil {
		return "", err
	}
	scratch := filepath.Join(m.Dir, record.BackupFolder, order.scratch)
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := m.makeRoom(ctx, probe, order.kind); err != nil {
		return "", err
	}
	began := time.Now()
	stream, err := m.Etcd.Snapshot(ctx, m.At)
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	origin := m.present(probe).Origin
	origin.Kind, origin.Time = order.kind, order.at
	saved, err := snapshot.Save(ctx, m.store, stream, snapshot.SaveOptions{
		Recipients: recipients, ScratchDir: scratch, Origin: origin, Chain: order.chain,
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
