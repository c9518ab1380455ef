package chain

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

const (
	// blockSize is how many bytes of requests a block has before the next begins.
	blockSize = 2 << 20
	// heartbeat is how often an idle cluster gets an empty block, which tells it from one whose log is not shipped.
	heartbeat = time.Minute
)

// Writer adds a member's committed entries to a chain. It holds one object at most: what it has
// not taken yet waits in the member's log. After an error it is of no further use.
type Writer struct {
	store      snapshot.Store
	log        *wal.Follower
	recipients []age.Recipient
	packer     *gzip.Writer
	// sealed is the last block, and open is the one that is being filled, with requests up to the index lastRequest.
	sealed, open header
	body         []byte
	lastRequest  uint64
	// unsent is the blocks that have the entries after the index sent.
	unsent []byte
	sent   uint64
}

// Member is the member whose log is read.
type Member struct {
	ClusterUID, ClusterID string
	// DataDir is etcd's own data folder.
	DataDir string
	// Applied is as for wal.Follower.Next.
	Applied cluster.LogEnd
}

// follow gives the member's entry at an index, and its log from there on.
func (m Member) follow(index uint64) (wal.Entry, *wal.Follower, error) {
	log, err := wal.Follow(m.DataDir, index)
	if err != nil {
		return wal.Entry{}, nil, err
	}
	entry, committed, err := log.Next(m.Applied)
	if err == nil && !committed {
		err = fmt.Errorf("entry %d: %w", index, ErrNotYet)
	}
	if err != nil {
		log.Close()
	}
	return entry, log, err
}

var (
	// ErrNoChain means that the destination has no chain of this cluster since its last restore.
	ErrNoChain = errors.New("there is no chain yet")
	// ErrNotYet means that the member's log does not show an entry as committed. It may soon.
	ErrNotYet = errors.New("the member's log has not got that far")
)

