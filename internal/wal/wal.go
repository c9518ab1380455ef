// Package wal reads etcd's write-ahead log as far as backups and recovery need: whose it is, which entries it holds,
// which of them are committed, and what to append so that etcd applies them. The format is the same in etcd 3.5 to 3.7.
package wal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// MaxRecordSize is far above etcd's largest request.
const MaxRecordSize = 128 << 20

// The types of record.
const (
	metadataRecord = iota + 1
	entryRecord
	stateRecord
	checksumRecord
	snapshotRecord
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Segment describes one log file, up to its last whole record.
type Segment struct {
	cluster.RaftLog
	// Size is where the last whole record ends. Zeros, or a write that was torn by a crash, may follow.
	Size       int64
	term, vote uint64
	checksum   uint32
	voters     voterHistory
}

// Scan reads a log file. Its name gives the index of its first entry, which matters if it has none yet.
func Scan(name string, file io.Reader) (Segment, error) {
	named, err := parseName(name)
	if err != nil {
		return Segment{}, err
	}
	var s Segment
	for reader := bufio.NewReader(file); ; {
		record, size, err := readFrame(reader)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return Segment{}, err
		}
		if err != nil {
			break
		}
		if !s.add(decode(record)) {
			// A crash leaves zeros where sectors were not written.
			// Anything else, with more after it, would hide later entries.
			if _, _, err := readFrame(reader); err == nil && !bytes.Contains(record, make([]byte, 8)) {
				return Segment{}, fmt.Errorf("the write-ahead log %s is damaged at byte %d", name, s.Size)
			}
			break
		}
		s.Size += size
	}
	if s.MemberID == 0 {
		return Segment{}, fmt.Errorf("the write-ahead log %s is damaged from its start", name)
	}
	if s.End.Index+1 < named.first {
		s.End = cluster.LogEnd{Term: s.term, Index: named.first - 1}
		s.Entries = nil
	}
	s.Committed = min(s.Committed, s.End.Index)
	s.Voters = s.voters.at(s.Committed, s.First())
	return s, nil
}

// readFrame reads a length, whose top byte gives the padding, and a record. It gives io.EOF where no frame begins.
func readFrame(reader io.Reader) (record []byte, size int64, err error) {
	var header uint64
	if err := binary.Read(reader, binary.LittleEndian, &header); err != nil {
		return nil, 0, err
	}
	length, padding := int64(header&(1<<56-1)), int64(header>>56&7)
	if length == 0 || length > MaxRecordSize {
		return nil, 0, io.EOF
	}
	padded, err := io.ReadAll(io.LimitReader(reader, length+padding))
	if err == nil && int64(len(padded)) < length+padding {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, 0, err
	}
	return padded[:length], 8 + length + padding, nil
}

// follows reports a record whose checksum, which runs on from the one before, is right.
func (record message) follows(before uint32) bool {
	kind, checksum := record.numbers[1], uint32(record.numbers[2])
	return kind == checksumRecord || kind != 0 && checksum == crc32.Update(before, castagnoli, record.bytes)
}

// add takes in a record, unless its checksum is wrong.
func (s *Segment) add(record message) bool {
	if !record.follows(s.checksum) {
		return false
	}
	s.checksum = uint32(record.numbers[2])
	switch content := decode(record.bytes); record.numbers[1] {
	case metadataRecord:
		s.MemberID, s.ClusterID = cluster.ID(content.numbers[1]), cluster.ID(content.numbers[2])
	case entryRecord:
		s.addEntry(content)
	case stateRecord:
		s.term, s.vote, s.Committed = content.numbers[1], content.numbers[2], content.numbers[3]
	case snapshotRecord:
		s.addSnapshot(content)
	}
	return true
}

// CommitAll returns the records that, written at Size, mark every entry as committed and make the member a voter.
//
// etcd's --force-new-cluster drops the entries that a member does not know to be committed, and a
// follower learns that only after the client was told. On a learner it panics.
func (s Segment) CommitAll() []byte {
	// For a member that already votes, etcd rejects the promotion and goes on.
	promotion := encode(fmt.Appendf(nil, `{"id":%d,"isPromote":true}`, uint64(s.MemberID)), 0, addNode, uint64(s.MemberID))
	return s.commitWith(promotion)
}

func (s *Segment) frame(kind uint64, content []byte) []byte {
	s.checksum = crc32.Update(s.checksum, castagnoli, content)
	record := encode(content, kind, uint64(s.checksum))
	header, padding := uint64(len(record)), -len(record)&7
	if padding != 0 {
		header |= uint64(0x80|padding) << 56
	}
	return append(append(binary.LittleEndian.AppendUint64(nil, header), record...), make([]byte, padding)...)
}
