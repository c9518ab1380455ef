package chain

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

var noon = time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC)

// site is a member whose entry number n is a put that makes the revision n, at n seconds past noon.
type site struct {
	t          testing.TB
	store      snapshot.Folder
	member     Member
	log        wal.Segment
	written    []byte
	value      string
	recipients []age.Recipient
	identities []age.Identity
	// listed has the newest snapshot first.
	listed []snapshot.Snapshot
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t testing.TB) *site {
	s := &site{t: t, store: snapshot.Folder(t.TempDir()), member: Member{ClusterUID: "uid", ClusterID: "c1", DataDir: t.TempDir()}}
	s.write(1)
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func at(index uint64) time.Time { return noon.Add(time.Duration(index) * time.Second) }

func momentOf(index uint64) Moment {
	return Moment{Revision: int64(index), Since: at(index - 1), Time: at(index).Add(-time.Millisecond), Etcd: "3.6.18"}
}

func (s *site) write(upTo uint64) {
	for s.log.End.Index < upTo {
		put := &pb.PutRequest{Key: fmt.Append(nil, s.log.End.Index+1), Value: []byte(s.value)}
		s.written = append(s.written, s.log.Append(must(proto.Marshal(&pb.InternalRaftRequest{Put: put})))...)
	}
	dir := filepath.Join(s.member.DataDir, "member", "wal")
	s.check(os.MkdirAll(dir, 0o700))
	s.check(os.WriteFile(filepath.Join(dir, "0000000000000000-0000000000000000.wal"), s.written, 0o600))
	s.member.Applied.Index = upTo
}

func (s *site) catalog() Catalog { return must(List(s.t.Context(), s.store)) }

func (s *site) begin() *Writer {
	w := must(s.catalog().Begin(s.member, momentOf(s.member.Applied.Index), s.recipients))
	s.t.Cleanup(w.Close)
	s.check(w.Flush(s.t.Context()))
	s.snapshot(w.Chain())
	return w
}

func (s *site) resume() *Writer {
	w := must(s.catalog().Resume(s.t.Context(), s.member, s.recipients))
	s.t.Cleanup(w.Close)
	return w
}

func (s *site) snapshot(chain string) {
	index := s.member.Applied.Index
	name := fmt.Sprint("snapshot-", index)
	s.listed = slices.Insert(s.listed, 0, snapshot.Snapshot{Name: name, URL: name, Time: at(index), Manifest: &snapshot.Manifest{
		Chain: chain, Plain: snapshot.Contents{Revision: int64(index), RaftIndex: index, StorageVersion: "3.6"},
		Origin: snapshot.Origin{ClusterName: "main", ClusterUID: "uid", ClusterID: "c1", Time: at(index)},
	}})
}

// ship stores one object up to each index.
func (s *site) ship(w *Writer, indexes ...uint64) {
	s.t.Helper()
	for _, index := range indexes {
		s.write(max(index, s.log.End.Index))
		if !must(w.Take(s.t.Context(), index, momentOf(index), s.member.Applied)) {
			s.t.Fatalf("entry %d was not taken", index)
		}
		s.check(w.Flush(s.t.Context()))
	}
}

func (s *site) choose(limit snapshot.Limit) (Point, error) {
	newest := must(snapshot.Choose(s.t.Context(), s.store, s.listed, limit))
	return Choose(s.t.Context(), s.store, s.listed, newest, limit, s.identities)
}

// replay reads in rounds of three, and gives the base's name and the keys.
func (s *site) replay(limit snapshot.Limit) (string, error) {
	p, err := s.choose(limit)
	keys := []string{p.Base.Name}
	for position := p.Start(); err == nil && !p.AtEnd(position); {
		position, err = p.Read(s.t.Context(), position, func(request wal.Request) bool {
			var decoded pb.InternalRaftRequest
			s.check(proto.Unmarshal(request, &decoded))
			keys = append(keys, string(decoded.GetPut().GetKey()))
			return len(keys)%3 != 0
		})
	}
	return strings.Join(keys, " "), err
}

func (s *site) requireReplay(limit snapshot.Limit, want string) {
	s.t.Helper()
	if got, err := s.replay(limit); got != want || err != nil {
		s.t.Fatalf("the replay is %q with %v, want %q", got, err, want)
	}
}

func (s *site) requireRefusal(limit snapshot.Limit, says string) {
	s.t.Helper()
	if got, err := s.replay(limit); !strings.Contains(fmt.Sprint(err), says) {
		s.t.Fatalf("the replay is %q with %v, want an error with %q", got, err, says)
	}
}

func (s *site) files() []string { return must(filepath.Glob(s.store.URL(Folder) + "/*")) }

var newest snapshot.Limit

func TestALimitChoosesTheBaseAndTheEnd(t *testing.T) {
	s := newSite(t)
	w := s.begin()
	s.ship(w, 2, 3, 4)
	s.snapshot(w.Chain())
	s.ship(w, 5, 6)
	s.snapshot("") // by hand
	s.ship(w, 7, 8)
	s.requireReplay(newest, "snapshot-4 5 6 7 8")
	s.requireReplay(snapshot.Limit{Time: at(3)}, "snapshot-1 2 3")
	s.requireReplay(snapshot.Limit{Time: at(7).Add(time.Second / 2)}, "snapshot-4 5 6 7")
	s.requireReplay(snapshot.Limit{Revision: 4}, "snapshot-4")
	if p := must(s.choose(snapshot.Limit{Revision: 7})); !p.Exact || p.Revision != 7 || !p.Time.Equal(at(7)) {
		t.Errorf("revision 7 is %+v", p)
	}
	s.requireRefusal(snapshot.Limit{Revision: 9}, "ends at revision 8")
	if p := must(s.choose(snapshot.Limit{Time: at(99)})); !strings.Contains(p.Caveat, "The log ends before") {
		t.Errorf("a time after the end has the caveat %q", p.Caveat)
	}
	if p := must(s.choose(newest)); p.CheckRestorableBy("3.6.0") != nil || p.CheckRestorableBy("3.5.37") == nil {
		t.Error("only etcd 3.6 or later may replay the log of 3.6")
	}
}

func TestATimeLeavesOutLaterWritesThatASnapshotHolds(t *testing.T) {
	for name, isBase := range map[string]bool{"scheduled": true, "by hand": false} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			w := s.begin()
			s.ship(w, 2, 3, 4)
			if s.snapshot(w.Chain()); !isBase {
				s.listed[0].Manifest.Chain = ""
			}
			s.listed[0].Manifest.Time = at(3).Add(900 * time.Millisecond)
			s.ship(w, 5)
			s.requireReplay(snapshot.Limit{Time: at(3)}, "snapshot-1 2 3")
			if p := must(s.choose(snapshot.Limit{Time: at(4)})); p.Revision != 4 {
				t.Errorf("the next second has revision %d", p.Revision)
			}
		})
	}
}

