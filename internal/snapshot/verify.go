package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/bolt"
)

// A snapshot is a bbolt database followed by its SHA-256.
const (
	trailerSize = sha256.Size
	sectorSize  = 512 // divides every page size

	headerSize     = 64
	magicOffset    = 16
	pageSizeOffset = 24
	pagesOffset    = 56
	boltMagic      = 0xED0CDAED

	chunkSize      = 256 << 10
	chunksInFlight = 8
)

// receive writes a plain snapshot to a scratch file, verifies it and reads it.
func receive(ctx context.Context, to *scratch, from io.Reader) (Contents, error) {
	return verify(ctx, to, from, to.file.Name())
}

// verify copies a plain snapshot, checks it, and reads it from a file that then holds it.
func verify(ctx context.Context, to io.Writer, from io.Reader, file string) (Contents, error) {
	stream := bufio.NewReader(cancellable{ctx, from})
	header, err := stream.Peek(headerSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return Contents{}, err
	}
	databaseSize, err := declaredSize(header)
	if err != nil {
		return Contents{}, err
	}
	digest := trailerDigest{hash: sha256.New()}
	var leaves bolt.Leaves
	if err := copyAndDigest(io.MultiWriter(to, &leaves), stream, digest.add); err != nil {
		return Contents{}, err
	}
	sum, err := digest.verify(databaseSize)
	if err != nil {
		return Contents{}, err
	}
	contents, err := inspect(ctx, file, digest.size-trailerSize, &leaves)
	contents.SHA256, contents.Size = sum, digest.size
	return contents, err
}

// declaredSize reads the database's length from its first page, so that the
// wrong file is refused at once and a short one is told from an altered one.
func declaredSize(header []byte) (uint64, error) {
	order := binary.LittleEndian
	switch {
	case len(header) == 0:
		return 0, fmt.Errorf("%w: it is empty. Use another snapshot", ErrTruncated)
	case bytes.HasPrefix(header, []byte(gzipMagic)), bytes.HasPrefix(header, []byte(zipMagic)),
		bytes.HasPrefix(header, []byte(zstdMagic)):
		return 0, fmt.Errorf("%w: it is compressed twice, or by other means than gzip or zip. Unpack it first",
			ErrNotSnapshot)
	case !beginsLikeDatabase(header):
		return 0, fmt.Errorf("%w: it does not begin like a database. Use a file such as `etcdctl snapshot save` writes",
			ErrNotSnapshot)
	}
	return uint64(order.Uint32(header[pageSizeOffset:])) * order.Uint64(header[pagesOffset:]), nil
}

func beginsLikeDatabase(header []byte) bool {
	return len(header) >= headerSize && binary.LittleEndian.Uint32(header[magicOffset:]) == boltMagic
}

// copyAndDigest hashes on another core, so that hashing does not slow the copy.
func copyAndDigest(to io.Writer, from io.Reader, digest func([]byte)) error {
	free, filled := make(chan []byte, chunksInFlight), make(chan []byte, chunksInFlight)
	for range chunksInFlight {
		free <- make([]byte, chunkSize)
	}
	digested := make(chan struct{})
	go func() {
		defer close(digested)
		for chunk := range filled {
			digest(chunk)
			free <- chunk[:chunkSize]
		}
	}()
	defer func() {
		close(filled)
		<-digested
	}()
	for {
		chunk := <-free
		n, readErr := readChunk(from, chunk)
		if readErr != nil && readErr != io.EOF { //nolint:errorlint // A wrapped EOF is an early one.
			return readErr
		}
		filled <- chunk[:n]
		if _, err := to.Write(chunk[:n]); err != nil || readErr != nil {
			return err
		}
	}
}

// readChunk fills buf, and returns io.EOF with the last bytes of r. Unlike with
// io.ReadFull, a clean end cannot be mistaken for a broken connection.
func readChunk(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	return n, err
}

// trailerDigest hashes all but the last bytes of a stream, which it holds back.
type trailerDigest struct {
	hash hash.Hash
	tail []byte
	size int64
}

func (d *trailerDigest) add(p []byte) {
	d.size += int64(len(p))
	if len(p) >= trailerSize {
		d.hash.Write(d.tail)
		d.hash.Write(p[:len(p)-trailerSize])
		d.tail = append(d.tail[:0], p[len(p)-trailerSize:]...)
		return
	}
	d.tail = append(d.tail, p...)
	excess := max(0, len(d.tail)-trailerSize)
	d.hash.Write(d.tail[:excess])
	d.tail = d.tail[excess:]
}

// verify checks the trailer and returns the SHA-256 of the whole stream.
func (d *trailerDigest) verify(databaseSize uint64) (string, error) {
	size := uint64(d.size)
	switch {
	case size < databaseSize:
		return "", fmt.Errorf("%w: it has %d of %d bytes. Copy it again, or use another snapshot", ErrTruncated, size,
			databaseSize+trailerSize)
	case size%sectorSize == 0:
		return "", fmt.Errorf("%w: it looks like a copy of a member's member/snap/db, "+
			"which lacks the SHA-256 that ends a file from `etcdctl snapshot save`", ErrNoChecksum)
	case size%sectorSize < trailerSize:
		return "", fmt.Errorf("%w: its SHA-256 trailer is cut short. Copy it again, or use another snapshot",
			ErrTruncated)
	case size%sectorSize != trailerSize || !bytes.Equal(d.hash.Sum(nil), d.tail):
		return "", fmt.Errorf("%w: its contents do not match its SHA-256 trailer. "+
			"Copy it again, or use another snapshot", ErrAltered)
	}
	d.hash.Write(d.tail)
	return hex.EncodeToString(d.hash.Sum(nil)), nil
}
