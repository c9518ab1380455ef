package snapshot

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
)

// Local is a verified, plain snapshot on this machine.
type Local struct {
	Contents
	Path    string
	scratch string
}

// Close removes the copy, if one was made.
func (l Local) Close() { _ = os.RemoveAll(l.scratch) }

// Localize is Fetch into the temporary folder, except that a plain file in a Folder is verified where it lies.
func Localize(ctx context.Context, store Store, s Snapshot, identities ...age.Identity) (Local, error) {
	return LocalizeIn(ctx, os.TempDir(), store, s, identities...)
}

// LocalizeIn is Localize with another folder for the copy.
func LocalizeIn(ctx context.Context, parent string, store Store, s Snapshot, identities ...age.Identity) (Local, error) {
	// A bare database is copied, both to give it a checksum and because a member may still be writing to it.
	needsChecksum := s.mayLackChecksum && s.Size%sectorSize == 0
	if folder, onThisMachine := store.(Folder); onThisMachine && s.Problem == nil && !needsChecksum {
		local, plain, err := verifyInPlace(ctx, filepath.Join(string(folder), s.Name), s)
		if err != nil {
			return Local{}, fmt.Errorf("reading %s: %w", s.URL, err)
		}
		if plain {
			return local, nil
		}
	}
	dir, err := os.MkdirTemp(parent, "etcd-snapshot-")
	if err != nil {
		return Local{}, err
	}
	local := Local{Path: filepath.Join(dir, "snapshot.db"), scratch: dir}
	if local.Contents, err = fetchAfresh(ctx, store, s, local.Path, identities); err != nil {
		local.Close()
		return Local{}, err
	}
	return local, nil
}

func verifyInPlace(ctx context.Context, path string, s Snapshot) (local Local, plain bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return Local{}, false, err
	}
	defer func() { _ = file.Close() }()
	stream := bufio.NewReader(progress.Copy(ctx, "checking "+s.URL, s.Size, file))
	header, _ := stream.Peek(headerSize)
	if _, err := declaredSize(header); err != nil {
		return Local{}, false, nil //nolint:nilerr // Fetch decrypts or unpacks it, or says what is wrong
	}
	contents, err := verify(ctx, io.Discard, stream, path)
	contents, err = s.judge(contents, contents.SHA256, err)
	return Local{Contents: contents, Path: path}, true, err
}
