package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// smallFile is above any manifest.
const smallFile = 64 << 10

// hostBackups shows folders on several hosts as one snapshot.Store, for reading.
// Names are random, so two files of one name are copies.
type hostBackups struct {
	session *Session
	files   map[string]hostFile
	// folders are those that have been added, and path is this store's place beneath each.
	folders []hostFile
	path    string
	// reading keeps the many reads of manifests within the sessions that sshd allows.
	reading sync.Mutex
}

type hostFile struct {
	snapshot.Object
	host   cluster.Host
	folder string
}

var errReadOnly = errors.New("only the hosts change their backups")

func (s *Session) newHostBackups() *hostBackups {
	return &hostBackups{session: s, files: map[string]hostFile{}}
}

// addFolder keeps the first copy of each file.
func (b *hostBackups) addFolder(ctx context.Context, h cluster.Host, folder string) error {
	added := hostFile{host: h, folder: folder}
	folder = path.Join(folder, b.path)
	return b.session.at(ctx, h, func(n *host.Node) error {
		files, err := n.ListBackups(ctx, folder)
		if err == nil && !slices.Contains(b.folders, added) {
			b.folders = append(b.folders, added)
		}
		for _, file := range files {
			if _, known := b.files[file.Name]; !known {
				b.files[file.Name] = hostFile{file, h, folder}
			}
		}
		return err
	})
}

// addHost adds the backups in a host's data_dir, and those in any other folder that its agent writes to.
func (b *hostBackups) addHost(ctx context.Context, h cluster.Host) error {
	found, err := b.session.Inspect(ctx, h)
	switch {
	case err != nil:
		return err
	case found.Volume.Unmounted:
		return errors.New("its volume is not mounted")
	case found.Backup.HasDestination() && !cloud.InBucket(found.Backup.Schedule.Destination):
		if err := b.addFolder(ctx, h, found.Backup.Schedule.Destination); err != nil {
			return err
		}
	}
	return b.addFolder(ctx, h, cluster.Backup{}.FolderOn(h))
}

// backupsOn gathers the backups on the hosts that can be read, and names the others.
func (s *Session) backupsOn(ctx context.Context, hosts []cluster.Host) (backups *hostBackups, unread []string) {
	backups = s.newHostBackups()
	seen := map[cluster.Location]bool{}
	for _, h := range hosts {
		if h.Address == "" || h.IsLocal() || seen[h.Location()] {
			continue
		}
		seen[h.Location()] = true
		if err := backups.addHost(ctx, h); err != nil {
			unread = append(unread, fmt.Sprintf("%s (%v)", h.Address, err))
		}
	}
	return backups, unread
}

// URL implements snapshot.Store, in the form that a restore's from takes.
func (b *hostBackups) URL(name string) string {
	return path.Join(cluster.FromHostBackups, b.path, name)
}

// Beneath implements snapshot.Store. It has no files until it is listed.
func (b *hostBackups) Beneath(folder string) snapshot.Store {
	return &hostBackups{session: b.session, folders: slices.Clone(b.folders), path: path.Join(b.path, folder)}
}

// List implements snapshot.Store.
func (b *hostBackups) List(ctx context.Context) (objects []snapshot.Object, _ error) {
	if b.path != "" { // the log changes from one second to the next
		b.files = map[string]hostFile{}
		for _, place := range b.folders {
			if err := b.addFolder(ctx, place.host, place.folder); err != nil {
				return nil, fmt.Errorf("listing the backups on %s: %w", place.host.Address, err)
			}
		}
	}
	for _, file := range b.files {
		objects = append(objects, file.Object)
	}
	slices.SortFunc(objects, func(a, b snapshot.Object) int { return strings.Compare(a.Name, b.Name) })
	return objects, nil
}

// Stat implements snapshot.Store.
func (b *hostBackups) Stat(_ context.Context, name string) (snapshot.Object, error) {
	file, known := b.files[name]
	if !known {
		return snapshot.Object{}, fmt.Errorf("%s: %w", b.URL(name), snapshot.ErrNotFound)
	}
	return file.Object, nil
}

// Open implements snapshot.Store.
func (b *hostBackups) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if _, err := b.Stat(ctx, name); err != nil {
		return nil, err
	}
	file := b.files[name]
	if file.Size <= smallFile {
		b.reading.Lock()
		defer b.reading.Unlock()
		content, err := ask(ctx, b.session, file.host, func(n *host.Node) (string, error) {
			return n.ReadSmallBackupFile(ctx, file.folder, name)
		})
		return io.NopCloser(strings.NewReader(content)), err
	}
	content, sink := io.Pipe()
	go func() {
		_ = sink.CloseWithError(b.session.at(ctx, file.host, func(n *host.Node) error {
			return n.ReadBackup(ctx, file.folder, name, func(content io.Reader) error {
				_, err := io.Copy(sink, content)
				return err
			})
		}))
	}()
	return content, nil
}

// Put implements snapshot.Store.
func (b *hostBackups) Put(context.Context, string, io.Reader, int64) error { return errReadOnly }

// Delete implements snapshot.Store.
func (b *hostBackups) Delete(context.Context, string) error { return errReadOnly }
