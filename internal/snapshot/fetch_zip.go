package snapshot

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
)

const (
	maxZipEntries = 100
	// maxZipIndex bounds memory: package zip loads the whole index before its entries can be counted.
	maxZipIndex = 1 << 20

	zipEncryptedFlag = 1
)

var errLargeZipIndex = fmt.Errorf("%w: it is a zip with more than %d entries, or an index of more than %d MiB. "+
	"Take the snapshot out, and name that", ErrArchiveLimit, maxZipEntries, maxZipIndex>>20)

// unzip receives the one database in a zip. k3s writes it alone, and RKE beside the cluster's state file.
// No entry's name is ever used as a path.
func (in intake) unzip(ctx context.Context, from io.Reader) (Contents, error) {
	// A zip's index is at its end, so it cannot be read as a stream.
	spool, err := newScratch(in.to.dir)
	if err != nil {
		return Contents{}, err
	}
	defer spool.discard()
	size, err := io.Copy(spool, from)
	if err != nil {
		return Contents{}, err
	}
	entries, err := readZipIndex(spool.file, size)
	if err != nil {
		return Contents{}, err
	}
	entry, err := onlyDatabase(entries)
	if err != nil {
		return Contents{}, err
	}
	unpacked, err := entry.Open()
	if err != nil {
		return Contents{}, archiveError(err)
	}
	defer func() { _ = unpacked.Close() }()
	return in.receive(ctx, in.limited(unpacked))
}

func readZipIndex(file io.ReaderAt, size int64) ([]*zip.File, error) {
	rationed := &rationedFile{file: file, left: maxZipIndex}
	archive, err := zip.NewReader(rationed, size)
	switch {
	case errors.Is(err, zip.ErrFormat):
		return nil, fmt.Errorf("%w: it begins like a zip, but lacks the index that ends one. "+
			"Copy it again, or use another snapshot", ErrTruncated)
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // RKE's names are absolute
		return nil, archiveError(err)
	case len(archive.File) > maxZipEntries:
		return nil, errLargeZipIndex
	}
	rationed.left = math.MaxInt64 // the entries are read through it too
	return archive.File, nil
}

type rationedFile struct {
	file io.ReaderAt
	left int64
}

func (r *rationedFile) ReadAt(p []byte, at int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errLargeZipIndex
	}
	return r.file.ReadAt(p, at)
}

func onlyDatabase(entries []*zip.File) (*zip.File, error) {
	var found *zip.File
	for _, entry := range entries {
		switch isDatabase, err := holdsDatabase(entry); {
		case err != nil:
			return nil, err
		case isDatabase && found != nil:
			return nil, fmt.Errorf("%w: it is a zip of several databases, such as %.100q and %.100q. "+
				"Take out the one you want, and name that", ErrNotSnapshot, found.Name, entry.Name)
		case isDatabase:
			found = entry
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%w: it is a zip, and no file in it begins like a database", ErrNotSnapshot)
	}
	return found, nil
}

func holdsDatabase(entry *zip.File) (bool, error) {
	readable := entry.Method == zip.Store || entry.Method == zip.Deflate
	if !readable || entry.Flags&zipEncryptedFlag != 0 {
		return false, fmt.Errorf("%w: %.100q in the zip has a password, or a compression other than deflate. "+
			"Unpack it first", ErrNotSnapshot, entry.Name)
	}
	unpacked, err := entry.Open()
	if err != nil {
		return false, archiveError(err)
	}
	defer func() { _ = unpacked.Close() }()
	header, err := io.ReadAll(io.LimitReader(unpacked, headerSize))
	return beginsLikeDatabase(header), archiveError(err)
}

func isZipDamage(err error) bool {
	return errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat)
}
