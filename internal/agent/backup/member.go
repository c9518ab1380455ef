package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/s3store"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// member is the member on this host, and where its snapshots go.
type member struct {
	*local.Member
	schedule cluster.Backup
	store    snapshot.Store
	// savedRevision is zero until this run has stored a snapshot.
	savedRevision int64
	savedEffort   record.Effort
}

// openMember fills in as much as it can, also when it fails.
func openMember(ctx context.Context, dir string, schedule cluster.Backup) (*member, error) {
	own, err := local.Open(dir)
	m := &member{Member: own, schedule: schedule}
	if err != nil {
		return m, err
	}
	return m, m.openStore(ctx, schedule)
}

func (m *member) openStore(ctx context.Context, schedule cluster.Backup) (err error) {
	if m.schedule = schedule; schedule.Every < time.Second {
		return errors.New("the schedule has no period. An apply sets the agent up again")
	}
	if m.store, err = OpenStore(ctx, m.Dir, schedule); err != nil {
		return err
	}
	if folder, isFolder := m.store.(snapshot.Folder); isFolder {
		if err := os.MkdirAll(string(folder), 0o700); err != nil {
			return fmt.Errorf("nothing can be stored in %s: %w", folder, err)
		}
	}
	return nil
}

// OpenStore leads to where a schedule puts the backups of the member in dir.
func OpenStore(ctx context.Context, dir string, schedule cluster.Backup) (snapshot.Store, error) {
	folder := schedule.FolderOn(cluster.Host{DataDir: dir})
	switch {
	case schedule.OnHosts():
		return snapshot.Folder(folder), nil
	case !cloud.InBucket(schedule.Destination):
		return snapshot.Folder(folder), local.MountsFor(ctx, folder)
	}
	location, err := snapshot.ParseLocation(schedule.Destination)
	if err != nil {
		return nil, err
	}
	return opener(schedule)(location), local.LoadEnvironment(local.EnvironmentFile)
}

// opener reaches any folder or bucket with the endpoint and the region of a schedule.
func opener(schedule cluster.Backup) func(snapshot.Location) snapshot.Store {
	return s3store.Config{
		Endpoint: schedule.Endpoint, PathStyle: schedule.PathStyle, Region: schedule.Region, KMSKeyID: schedule.EncryptionKey,
	}.Open
}