func TestAnOlderSnapshotNeverStandsInSilently(t *testing.T) {
	s := newSite(t)
	s.snapshot("")
	if p := must(s.choose(snapshot.Limit{Revision: 3})); !strings.Contains(p.Caveat, "and revision 3 is left out") {
		t.Errorf("with no log at all, the caveat is %q", p.Caveat)
	}
	s.write(5)
	s.ship(s.begin(), 6)
	s.requireRefusal(snapshot.Limit{Revision: 3}, "no log leads to revision 3")
	s.requireReplay(snapshot.Limit{Revision: 1}, "snapshot-1")
	if p := must(s.choose(snapshot.Limit{Time: at(3)})); !strings.Contains(p.Caveat, "is left out") {
		t.Errorf("a time before the log has the caveat %q", p.Caveat)
	}
	s.write(9)
	s.snapshot("") // after the log was turned off
	s.requireRefusal(snapshot.Limit{Revision: 11}, "no log leads to revision 11")
}

func TestTwoShippersMayOverlapAndMergingLosesNothing(t *testing.T) {
	s := newSite(t)
	identity := must(age.GenerateX25519Identity())
	s.recipients, s.value = []age.Recipient{identity.Recipient()}, "a secret"
	first := s.begin()
	s.ship(first, 2)
	second := s.resume()
	s.ship(first, 5)
	s.ship(second, 3, 7, 70, 71, 130)
	want := "snapshot-1"
	for i := 2; i <= 130; i++ {
		want += fmt.Sprint(" ", i)
	}
	s.requireRefusal(newest, "no key decrypts")
	s.identities = []age.Identity{identity}
	s.requireReplay(newest, want)

	chosen := must(s.choose(newest))
	for _, c := range []struct {
		now   time.Time
		files int
	}{{at(131), 3}, {at(4000), 1}} {
		// The first round is one whose shipper dies before it deletes the parts.
		must(s.catalog().Merge(t.Context(), first.Chain(), c.now))
		s.requireReplay(newest, want)
		s.check(s.catalog().Delete(t.Context(), must(s.catalog().Merge(t.Context(), first.Chain(), c.now))))
		if s.requireReplay(newest, want); len(s.files()) != c.files {
			t.Fatalf("want %d objects, got %q", c.files, s.files())
		}
	}
	s.requireReplay(snapshot.Limit{Time: at(5)}, "snapshot-1 2 3 4 5")
	if end, err := chosen.Read(t.Context(), chosen.Start(), func(wal.Request) bool { return true }); err != nil || !chosen.AtEnd(end) {
		t.Errorf("a reader whose objects were merged meanwhile gets %v", err)
	}
	s.ship(s.resume(), 131)
	s.requireReplay(newest, want+" 131")
}

