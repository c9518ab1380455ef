package release

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Real archives are about 25 MB, and hold a few dozen files of 70 MB in all.
const (
	maxArchiveSize  = 256 << 20
	maxProgramSize  = 256 << 20
	maxUnpackedSize = 1 << 30
	maxEntries      = 10_000
)

var errTooManyEntries = fmt.Errorf("it holds more than %d files", maxEntries)

// programs maps each program's file name to its place in the release.
func (r *Release) programs() map[string]*Binary {
	return map[string]*Binary{"etcd": &r.Etcd, "etcdctl": &r.Etcdctl, "etcdutl": &r.Etcdutl}
}

type archiveEntry struct {
	name string
	info fs.FileInfo
	open func() (io.ReadCloser, error)
}

// unpack writes the three programs into dir. No name from the archive is ever
// used as a path.
func unpack(ctx context.Context, archive, dir string) (Release, error) {
	walk := walkTar
	if strings.HasSuffix(archive, ".zip") {
		walk = walkZip
	}
	var r Release
	err := walk(archive, func(e archiveEntry) error { return r.take(ctx, e, dir) })
	if err != nil {
		return Release{}, fmt.Errorf("unpacking %s: %w", filepath.Base(archive), err)
	}
	for _, name := range []string{"etcd", "etcdctl", "etcdutl"} {
		if r.programs()[name].Size == 0 {
			return Release{}, fmt.Errorf("%s does not hold %s; use an archive laid out like etcd's own",
				filepath.Base(archive), name)
		}
	}
	return r, nil
}

func (r *Release) take(ctx context.Context, e archiveEntry, dir string) error {
	clean := path.Clean(e.name)
	name := path.Base(clean)
	program := r.programs()[name]
	switch {
	case !fs.ValidPath(clean):
		return fmt.Errorf("%q points outside the archive", e.name)
	case program == nil || e.info.IsDir() || strings.Count(clean, "/") > 1:
		return ctx.Err()
	case !e.info.Mode().IsRegular():
		return fmt.Errorf("%q is not a regular file", e.name)
	case program.Path != "":
		return fmt.Errorf("it holds %s twice", name)
	case e.info.Size() > maxProgramSize:
		return fmt.Errorf("%q: %w of %d bytes", e.name, errTooLarge, maxProgramSize)
	}
	content, err := e.open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	*program, err = writeFile(ctx, filepath.Join(dir, name), content, maxProgramSize, 0o755)
	return err
}

func walkTar(archive string, visit func(archiveEntry) error) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	inflated, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	entries := tar.NewReader(limit(inflated, maxUnpackedSize))
	open := func() (io.ReadCloser, error) { return io.NopCloser(entries), nil }
	for range maxEntries + 1 {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(archiveEntry{header.Name, header.FileInfo(), open}); err != nil {
			return err
		}
	}
	return errTooManyEntries
}

func walkZip(archive string, visit func(archiveEntry) error) error {
	entries, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer func() { _ = entries.Close() }()
	if len(entries.File) > maxEntries {
		return errTooManyEntries
	}
	for _, file := range entries.File {
		if err := visit(archiveEntry{file.Name, file.FileInfo(), file.Open}); err != nil {
			return err
		}
	}
	return nil
}
