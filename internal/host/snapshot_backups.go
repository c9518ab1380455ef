package host

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// ListBackups lists the files in a folder on the machine, which need not exist.
func (n *Node) ListBackups(ctx context.Context, folder string) (files []snapshot.Object, err error) {
	output, err := n.run(ctx, script("backups-list"), nil, folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range strings.FieldsFunc(output, func(r rune) bool { return r == 0 }) {
		fields := strings.SplitN(entry, " ", 3)
		var size, modified int64
		if _, err := fmt.Sscan(entry, &size, &modified); err != nil || len(fields) != 3 {
			return nil, fmt.Errorf("unexpected output from stat: %q", entry)
		}
		if snapshot.CheckName(fields[2]) == nil {
			files = append(files, snapshot.Object{Name: fields[2], Size: size, Modified: time.Unix(modified, 0)})
		}
	}
	return files, nil
}

// ReadBackup streams a file that ListBackups gave.
func (n *Node) ReadBackup(ctx context.Context, folder, name string, read func(io.Reader) error) error {
	return n.stream(ctx, `cat "$1"`, read, path.Join(folder, name))
}

// ReadSmallBackupFile is for the many manifests. It takes one round trip, where a stream needs a session of its own.
func (n *Node) ReadSmallBackupFile(ctx context.Context, folder, name string) (string, error) {
	return n.run(ctx, `cat "$1"`, nil, path.Join(folder, name))
}

// ReceiveBackup stores a file with a known SHA-256 in a folder.
// Like the agent, it leaves etcd room for its log and for a defragmentation.
func (n *Node) ReceiveBackup(
	ctx context.Context, folder string, file snapshot.Object, sha256 string, content io.Reader,
) error {
	return n.do(ctx, restoreScript(script("backups-receive")), content, folder, file.Name, sha256,
		kibibytes(2*file.Size+logRoom))
}