func TestADamagedLogIsNeverAShorterOne(t *testing.T) {
	edit := func(change func([]byte) []byte) func(*site, string) {
		return func(s *site, path string) { s.check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o600)) }
	}
	for name, c := range map[string]struct {
		spoil func(s *site, path string)
		says  string
	}{
		"missing":   {func(s *site, path string) { s.check(os.Remove(path)) }, "lacks the entries after 2"},
		"all gone":  {func(s *site, path string) { s.check(os.RemoveAll(filepath.Dir(path))) }, "To restore the snapshot alone"},
		"empty":     {edit(func([]byte) []byte { return nil }), "the log is damaged"},
		"cut short": {edit(func(b []byte) []byte { return b[:len(b)-1] }), "cut short"},
		"a bit":     {edit(func(b []byte) []byte { b[len(b)-40] ^= 1; return b }), "SHA-256"},
		"text":      {edit(func([]byte) []byte { return []byte("<Error/>\n") }), "does not begin with a header"},
		"newer":     {edit(func([]byte) []byte { return []byte(`{"format":2,"after":[]}` + "\n") }), "needs a newer release"},
		"another object's": {func(s *site, path string) {
			s.check(os.WriteFile(path, must(os.ReadFile(s.files()[1])), 0o600))
		}, "other entries than its name says"},
		"another chain's": {func(s *site, path string) {
			other := newSite(s.t)
			other.ship(other.begin(), 2, 3)
			s.check(os.WriteFile(path, must(os.ReadFile(other.files()[2])), 0o600))
		}, "not part of this log"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.ship(s.begin(), 2, 3, 4)
			c.spoil(s, s.files()[2])
			s.requireRefusal(newest, c.says)
			s.requireRefusal(snapshot.Limit{Time: at(4)}, c.says)
		})
	}
}

func TestAnotherHistoryNeverContinuesAChain(t *testing.T) {
	s := newSite(t)
	w := s.begin()
	s.ship(w, 2)
	fork := *s
	fork.member.DataDir, fork.written, fork.value = t.TempDir(), slices.Clone(s.written), "other"
	fork.write(2)
	rival := fork.resume()
	s.ship(w, 4)

	if _, err := fork.catalog().Resume(t.Context(), fork.member, nil); !errors.Is(err, ErrNotYet) {
		t.Errorf("a member that is behind gets %v", err)
	}
	fork.write(6)
	if _, err := fork.catalog().Resume(t.Context(), fork.member, nil); !errors.Is(err, wal.ErrGone) {
		t.Errorf("a member with other entries gets %v", err)
	}
	restored := s.member
	restored.ClusterID = "c2"
	if _, err := s.catalog().Resume(t.Context(), restored, nil); !errors.Is(err, ErrNoChain) {
		t.Errorf("a restored cluster gets %v", err)
	}
	fork.ship(rival, 3, 6)
	s.requireRefusal(newest, "of another history")
}

