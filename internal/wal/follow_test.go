package wal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// liveLog writes a member's log files as etcd does: each is longer than its records, and ends in zeros.
type liveLog struct {
	t       *testing.T
	dataDir string
	writer  Segment
	path    string
	written []byte
	files   int
}

func newLiveLog(t *testing.T) *liveLog {
	l := &liveLog{t: t, dataDir: t.TempDir()}
	l.cut(0)
	return l
}

func (l *liveLog) cut(first uint64) {
	l.path, l.written = filepath.Join(l.dataDir, "member", "wal", fmt.Sprintf("%016x-%016x.wal", l.files, first)), nil
	l.files++
	l.record(checksumRecord, nil)
}

func (l *liveLog) record(kind uint64, content []byte) {
	l.written = append(l.written, l.writer.frame(kind, content)...)
	l.show(len(l.written))
}

func (l *liveLog) show(size int) {
	err := os.MkdirAll(filepath.Dir(l.path), 0o700)
	if err := cmp.Or(err, os.WriteFile(l.path, slices.Concat(l.written[:size], make([]byte, 4096)), 0o600)); err != nil {
		l.t.Fatal(err)
	}
}

// entries adds one for each letter, from an index on.
func (l *liveLog) entries(term, index uint64, letters string) {
	for i := range len(letters) {
		l.record(entryRecord, encode([]byte(letters[i:i+1]), normalEntry, term, index+uint64(i)))
	}
}

func (l *liveLog) commit(index uint64) { l.record(stateRecord, encode(nil, 1, 0, index)) }

func (l *liveLog) follow(index uint64) *Follower {
	f, err := Follow(l.dataDir, index)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(f.Close)
	return f
}

func drain(f *Follower, applied cluster.LogEnd) (letters string, _ error) {
	for {
		entry, committed, err := f.Next(applied)
		if !committed {
			return letters, err
		}
		letters += string(entry.data)
	}
}

func requireGives(t *testing.T, f *Follower, applied cluster.LogEnd, want string, wantErr error) {
	t.Helper()
	if got, err := drain(f, applied); got != want || !errors.Is(err, wantErr) {
		t.Fatalf("got %q and %v, want %q and %v", got, err, want, wantErr)
	}
}

func TestAFollowerNeverGivesAnEntryThatIsOverwritten(t *testing.T) {
	l := newLiveLog(t)
	l.entries(1, 1, "abxy")
	l.commit(2)
	f := l.follow(1)
	requireGives(t, f, cluster.LogEnd{}, "ab", nil)
	// The member has applied a new leader's entry 3, which has not reached the file.
	requireGives(t, f, cluster.LogEnd{Index: 3, Term: 2}, "", nil)
	l.entries(2, 3, "cde")
	requireGives(t, f, cluster.LogEnd{Index: 4, Term: 2}, "cd", nil)
	l.commit(5)
	requireGives(t, f, cluster.LogEnd{}, "e", nil)
}

func TestAFollowerWaitsForARecordThatIsBeingWritten(t *testing.T) {
	l := newLiveLog(t)
	l.entries(1, 1, "a")
	whole := len(l.written)
	l.entries(1, 2, "b")
	end := whole + bytes.LastIndexByte(l.written[whole:], 'b')
	l.show(whole)
	f := l.follow(1)
	requireGives(t, f, cluster.LogEnd{Index: 1, Term: 1}, "a", nil)
	for size := whole; size <= end; size++ {
		l.show(size)
		requireGives(t, f, cluster.LogEnd{Index: 2, Term: 1}, "", nil)
	}
	l.show(len(l.written))
	requireGives(t, f, cluster.LogEnd{Index: 2, Term: 1}, "b", nil)
}

func TestAFollowerGoesOnInTheNextFile(t *testing.T) {
	l := newLiveLog(t)
	l.entries(1, 1, "abx")
	l.commit(2)
	first, f := l.path, l.follow(2)
	l.cut(4)
	l.entries(2, 3, "cd")
	l.commit(4)
	requireGives(t, f, cluster.LogEnd{}, "bcd", nil)
	requireGives(t, l.follow(4), cluster.LogEnd{}, "d", nil)
	if err := os.Remove(first); err != nil {
		t.Fatal(err)
	}
	if _, err := Follow(l.dataDir, 2); !errors.Is(err, ErrGone) {
		t.Fatalf("after etcd has deleted the file, got %v", err)
	}
}

func TestAFollowerStopsAtWhatItCannotVouchFor(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*liveLog)
		want string
		err  error
	}{
		"a snapshot of its own":      {func(l *liveLog) { l.record(snapshotRecord, encode(nil, 2, 1)); l.commit(2) }, "b", nil},
		"a snapshot from the leader": {func(l *liveLog) { l.record(snapshotRecord, encode(nil, 2, 2)); l.commit(2) }, "", ErrGone},
		"entries are skipped":        {func(l *liveLog) { l.entries(1, 9, "z") }, "", ErrGone},
		"a new cluster is forced":    {func(l *liveLog) { l.entries(2, 1, "z") }, "", ErrGone},
		"a file is missing":          {func(l *liveLog) { l.files++; l.cut(3) }, "", ErrGone},
		"a new type of record":       {func(l *liveLog) { l.record(9, []byte("new")) }, "", ErrUnknownFormat},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLiveLog(t)
			l.entries(1, 1, "ab")
			l.commit(1)
			f := l.follow(1)
			requireGives(t, f, cluster.LogEnd{}, "a", nil)
			c.then(l)
			requireGives(t, f, cluster.LogEnd{}, c.want, c.err)
		})
	}
}

// etcd's own definition is the reference, so a kind of request that a new release adds fails here.
func TestEveryKindOfRequestIsKnown(t *testing.T) {
	kinds := (&pb.InternalRaftRequest{}).ProtoReflect().Descriptor().Fields()
	for i := range kinds.Len() {
		kind := kinds.Get(i)
		if kind.Number() == idField || kind.Number() == headerField {
			continue
		}
		request, err := Entry{data: protowire.AppendBytes(protowire.AppendTag(nil, kind.Number(), protowire.BytesType), nil)}.Request()
		changesNothing := regexp.MustCompile(`^range|_get$|_list$|_status$|^authenticate|^cluster_|^downgrade_`).MatchString(string(kind.Name()))
		if err != nil || (request == nil) != changesNothing {
			t.Errorf("%s gives %v and %v", kind.Name(), request, err)
		}
	}
	unknown := Entry{data: protowire.AppendBytes(protowire.AppendTag(nil, 12, protowire.BytesType), nil)}
	if _, err := unknown.Request(); !errors.Is(err, ErrUnknownFormat) {
		t.Errorf("an unknown kind gives %v", err)
	}
}

func FuzzFollow(f *testing.F) {
	var s Segment
	f.Add(slices.Concat(s.Append(Request("a")), s.Append(Request("b")), s.CommitAndLeave()))
	f.Fuzz(func(t *testing.T, content []byte) {
		l := newLiveLog(t)
		l.written = content
		l.show(len(content))
		follower := l.follow(1)
		for want := uint64(1); ; want++ {
			entry, committed, _ := follower.Next(cluster.LogEnd{Index: 2})
			if !committed {
				return
			}
			if _, _ = entry.Request(); entry.Index != want {
				t.Fatalf("got entry %d, want %d", entry.Index, want)
			}
		}
	})
}
