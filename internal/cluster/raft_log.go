package cluster

import (
	"cmp"
	"slices"
)

// LogEnd is the last entry of a member's raft log.
type LogEnd struct {
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
}

// Compare orders logs as raft does when it elects a leader.
func (e LogEnd) Compare(other LogEnd) int {
	return cmp.Or(cmp.Compare(e.Term, other.Term), cmp.Compare(e.Index, other.Index))
}

// LogHead is what a member's raft log says of the member.
type LogHead struct {
	ClusterID ID     `json:"cluster_id"`
	MemberID  ID     `json:"member_id"`
	End       LogEnd `json:"end"`
	// Committed is the last index that the member knew to be committed. It can lag behind what clients were told.
	Committed uint64 `json:"committed"`
	// Voters are the members that it would ask for votes if it started now. It is nil if the file does not tell.
	Voters []ID `json:"voters,omitempty"`
}

// LogEntry identifies an entry. Term and index are not enough: members whose disks went back in time use them again.
type LogEntry struct {
	Term uint64
	Sum  uint32
	// Write is set if the entry changes keys, users or roles. The others are etcd's own housekeeping.
	Write bool
}

// RaftLog is one file of a member's raft log.
type RaftLog struct {
	LogHead
	// Entries end at End, and begin wherever the file does.
	Entries []LogEntry
}

// First is the index of the first of Entries.
func (l RaftLog) First() uint64 { return l.End.Index + 1 - uint64(len(l.Entries)) }

// Shortfall is what one log lacks of another. It is zero if it lacks nothing that matters.
type Shortfall struct {
	// Committed is set if it lacks a committed entry of any kind.
	Committed bool `json:"committed,omitempty"`
	// Writes is how many committed writes it lacks, at least.
	Writes int `json:"writes,omitempty"`
	// LastWrites is set if it lacks writes that are not marked as committed, but that clients may have been told of.
	LastWrites bool `json:"last_writes,omitempty"`
	// Unseen is set if it begins after the other ends, so that it may lack more than can be told.
	Unseen bool `json:"unseen,omitempty"`
}

// Lacks compares two logs of one cluster. Entries from before this file begins count as present.
func (l RaftLog) Lacks(other RaftLog) (lacks Shortfall) {
	parting, partedEarlier := l.parting(other)
	lacks.Committed, lacks.Unseen = parting <= other.Committed, l.First() > other.End.Index
	// Logs that contradict each other are of two clusters that each had a quorum,
	// so any write may have been acknowledged.
	twoHistories := l.Contradicts(other)
	for index := max(parting, other.First()); index <= other.End.Index; index++ {
		switch {
		case !other.Entries[index-other.First()].Write:
		case index <= other.Committed || twoHistories:
			lacks.Writes++
		default:
			lacks.LastWrites = true
		}
	}
	// What cannot be seen may have been a write.
	if lacks.Committed && (partedEarlier || parting < other.First()) {
		lacks.Writes = max(lacks.Writes, 1)
	}
	return lacks
}

// Contradicts reports two logs that have committed different entries at one index.
func (l RaftLog) Contradicts(other RaftLog) bool {
	parting, _ := l.parting(other)
	return parting <= min(l.Committed, other.Committed)
}

// parting is the first index at which the logs differ or one has ended. If they differ in the first entry that
// both files have, they may have parted earlier.
func (l RaftLog) parting(other RaftLog) (index uint64, maybeEarlier bool) {
	first, last := max(l.First(), other.First()), min(l.End.Index, other.End.Index)
	for index := first; index <= last; index++ {
		if l.Entries[index-l.First()] != other.Entries[index-other.First()] {
			return index, index == first
		}
	}
	// Even where the files have no entry in common, terms never fall along one history.
	if l.First() > other.End.Index && len(l.Entries) > 0 && l.First() <= l.Committed {
		if i := slices.IndexFunc(other.Entries, func(e LogEntry) bool { return e.Term > l.Entries[0].Term }); i >= 0 {
			return other.First() + uint64(i), false
		}
	}
	return last + 1, false
}

// LogReport is a member's log, compared with those of the others.
type LogReport struct {
	LogHead
	// At is where the log was read. Lacks is keyed by the At of the others.
	At    Location               `json:"at"`
	Lacks map[Location]Shortfall `json:"lacks,omitempty"`
	// ForQuorum is set for the one log that stands for all members that follow the quorum's leader.
	ForQuorum bool `json:"for_quorum,omitempty"`
}

// Worst is the most that the log lacks of any other.
func (r LogReport) Worst() (worst Shortfall) {
	for _, lacks := range r.Lacks {
		worst.Committed = worst.Committed || lacks.Committed
		worst.Writes = max(worst.Writes, lacks.Writes)
		worst.LastWrites = worst.LastWrites || lacks.LastWrites
	}
	return worst
}

// CompareWrites puts first the log that a rebuild loses least by. Raft's own order only breaks ties,
// because members that went back in time reach a higher term as soon as they hold an election.
func (r LogReport) CompareWrites(other LogReport) int {
	loss := func(r LogReport) int {
		switch worst := r.Worst(); {
		case worst.Writes > 0:
			return 2
		case worst.LastWrites:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(loss(r), loss(other)), other.End.Compare(r.End))
}