func TestAGapIsReportedAndRetentionKeepsWholeChains(t *testing.T) {
	s := newSite(t)
	first := s.begin()
	s.ship(first, 2, 3)
	s.write(10)
	second := s.begin()
	s.ship(second, 11, 12)
	s.snapshot(second.Chain())
	s.ship(second, 13)
	describe := func() string {
		return fmt.Sprint(lists.Map(s.catalog().Windows(s.listed), func(w Window) string {
			return fmt.Sprintf("%d-%d gap=%t", w.FromRevision(), w.ToRevision, w.AfterGap)
		}))
	}
	if got := describe(); got != "[1-3 gap=false 10-13 gap=true]" {
		t.Errorf("the windows are %s", got)
	}
	s.requireRefusal(snapshot.Limit{Time: at(7)}, "lies in a gap")
	s.requireRefusal(snapshot.Limit{Revision: 7}, "ends at revision 3")
	s.requireReplay(snapshot.Limit{Time: at(3)}, "snapshot-1 2 3")

	prune := func(uid string, now time.Time, want int) {
		t.Helper()
		if s.check(s.catalog().Prune(t.Context(), uid, s.listed, now, true)); len(s.files()) != want {
			t.Fatalf("want %d objects, got %q", want, s.files())
		}
	}
	tomorrow := noon.Add(24 * time.Hour)
	prune("uid", tomorrow, 7)
	s.listed = s.listed[:1]
	prune("another cluster", tomorrow, 7)
	prune("uid", at(20), 5) // for all that is known, the first chain is new and awaits its snapshot
	prune("uid", tomorrow, 2)
	s.requireReplay(newest, "snapshot-12 13")

	s.ship(second, 14)
	neededBefore := s.catalog().NeedsBase(second.Chain(), s.listed)
	s.check(os.Remove(s.files()[1]))
	if neededBefore || !s.catalog().NeedsBase(second.Chain(), s.listed) {
		t.Error("a chain needs a new base once an object is deleted, and not before")
	}
}

func TestABacklogIsShippedInBoundedObjectsAndAnIdleClusterInHeartbeats(t *testing.T) {
	s := newSite(t)
	w := s.begin()
	s.value = strings.Repeat("x", blockSize/2)
	s.ship(w, 6)
	if s.requireReplay(newest, "snapshot-1 2 3 4 5 6"); len(s.files()) != 4 {
		t.Fatalf("want the start and three objects, got %q", s.files())
	}
	for _, idle := range []time.Duration{heartbeat / 2, 2 * heartbeat} {
		must(w.Take(t.Context(), 6, Moment{Revision: 6, Time: at(6).Add(idle)}, s.member.Applied))
		s.check(w.Flush(t.Context()))
	}
	if end := s.catalog().Windows(s.listed)[0].To; len(s.files()) != 5 || end.Before(at(6).Add(2*heartbeat)) {
		t.Errorf("the window ends at %s, with the objects %q", end, s.files())
	}
}

func FuzzObject(f *testing.F) {
	s := newSite(f)
	s.ship(s.begin(), 3)
	stored := must(os.ReadFile(s.files()[1]))
	sample := must(readBlock(bufio.NewReaderSize(bytes.NewReader(stored), maxHeaderSize)))
	o, _ := parseObject(snapshot.Object{Name: filepath.Base(s.files()[1])})
	f.Add(stored, appendRequest(nil, 1, wal.Request("put")))
	f.Fuzz(func(t *testing.T, content, requests []byte) {
		inOrder := func(b block) error {
			last := b.After
			return b.eachRequest(nil, func(_ wal.Request, after Position) bool {
				if after.index <= last || after.index > b.Last {
					t.Fatalf("entry %d follows %d in a block that ends at %d", after.index, last, b.Last)
				}
				last = after.index
				return true
			})
		}
		_ = o.eachBlock(bytes.NewReader(content), inOrder)
		// No checksum survives fuzzing, so the requests are also tried in a block that has a good one.
		var body bytes.Buffer
		packer := gzip.NewWriter(&body)
		must(packer.Write(requests))
		must(0, packer.Close())
		_ = o.eachBlock(bytes.NewReader(must(encodeBlock(sample.header, body.Bytes()))), inOrder)
	})
}
