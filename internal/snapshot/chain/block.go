// Package chain owns the continuous backup: a cluster's committed log entries, stored beside its snapshots.
//
// A chain is an unbroken run of one cluster's entries. It is stored as objects, each of which is one or more
// blocks, so objects are merged by joining them, with no key. A snapshot whose manifest names the chain is a base:
// etcd arrives at any later moment by applying the chain's requests to it.
package chain

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

const (
	format = 1
	// maxHeaderSize and maxBodySize bound what a damaged object can make its reader hold.
	maxHeaderSize = 4 << 10
	maxBodySize   = wal.MaxRecordSize + 2*blockSize
)

// Errors to test for with errors.Is.
var (
	ErrDamaged = errors.New("the log is damaged")
	ErrMissing = errors.New("part of the log is missing")
	ErrForeign = errors.New("the object is not part of this log")
)

// Owner says whose log a block is part of.
type Owner struct {
	ClusterUID string `json:"cluster_uid"`
	ClusterID  string `json:"cluster_id"`
	Chain      string `json:"chain"`
}

// Moment is what a member has said of itself at one time.
type Moment struct {
	// Revision had been reached by the block's last entry.
	Revision int64 `json:"revision"`
	// The block's entries were committed after Since, unless that is zero, and before Time.
	Since time.Time `json:"since,omitzero"`
	Time  time.Time `json:"time"`
	// Etcd is the member's release.
	Etcd string `json:"etcd"`
}

// IsRough reports that the block's entries may be more than a second older than its time.
func (m Moment) IsRough() bool { return m.Since.Before(m.Time.Add(-precision)) }

// header is a block's first line. It is never encrypted.
type header struct {
	Format int `json:"format"`
	Owner
	// The block has the entries after the index After, up to the index Last. There may be none.
	After uint64 `json:"after"`
	Last  uint64 `json:"last"`
	// LastEntry is the fingerprint by which another member knows whether its log goes on from here.
	LastEntry string `json:"last_entry"`
	Moment
	// DigestBefore and Digest cover all of the chain's requests up to After and up to Last.
	DigestBefore digest `json:"digest_before"`
	Digest       digest `json:"digest"`
	Encrypted    bool   `json:"encrypted"`
	Size         int64  `json:"size"`
}

func (h header) isWellFormed() bool {
	indexesAreInOrder := h.After <= h.Last
	sizeIsPossible := 0 <= h.Size && h.Size <= maxBodySize
	return h.Format == format && indexesAreInOrder && sizeIsPossible
}

// digest shows that two blocks are of one history, even if two hosts have cut them in different places.
type digest [sha256.Size]byte

func (d digest) with(index uint64, request wal.Request) (next digest) {
	hash := sha256.New()
	hash.Write(binary.BigEndian.AppendUint64(d[:], index))
	hash.Write(request)
	hash.Sum(next[:0])
	return next
}

func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return errors.New("a digest has the wrong length")
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// block is a header, a body, and the SHA-256 of both.
type block struct {
	header
	// stored is all three, and body is a part of it.
	stored, body []byte
}

func (b block) checksum() digest { return digest(b.stored[len(b.stored)-sha256.Size:]) }

func encodeBlock(h header, body []byte) ([]byte, error) {
	h.Format, h.Size = format, int64(len(body))
	line, err := json.Marshal(h)
	stored := slices.Concat(line, []byte("\n"), body)
	sum := sha256.Sum256(stored)
	return append(stored, sum[:]...), err
}

func damaged(how string) error { return fmt.Errorf("%w: %s", ErrDamaged, how) }

// readBlock gives io.EOF at the end of an object. The reader's buffer must be of maxHeaderSize.
func readBlock(from *bufio.Reader) (b block, _ error) {
	line, err := from.ReadSlice('\n')
	switch {
	case err == io.EOF && len(line) == 0:
		return b, io.EOF
	case err == io.EOF, errors.Is(err, bufio.ErrBufferFull):
		return b, damaged("a block does not begin with a header")
	case err != nil:
		return b, fmt.Errorf("the download broke off: %w", err)
	}
	switch err := json.Unmarshal(line, &b.header); {
	case b.Format > format:
		return b, fmt.Errorf("it has format %d, which needs a newer release of the provider", b.Format)
	case err != nil || !b.isWellFormed():
		return b, damaged("a block does not begin with a header")
	}
	stored := bytes.NewBuffer(slices.Clone(line))
	bodyAt := stored.Len()
	if _, err := io.CopyN(stored, from, b.Size+sha256.Size); err == io.EOF { //nolint:errorlint // a wrapped EOF is an early one
		return b, damaged("it is cut short")
	} else if err != nil {
		return b, fmt.Errorf("the download broke off: %w", err)
	}
	b.stored = stored.Bytes()
	checked := b.stored[:len(b.stored)-sha256.Size]
	if b.body = checked[bodyAt:]; sha256.Sum256(checked) != b.checksum() {
		return b, damaged("a block does not match its SHA-256")
	}
	return b, nil
}

// appendRequest adds to a body before its compression: how far the index is from the last, a length, and the request.
func appendRequest(body []byte, distance uint64, request wal.Request) []byte {
	return append(binary.AppendUvarint(binary.AppendUvarint(body, distance), uint64(len(request))), request...)
}

// Position is a place in a chain: just after the entry with an index.
type Position struct {
	index uint64
	// digest is nil at a base, which does not record it.
	digest *digest
}

// eachRequest gives the block's requests, each with the position after it, until visit says false.
func (b block) eachRequest(identities []age.Identity, visit func(wal.Request, Position) bool) error {
	sum, index := b.DigestBefore, b.After
	body, err := b.open(identities)
	for err == nil {
		var distance uint64
		var request wal.Request
		if distance, request, err = readRequest(body); err != nil {
			break
		}
		if distance == 0 || distance > b.Last-index {
			return damaged("a request lies outside its block")
		}
		index += distance
		if sum = sum.with(index, request); !visit(request, Position{index, new(sum)}) {
			return nil
		}
	}
	switch {
	case errors.Is(err, snapshot.ErrWrongKey):
		return err
	case err != io.EOF: //nolint:errorlint // a wrapped EOF is an early one
		return damaged(err.Error())
	case sum != b.Digest:
		return damaged("a block's requests do not match its digest")
	}
	return nil
}

func (b block) open(identities []age.Identity) (_ *bufio.Reader, err error) {
	var body io.Reader = bytes.NewReader(b.body)
	if b.Encrypted {
		if body, err = snapshot.Decrypt(body, identities); err != nil {
			return nil, err
		}
	}
	body, err = gzip.NewReader(body)
	return bufio.NewReader(body), err
}

func readRequest(body *bufio.Reader) (distance uint64, request wal.Request, err error) {
	if distance, err = binary.ReadUvarint(body); err != nil {
		return 0, nil, err
	}
	size, err := binary.ReadUvarint(body)
	if err != nil || size > wal.MaxRecordSize {
		return 0, nil, errors.New("a request has no valid length")
	}
	request = make(wal.Request, size)
	if _, err := io.ReadFull(body, request); err != nil {
		return 0, nil, errors.New("a request is cut short")
	}
	return distance, request, nil
}
