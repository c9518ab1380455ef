package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// SnapshotAccess is how this machine reaches stored snapshots.
type SnapshotAccess struct {
	Open func(snapshot.Location) snapshot.Store
	// Identities decrypt them.
	Identities []age.Identity
}

// StoreOf opens the folder or prefix that holds a file, and gives the file's name there.
func (a SnapshotAccess) StoreOf(url string) (snapshot.Store, string, error) {
	location, err := snapshot.ParseLocation(url)
	if err != nil {
		return nil, "", err
	}
	parent, name := location.Split()
	return a.Open(parent), name, nil
}

// WithKeyAdvice says where the key goes, if a snapshot could not be decrypted.
func WithKeyAdvice(err error) error {
	if errors.Is(err, snapshot.ErrWrongKey) {
		return fmt.Errorf("%w\nPrivate keys go in the provider's snapshot_identities", err)
	}
	return err
}

// LocateSnapshot is snapshot.Locate for a restore's from, which may also mean the hosts' own backups.
// It names the hosts that it could not read.
func (s *Session) LocateSnapshot(
	ctx context.Context, from string, hosts []cluster.Host,
) (store snapshot.Store, named *snapshot.Snapshot, unread []string, err error) {
	name, onHosts := cluster.HostBackupName(from)
	if !onHosts {
		store, named, err = snapshot.Locate(ctx, s.config.Snapshots.Open, from)
		return store, named, nil, err
	}
	store, unread = s.backupsOn(ctx, hosts)
	if name == "" {
		return store, nil, unread, nil
	}
	found, err := snapshot.Stat(ctx, store, name)
	return store, &found, unread, err
}

// storeToRestore opens the store of the snapshot that a plan named.
func (s *Session) storeToRestore(ctx context.Context, url string) (snapshot.Store, string, error) {
	name, onHosts := cluster.HostBackupName(url)
	if !onHosts {
		return s.config.Snapshots.StoreOf(url)
	}
	store, unread := s.backupsOn(ctx, s.BackupHosts)
	if _, err := store.Stat(ctx, name); err != nil {
		return nil, "", fmt.Errorf("%w%s", err, UnreadNote(unread))
	}
	return store, name, nil
}

// UnreadNote names the hosts whose backups could not be read, to follow a message.
func UnreadNote(unread []string) string {
	if len(unread) == 0 {
		return ""
	}
	return "\nThese hosts could not be read, and may hold other backups, newer ones too: " +
		strings.Join(unread, "; ") + "."
}

// Rehearse restores a snapshot into a scratch process on the host, and returns the hash of its keys.
func (s *Session) Rehearse(
	ctx context.Context, h cluster.Host, process cluster.ProcessConfig, local snapshot.Local,
) (cluster.Hash, error) {
	return withSource(h, local, func(source host.SeedSource) (cluster.Hash, error) {
		return ask(ctx, s, h, func(n *host.Node) (cluster.Hash, error) { return n.Rehearse(ctx, process, source) })
	})
}
