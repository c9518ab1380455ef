// Package rehearsal proves that the backups can be restored: it restores them beside the member, and compares the hashes.
package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/past"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// runLimit ends a run that would otherwise hold up every later one.
const runLimit = 6 * time.Hour

// Scheduled sees to the current period's rehearsal for the member in dir, and records how things stand.
func Scheduled(ctx context.Context, dir string) error {
	setup, err := record.BackupSetup.Read(dir)
	if err != nil {
		return err
	}
	every := setup.Schedule.VerifyEvery
	status, _ := record.RehearsalStatusFile.Read(dir) // there is none before the first run
	before, now := status, time.Now()
	isDone := now.Unix()/int64(every/time.Second) == status.LastSuccess.Unix()/int64(every/time.Second)
	// A rehearsal is costly, so one that has failed is not tried again at every look.
	if isDone || now.Sub(status.FailedAt).Abs() < every/5 {
		return nil
	}
	m, err := local.Open(dir)
	if err != nil || !m.InService() {
		return err
	}
	defer m.Close()
	limited, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	done, err := backup.InTurn(limited, m, setup.Schedule, "rehearsal", every, func() error {
		own, err := rehearse(limited, m, setup.Schedule)
		status.LastOwn = cmp.Or(own, status.LastOwn)
		return err
	})
	switch {
	case ctx.Err() != nil, errors.Is(err, snapshot.ErrNoSnapshots):
		return nil // a shutdown is no failure, and the backups report their own
	case err != nil:
		status.Failure, status.FailedAt = err.Error(), time.Now().UTC()
	case !done.IsZero():
		status.LastSuccess, status.Failure = done.UTC(), ""
	}
	if status == before {
		return err
	}
	return errors.Join(err, local.Write(dir, record.RehearsalStatusFile, status))
}

func rehearse(ctx context.Context, m *local.Member, schedule cluster.Backup) (result record.Rehearsal, _ error) {
	began := time.Now()
	removeLeftovers(m.Dir)
	identities, err := backup.RehearsalIdentities(schedule)
	if err != nil {
		return result, err
	}
	moment, err := past.Find(ctx, m, past.Request{From: cluster.FromBackups, Identities: identities})
	if err != nil {
		return result, err
	}
	// A compaction would make the hashes incomparable, so the cluster is asked at once, and again if need be.
	live, _ := m.Etcd.Hash(ctx, m.At, moment.Revision)
	var revision int64
	var restored cluster.Hash
	if err := moment.WithDatabase(ctx, past.Use{Purpose: "rehearsal"}, func(database host.Forwarded) (err error) {
		if err := m.CheckDefragRoom(ctx, cluster.Host{}, database.Size+host.SpareBesideMember(m.DatabaseSize())); err != nil {
			return err
		}
		revision = database.Revision
		restored, err = m.Node().Rehearse(ctx, m.Started.Config, database.SeedSource)
		return err
	}); err != nil {
		return result, err
	}
	if !live.ComparableWith(restored) || live.Sum == 0 {
		live, _ = m.Etcd.Hash(ctx, m.At, restored.Revision)
	}
	// Backups from before a restore are of another history than the cluster's, and etcd hashes no compacted revision.
	if moment.Base.Origin().ClusterID != m.Marker.Roster.ClusterID.String() || live.Sum == 0 {
		live = cluster.Hash{}
	}
	verdict, err := cluster.JudgeRehearsal(revision, restored, live)
	if err != nil {
		return result, fmt.Errorf("%s: %w", moment, err)
	}
	log.Printf("rehearsed a restore of %s: %s", moment, verdict)
	return record.Rehearsal{Revision: revision, HashCompared: live.ComparableWith(restored), Duration: time.Since(began)}, nil
}

// removeLeftovers frees the room of rehearsals that were killed. An apply may be making one too, so recent ones stay.
func removeLeftovers(dir string) {
	entries, _ := os.ReadDir(filepath.Join(dir, "restore")) // usually there is no such folder
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "rehearsal-") && time.Since(info.ModTime()) > runLimit {
			_ = os.RemoveAll(filepath.Join(dir, "restore", entry.Name())) // the next run tries again
		}
	}
}
