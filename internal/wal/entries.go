package wal

import (
	"hash/crc32"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// The types of entry, and of a change of membership.
const (
	normalEntry, confChangeEntry = 0, 1
	addNode, removeNode          = 0, 1
)

// addEntry replaces any entries from the new one's index on, as raft does.
func (s *Segment) addEntry(entry message) {
	kind, term, index := entry.numbers[1], entry.numbers[2], entry.numbers[3]
	if index == 0 || index > math.MaxInt64 {
		return
	}
	if index >= s.First() && index <= s.End.Index+1 {
		s.Entries = s.Entries[:index-s.First()]
	} else {
		s.Entries = nil
	}
	s.Entries = append(s.Entries, cluster.LogEntry{
		Term: term, Sum: crc32.Checksum(entry.bytes, castagnoli), Write: kind == normalEntry && isWrite(entry.bytes),
	})
	s.End = cluster.LogEnd{Term: term, Index: index}
	s.voters.forgetFrom(index)
	if kind == confChangeEntry {
		change := decode(entry.bytes)
		s.voters.changes = append(s.voters.changes, confChange{
			index: index, kind: change.numbers[2], member: cluster.ID(change.numbers[3]),
		})
	}
}

// addSnapshot notes a raft snapshot.
// One of the member's own lies within its log, and one from the leader replaces the log.
func (s *Segment) addSnapshot(snapshot message) {
	index, term := snapshot.numbers[1], snapshot.numbers[2]
	if index > math.MaxInt64 {
		return
	}
	overrulesEntry := index >= s.First() && index <= s.End.Index && s.Entries[index-s.First()].Term != term
	if index > s.End.Index || overrulesEntry {
		s.End, s.Entries, s.voters.changes = cluster.LogEnd{Term: term, Index: index}, nil, nil
	}
	// A new log begins with an empty snapshot. Before etcd 3.5, no snapshot listed its voters.
	s.voters.known, s.voters.baseIndex, s.voters.base = index == 0 || snapshot.bytes != nil, index, nil
	for f := range fields(snapshot.bytes) {
		if f.number == 1 && f.kind == protowire.VarintType {
			s.voters.base = append(s.voters.base, cluster.ID(f.integer))
		}
	}
}

// voterHistory is the voters of the last raft snapshot in a file, and the changes of membership in that file.
type voterHistory struct {
	known     bool
	baseIndex uint64
	base      []cluster.ID
	changes   []confChange
}

type confChange struct {
	index, kind uint64
	member      cluster.ID
}

func (h *voterHistory) forgetFrom(index uint64) {
	for len(h.changes) > 0 && h.changes[len(h.changes)-1].index >= index {
		h.changes = h.changes[:len(h.changes)-1]
	}
}

// at gives the voters as of an index, or nil if some change may be in an earlier file than the entry first.
func (h voterHistory) at(index, first uint64) []cluster.ID {
	if !h.known || h.baseIndex+1 < first {
		return nil
	}
	voters := slices.Clone(h.base)
	for _, change := range h.changes {
		switch {
		case change.index <= h.baseIndex || change.index > index:
		case change.kind == addNode:
			voters = append(voters, change.member)
		case change.kind == removeNode:
			voters = slices.DeleteFunc(voters, func(id cluster.ID) bool { return id == change.member })
		}
	}
	slices.Sort(voters)
	return slices.Compact(voters)
}
