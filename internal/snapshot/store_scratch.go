package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

const (
	scratchPattern = ".etcd-snapshot-*.partial"
	abandonedAfter = 6 * time.Hour
)

// scratch is a hidden file that only its owner can read, and that goes away
// unless it is kept.
type scratch struct {
	file *os.File
	dir  string
}

func newScratch(dir string) (*scratch, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, diskError(dir, err)
	}
	removeAbandoned(dir)
	file, err := os.CreateTemp(dir, scratchPattern)
	if err != nil {
		return nil, diskError(dir, err)
	}
	return &scratch{file: file, dir: dir}, nil
}

// removeAbandoned keeps killed runs from filling the disk. It is best effort.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if ours, _ := filepath.Match(scratchPattern, entry.Name()); !ours {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *scratch) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	return n, diskError(s.dir, err)
}

// keepAs moves the file to path, in the same folder, so that it survives a power cut.
func (s *scratch) keepAs(path string) error {
	if err := errors.Join(s.file.Sync(), s.file.Close()); err != nil {
		return diskError(s.dir, err)
	}
	if err := os.Rename(s.file.Name(), path); err != nil {
		return diskError(s.dir, err)
	}
	// Windows and some network file systems cannot sync a folder.
	if dir, err := os.Open(s.dir); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

func (s *scratch) discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
