package wal

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Entry is one entry of a raft log.
type Entry struct {
	Index, Term uint64
	kind        uint64
	data        []byte
}

// Fingerprint tells the entry from any other at its index. The term alone would not, since a cluster
// whose disks went back in time uses terms again.
func (e Entry) Fingerprint() string {
	hash := sha256.New()
	hash.Write(encode(nil, e.kind, e.Term, e.Index))
	hash.Write(e.data)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// The fields of etcd's InternalRaftRequest, each of which is one kind of request.
var (
	// writeFields change keys, users or roles: put, delete and transaction; turning auth on and off;
	// the changes to users; and those to roles.
	writeFields = []protowire.Number{4, 5, 6, 1000, 1011, 1100, 1101, 1103, 1104, 1105, 1200, 1201, 1203, 1204}
	// upkeepFields change the rest of the database: compaction; a lease's grant, end and checkpoint; alarms.
	upkeepFields = []protowire.Number{7, 8, 9, 11, 10}
	// raisingFields may raise the revision: put, delete, transaction, and the end of a lease.
	raisingFields = []protowire.Number{4, 5, 6, 9}
	// passingFields leave nothing that a restore keeps: the v2 API; reads; logins, which hold live tokens;
	// and what members say of themselves and their versions.
	passingFields = []protowire.Number{v2Field, 3, 1013, 1102, 1106, 1107, 1202, 1012, 1300, 1301, 1302, 9900}
)

const (
	// etcd 3.5 announces a member in a request of the v2 API,
	// whose method is in this field and whose other fields mean other things.
	v2Field              = 2
	idField, headerField = 1, 100
)

// kindOf gives the field that says what a request does, or zero.
func kindOf(request []byte) protowire.Number {
	for f := range fields(request) {
		if f.number != idField && f.number != headerField {
			return f.number
		}
	}
	return 0
}

func isWrite(request []byte) bool { return slices.Contains(writeFields, kindOf(request)) }

// Request is what a replay needs of the entry. It is nil for an entry that changes nothing but the membership.
func (e Entry) Request() (Request, error) {
	switch kind := kindOf(e.data); {
	case e.kind == confChangeEntry || len(e.data) == 0:
		return nil, nil
	case e.kind != normalEntry:
		return nil, fmt.Errorf("%w: entry %d is of type %d", ErrUnknownFormat, e.Index, e.kind)
	case slices.Contains(passingFields, kind):
		return nil, nil
	case !slices.Contains(writeFields, kind) && !slices.Contains(upkeepFields, kind):
		return nil, fmt.Errorf("%w: entry %d is a request of kind %d", ErrUnknownFormat, e.Index, kind)
	}
	return e.data, nil
}

// Request is an InternalRaftRequest, as etcd has encoded it.
type Request []byte

// MayRaiseRevision reports a request that raises the revision by one, or else not at all. No other raises it.
func (r Request) MayRaiseRevision() bool { return slices.Contains(raisingFields, kindOf(r)) }

// Compacts reports a request that discards old revisions.
func (r Request) Compacts() bool { return kindOf(r) == 7 }

// Append returns the record that, written at Size, adds a request to the log.
func (s *Segment) Append(request Request) []byte { return s.appendEntry(normalEntry, request) }

func (s *Segment) appendEntry(kind uint64, data []byte) []byte {
	s.End = cluster.LogEnd{Term: max(s.term, s.End.Term), Index: s.End.Index + 1}
	return s.frame(entryRecord, encode(data, kind, s.End.Term, s.End.Index))
}

// CommitAndLeave returns the records that mark all that was appended as committed, and then remove the member.
// So its etcd applies the whole log, writes its database out, and exits by itself.
func (s *Segment) CommitAndLeave() []byte {
	return s.commitWith(encode(nil, 0, removeNode, uint64(s.MemberID)))
}

func (s *Segment) commitWith(change []byte) []byte {
	entry := s.appendEntry(confChangeEntry, change)
	return append(entry, s.frame(stateRecord, encode(nil, s.End.Term, s.vote, s.End.Index))...)
}
