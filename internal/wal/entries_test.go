package wal

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// request is an InternalRaftRequest with one field besides its ID.
func request(number protowire.Number) []byte {
	return protowire.AppendBytes(protowire.AppendTag(encode(nil, 7), number, protowire.BytesType), []byte("x"))
}

func TestOnlyChangesOfKeysUsersAndRolesAreWrites(t *testing.T) {
	for what, c := range map[string]struct {
		request []byte
		write   bool
	}{
		"a put":                        {request(4), true},
		"a transaction":                {request(6), true},
		"a new password":               {request(1103), true},
		"a new leader's empty entry":   {nil, false},
		"a compaction":                 {request(7), false},
		"a lease":                      {request(8), false},
		"a login":                      {request(1012), false},
		"a member's announcement":      {request(1301), false},
		"the same in etcd 3.5, via v2": {slices.Concat(request(2), request(4)), false},
	} {
		w := newWriter()
		w.put(entryRecord, encode(c.request, normalEntry, 1, 1))
		if got := scan(t, firstName, w.log).Entries[0].Write; got != c.write {
			t.Errorf("%s counts as a write: %t", what, got)
		}
	}
}

func TestEntriesThatRaftReplacedAreForgotten(t *testing.T) {
	for what, c := range map[string]struct {
		then  func(*writer)
		terms []uint64
	}{
		"a new leader's entry":     {func(w *writer) { w.entry(3, 8) }, []uint64{2, 3}},
		"a snapshot of its own":    {func(w *writer) { w.put(snapshotRecord, encode(nil, 8, 2)) }, []uint64{2, 2, 2}},
		"the leader's, within it":  {func(w *writer) { w.put(snapshotRecord, encode(nil, 8, 3)); w.entry(4, 9) }, []uint64{4}},
		"the leader's, beyond it":  {func(w *writer) { w.put(snapshotRecord, encode(nil, 90, 3)) }, nil},
		"an entry before the file": {func(w *writer) { w.entry(3, 5) }, []uint64{3}},
	} {
		w := newWriter()
		w.entry(2, 7)
		w.entry(2, 8)
		w.entry(2, 9)
		c.then(w)
		var terms []uint64
		for _, entry := range scan(t, firstName, w.log).Entries {
			terms = append(terms, entry.Term)
		}
		if !slices.Equal(terms, c.terms) {
			t.Errorf("after %s the terms are %v, want %v", what, terms, c.terms)
		}
	}
}

func TestVotersFollowTheCommittedChanges(t *testing.T) {
	const addLearner = 3
	change := func(w *writer, index, kind, member uint64) {
		w.put(entryRecord, encode(encode(nil, 0, kind, member), confChangeEntry, 1, index))
	}
	commit := func(w *writer, index uint64) { w.put(stateRecord, encode(nil, 1, 0, index)) }
	withVoters := slices.Concat(encode(nil, 0xa), encode(nil, 0xb))
	for what, c := range map[string]struct {
		write  func(*writer)
		voters []cluster.ID
	}{
		"from the start": {func(w *writer) {
			w.put(snapshotRecord, encode(nil, 0, 0))
			change(w, 1, addNode, 0xa)
			change(w, 2, addLearner, 0xb)
			change(w, 3, addNode, 0xb)
			commit(w, 2)
		}, []cluster.ID{0xa}},
		"from a snapshot": {func(w *writer) {
			change(w, 8, addNode, 0xc)
			change(w, 9, removeNode, 0xa)
			w.put(snapshotRecord, encode(withVoters, 8, 1))
			commit(w, 9)
		}, []cluster.ID{0xb}},
		"with changes in an earlier file": {func(w *writer) {
			w.entry(1, 20)
			w.put(snapshotRecord, encode(withVoters, 8, 1))
		}, nil},
		"with no snapshot": {func(w *writer) { change(w, 20, addNode, 0xc); commit(w, 20) }, nil},
	} {
		w := newWriter()
		c.write(w)
		if got := scan(t, firstName, w.log).Voters; !slices.Equal(got, c.voters) {
			t.Errorf("%s: the voters are %v, want %v", what, got, c.voters)
		}
	}
}
