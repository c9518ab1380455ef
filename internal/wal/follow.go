package wal

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

var (
	// ErrGone means that this member's log does not have an entry, and never will: etcd has deleted the file,
	// or the member got a snapshot from the leader in its place.
	ErrGone = errors.New("the member's log no longer has it")
	// ErrUnknownFormat means that the log has something which this release cannot judge.
	ErrUnknownFormat = errors.New("the log has an unknown format, which needs a newer release of the provider")
)

// Follower reads a running member's log, and gives only entries that can never be overwritten.
type Follower struct {
	dir      string
	sequence uint64
	file     *os.File
	reader   *bufio.Reader
	// offset is where the last whole record ends, and checksum is that record's.
	offset   int64
	checksum uint32
	// first and next are the indexes of the first entry that was asked for, and of the one to give next.
	first, next uint64
	// pending begins with the entry next. A new leader may still replace those beyond committed.
	pending   []Entry
	committed uint64
}

type logFile struct {
	name            string
	sequence, first uint64
}

func parseName(name string) (logFile, error) {
	f := logFile{name: name}
	if _, err := fmt.Sscanf(name, "%016x-%016x.wal", &f.sequence, &f.first); err != nil || !strings.HasSuffix(name, ".wal") {
		return f, fmt.Errorf("%q is not the name of a write-ahead log", name)
	}
	return f, nil
}

// lastFile finds the latest file that matches. Its name is empty if there is none.
func lastFile(dir string, matches func(logFile) bool) (found logFile, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if f, err := parseName(entry.Name()); err == nil && matches(f) {
			found = f
		}
	}
	return found, err
}

// Follow begins at an index of the log in a member's data folder.
func Follow(dataDir string, index uint64) (*Follower, error) {
	f := &Follower{dir: filepath.Join(dataDir, "member", "wal"), first: index, next: index, reader: bufio.NewReaderSize(nil, 64<<10)}
	start, err := lastFile(f.dir, func(file logFile) bool { return file.first <= index })
	if err != nil {
		return nil, err
	}
	if start.name == "" {
		return nil, f.gone()
	}
	return f, f.open(start)
}

func (f *Follower) gone() error { return fmt.Errorf("entry %d: %w", f.next, ErrGone) }

func (f *Follower) open(next logFile) error {
	file, err := os.Open(filepath.Join(f.dir, next.name))
	if err != nil {
		return err
	}
	f.Close()
	f.file, f.sequence, f.offset = file, next.sequence, 0
	f.rewind()
	return nil
}

// rewind forgets what was read beyond the last whole record, since etcd has yet to write there.
func (f *Follower) rewind() {
	f.reader.Reset(io.NewSectionReader(f.file, f.offset, math.MaxInt64-f.offset))
}

// Close ends the reading.
func (f *Follower) Close() {
	if f.file != nil {
		_ = f.file.Close()
	}
}

// Next gives the next entry, or false if that is not known to be committed yet.
//
// etcd records a commit only with the write after it, so the file alone would hold the last write back. Therefore
// applied is an index that the member had applied before this call, and a term that it has reported since.
// An entry of that term at that index is its leader's, and so are all before it.
func (f *Follower) Next(applied cluster.LogEnd) (Entry, bool, error) {
	for len(f.pending) == 0 || f.next > f.committed {
		more, err := f.readOn()
		if err != nil {
			return Entry{}, false, err
		}
		if more {
			continue
		}
		if !f.holds(applied) {
			return Entry{}, false, nil
		}
		f.committed = applied.Index
	}
	entry := f.pending[0]
	f.pending[0] = Entry{}
	f.pending, f.next = f.pending[1:], f.next+1
	return entry, true, nil
}

func (f *Follower) holds(end cluster.LogEnd) bool {
	return end.Index >= f.next && end.Index-f.next < uint64(len(f.pending)) && f.pending[end.Index-f.next].Term == end.Term
}

// readOn takes in one record, from this file or the next. It reports false at the end of what etcd has written.
func (f *Follower) readOn() (bool, error) {
	if read, err := f.readRecord(); read || err != nil {
		return read, err
	}
	later, err := lastFile(f.dir, func(file logFile) bool { return file.sequence > f.sequence })
	if later.name == "" || err != nil {
		return false, err
	}
	// etcd finishes a file before it names the next, but may have done both since the read above.
	if read, err := f.readRecord(); read || err != nil {
		return read, err
	}
	next, err := lastFile(f.dir, func(file logFile) bool { return file.sequence == f.sequence+1 })
	if next.name == "" || err != nil {
		return false, cmp.Or(err, f.gone())
	}
	return true, f.open(next)
}

func (f *Follower) readRecord() (bool, error) {
	framed, size, err := readFrame(f.reader)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return false, err
	}
	record := decode(framed)
	if err != nil || !record.follows(f.checksum) {
		f.rewind() // the record is being written
		return false, nil
	}
	kind, checksum := record.numbers[1], uint32(record.numbers[2])
	if kind == checksumRecord && f.checksum != 0 && checksum != f.checksum {
		return false, fmt.Errorf("the log file before %s is damaged", f.file.Name())
	}
	f.offset, f.checksum = f.offset+size, checksum
	return true, f.add(kind, decode(record.bytes))
}

func (f *Follower) add(kind uint64, content message) error {
	switch kind {
	case entryRecord:
		return f.addEntry(Entry{
			kind: content.numbers[1], Term: content.numbers[2], Index: content.numbers[3], data: content.bytes,
		})
	case stateRecord:
		f.committed = max(f.committed, content.numbers[3])
	case snapshotRecord:
		// A snapshot of the member's own lies within its log. One from the leader replaces the log.
		if end := (cluster.LogEnd{Index: content.numbers[1], Term: content.numbers[2]}); end.Index >= f.next && !f.holds(end) {
			return f.gone()
		}
	case metadataRecord, checksumRecord:
	default:
		return fmt.Errorf("%w: a record of type %d in %s", ErrUnknownFormat, kind, f.file.Name())
	}
	return nil
}

// addEntry replaces any entries from the new one's index on, as raft does.
func (f *Follower) addEntry(entry Entry) error {
	switch {
	case entry.Index < f.next && f.next > f.first:
		return fmt.Errorf("the committed entry %d has been overwritten, so %w", entry.Index, ErrGone)
	case entry.Index < f.next:
		f.pending = nil
	case entry.Index-f.next > uint64(len(f.pending)):
		return f.gone()
	default:
		f.pending = append(f.pending[:entry.Index-f.next], entry)
	}
	return nil
}