// Begin starts a new chain at the last entry that the member has applied.
func (c Catalog) Begin(m Member, at Moment, recipients []age.Recipient) (*Writer, error) {
	entry, log, err := m.follow(m.Applied.Index)
	if err != nil {
		return nil, err
	}
	owner := Owner{ClusterUID: m.ClusterUID, ClusterID: m.ClusterID, Chain: strings.ToLower(rand.Text()[:8])}
	w := c.newWriter(header{Owner: owner, Last: entry.Index, LastEntry: entry.Fingerprint()}, log, recipients)
	if err := w.seal(at); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Resume goes on with the latest chain whose very last entry the member's log has.
// If there is none, it fails with ErrNoChain, ErrNotYet or wal.ErrGone.
func (c Catalog) Resume(ctx context.Context, m Member, recipients []age.Recipient) (*Writer, error) {
	ends := lists.Filter(lists.Map(slices.Collect(maps.Values(c.chains)), objects.end), func(o object) bool {
		return o.clusterUID == m.ClusterUID
	})
	slices.SortFunc(ends, func(a, b object) int { return b.time.Compare(a.time) })
	var failure error
	for _, end := range ends {
		last, err := c.lastBlock(ctx, end)
		switch {
		case errors.Is(err, ErrDamaged), errors.Is(err, ErrForeign):
			// Nothing that follows it could be restored.
			failure = cmp.Or(failure, fmt.Errorf("%w, so %w", err, wal.ErrGone))
			continue
		case err != nil:
			return nil, err
		case last.ClusterID != m.ClusterID:
			continue
		}
		entry, log, err := m.follow(last.Last)
		if err == nil && entry.Fingerprint() == last.LastEntry {
			return c.newWriter(last.header, log, recipients), nil
		} else if err == nil {
			log.Close()
			err = fmt.Errorf("entry %d is not the one that was stored, so %w", last.Last, wal.ErrGone)
		}
		failure = cmp.Or(failure, err)
	}
	return nil, cmp.Or(failure, ErrNoChain)
}

func (c Catalog) newWriter(last header, log *wal.Follower, recipients []age.Recipient) *Writer {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	w := &Writer{store: c.store, log: log, recipients: recipients, packer: packer, sent: last.Last}
	w.openAfter(last)
	return w
}

func (w *Writer) openAfter(last header) {
	w.sealed, w.open, w.body, w.lastRequest = last, last, w.body[:0], last.Last
	w.open.After, w.open.DigestBefore = last.Last, last.Digest
}

// Chain is the chain's ID.
func (w *Writer) Chain() string { return w.sealed.Chain }

// Last is the index of the last entry that was taken.
func (w *Writer) Last() uint64 { return w.sealed.Last }

// Close ends the reading of the member's log.
func (w *Writer) Close() { w.log.Close() }

// Take adds the entries up to an index that the member had applied at a moment, and stores them once they fill a block.
// It reports false if the log does not show them all as committed yet. Applied is as for wal.Follower.Next.
func (w *Writer) Take(ctx context.Context, index uint64, at Moment, applied cluster.LogEnd) (bool, error) {
	saysMore := at.Revision > w.sealed.Revision || at.Time.Sub(w.sealed.Time) >= heartbeat
	if index < w.sealed.Last || index == w.sealed.Last && !saysMore {
		return true, nil
	}
	partway := at
	partway.Revision = w.sealed.Revision
	for w.open.Last < index {
		entry, committed, err := w.log.Next(applied)
		if err != nil || !committed {
			return false, err
		}
		if err := w.add(entry, entry.Index == index); err != nil {
			return false, err
		}
		if len(w.body) >= blockSize && entry.Index < index {
			w.open.LastEntry = entry.Fingerprint()
			if err := cmp.Or(w.seal(partway), w.Flush(ctx)); err != nil {
				return false, err
			}
		}
	}
	if err := w.seal(at); err != nil || len(w.unsent) < blockSize {
		return true, err
	}
	return true, w.Flush(ctx)
}

func (w *Writer) add(entry wal.Entry, endsBlock bool) error {
	request, err := entry.Request()
	if w.open.Last = entry.Index; endsBlock {
		w.open.LastEntry = entry.Fingerprint()
	}
	if request != nil {
		w.body, w.lastRequest = appendRequest(w.body, entry.Index-w.lastRequest, request), entry.Index
		w.open.Digest = w.open.Digest.with(entry.Index, request)
	}
	return err
}

func (w *Writer) seal(at Moment) error {
	// Another host's clock may have been ahead, and a search by time needs an order.
	if at.Time = at.Time.UTC().Truncate(time.Millisecond).Add(time.Millisecond); at.Time.Before(w.sealed.Time) {
		at.Time = w.sealed.Time
	}
	at.Since, at.Revision = at.Since.UTC().Truncate(time.Millisecond), max(at.Revision, w.sealed.Revision)
	w.open.Moment, w.open.Encrypted = at, len(w.recipients) > 0
	var packed bytes.Buffer
	w.packer.Reset(&packed)
	_, err := w.packer.Write(w.body)
	body := &packed
	if err = errors.Join(err, w.packer.Close()); err == nil && w.open.Encrypted {
		body, err = encrypt(packed.Bytes(), w.recipients)
	}
	if err != nil {
		return err
	}
	stored, err := encodeBlock(w.open, body.Bytes())
	w.unsent = append(w.unsent, stored...)
	w.openAfter(w.open)
	return err
}

func encrypt(plain []byte, recipients []age.Recipient) (*bytes.Buffer, error) {
	var sealed bytes.Buffer
	sealer, err := age.Encrypt(&sealed, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = sealer.Write(plain)
	return &sealed, errors.Join(err, sealer.Close())
}

// Flush stores what was taken, as one object.
func (w *Writer) Flush(ctx context.Context) error {
	if len(w.unsent) == 0 {
		return nil
	}
	if err := put(ctx, w.store, nameFor(w.sent, w.sealed), w.unsent); err != nil {
		return err
	}
	w.unsent, w.sent = nil, w.sealed.Last
	return nil
}

// putPatience lets another host take over from one whose uploads hang.
const putPatience = time.Minute

func put(ctx context.Context, store snapshot.Store, name string, content []byte) error {
	ctx, cancel := context.WithTimeout(ctx, putPatience)
	defer cancel()
	return store.Put(ctx, name, bytes.NewReader(content), int64(len(content)))
}
