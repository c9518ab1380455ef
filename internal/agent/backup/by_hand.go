package backup

import (
	"cmp"
	"context"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
)

// scheduleOf is the one that the agent follows. Where backups are disabled, snapshots go to the member's own folder.
func scheduleOf(m *local.Member) cluster.Backup {
	if setup, err := record.BackupSetup.Read(m.Dir); err == nil {
		return setup.Schedule
	}
	return *cmp.Or(m.Marker.Roster.Settings.Backup, &cluster.Backup{Every: time.Hour})
}

// List gives the cluster's snapshots at its destination, the newest first, and says where that is.
func List(ctx context.Context, m *local.Member) (found []snapshot.Snapshot, where string, err error) {
	store, err := OpenStore(ctx, m.Dir, scheduleOf(m))
	if err != nil {
		return nil, "", err
	}
	found, err = snapshot.List(ctx, store, snapshot.Filter{ClusterName: m.Marker.Roster.Name})
	return found, store.URL(""), err
}

// Windows gives the spans of the continuous backup that begin at the snapshots from List.
func Windows(ctx context.Context, m *local.Member, listed []snapshot.Snapshot) ([]chain.Window, error) {
	store, err := OpenStore(ctx, m.Dir, scheduleOf(m))
	if err != nil {
		return nil, err
	}
	return chain.ListWindows(ctx, store, listed)
}

// Locate is snapshot.Locate on a host. The text may also be cluster.FromBackups.
func Locate(ctx context.Context, m *local.Member, text string) (snapshot.Store, *snapshot.Snapshot, error) {
	if text == cluster.FromBackups {
		store, err := OpenStore(ctx, m.Dir, scheduleOf(m))
		return store, nil, err
	}
	if err := local.LoadEnvironment(local.EnvironmentFile); err != nil {
		return nil, nil, err
	}
	return snapshot.Locate(ctx, opener(scheduleOf(m)), text)
}

// TakeNow saves a snapshot that retention never deletes, in a folder or else at the destination, and returns its URL.
// It asks for no quorum: what a member holds is worth keeping most when there is none.
func TakeNow(ctx context.Context, own *local.Member, folder string) (string, error) {
	unlock, err := own.Lock("etcd-agent snapshot")
	if err != nil {
		return "", err
	}
	defer unlock()
	if refusal := safety.CheckFitForUpkeep(safety.ExamineAsItStands(own.Observe(ctx))); refusal != nil {
		return "", refusal
	}
	m, schedule := &member{Member: own}, scheduleOf(own)
	schedule.Destination = cmp.Or(folder, schedule.Destination)
	if err := m.openStore(ctx, schedule); err != nil {
		return "", err
	}
	probe, err := m.Probe(ctx)
	if err != nil {
		return "", err
	}
	return m.save(ctx, probe, snapshot.Manual, time.Now())
}
