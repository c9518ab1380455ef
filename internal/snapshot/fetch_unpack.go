package snapshot

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
)

const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"
	zstdMagic = "\x28\xb5\x2f\xfd"

	tarMagic       = "ustar"
	tarMagicOffset = 257
)

// The limits keep a small archive from filling the disk. A snapshot beyond them can still be unpacked by hand.
const (
	maxUnpackedSize = 64 << 30
	maxInflation    = 200
	// inflationAllowance is for a small database, which is mostly empty pages and so shrinks to almost nothing.
	inflationAllowance = 64 << 20
)

// intake takes a snapshot, in whatever wrapping, to a scratch file that holds it plain.
type intake struct {
	to *scratch
	// storedSize is that of the object with all its wrapping.
	storedSize int64
	// addChecksum completes a database that has none.
	addChecksum bool
}

// unpack goes by content, since tools name their archives in many ways.
func (in intake) unpack(ctx context.Context, from io.Reader) (Contents, error) {
	stream := bufio.NewReader(cancellable{ctx, from})
	start, err := stream.Peek(len(zipMagic))
	switch {
	case err != nil && err != io.EOF: // a wrapped EOF is an early one
		return Contents{}, err
	case bytes.HasPrefix(start, []byte(gzipMagic)):
		return in.gunzip(ctx, stream)
	case bytes.HasPrefix(start, []byte(zipMagic)):
		return in.unzip(ctx, stream)
	}
	return in.receive(ctx, stream)
}

func (in intake) gunzip(ctx context.Context, from io.Reader) (Contents, error) {
	unpacked, err := gzip.NewReader(from)
	if err != nil {
		return Contents{}, archiveError(err)
	}
	stream := bufio.NewReader(in.limited(unpacked))
	start, err := stream.Peek(tarMagicOffset + len(tarMagic))
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is an early one.
		return Contents{}, err
	}
	if err == nil && bytes.HasSuffix(start, []byte(tarMagic)) {
		return Contents{}, fmt.Errorf("%w: it is a tar archive. Take the snapshot out with `tar -xzf`", ErrNotSnapshot)
	}
	return in.receive(ctx, stream)
}

func (in intake) receive(ctx context.Context, plain io.Reader) (Contents, error) {
	if in.addChecksum {
		plain = withChecksum(plain)
	}
	return receive(ctx, in.to, plain)
}

func (in intake) limited(unpacked io.Reader) io.Reader {
	return &inflating{r: unpacked, limit: min(maxUnpackedSize, inflationAllowance+maxInflation*in.storedSize)}
}

// inflating counts what comes out of an archive, because the sizes that one declares may be false.
type inflating struct {
	r           io.Reader
	size, limit int64
}

func (i *inflating) Read(p []byte) (int, error) {
	n, err := i.r.Read(p)
	if i.size += int64(n); i.size > i.limit {
		return 0, fmt.Errorf("%w: it unpacks to more than %d MiB, and the limit is %d MiB plus %d times its own size, "+
			"up to %d GiB. If you trust it, unpack it yourself and name the result",
			ErrArchiveLimit, i.limit>>20, inflationAllowance>>20, maxInflation, maxUnpackedSize>>30)
	}
	return n, archiveError(err)
}

// archiveError explains the errors of unpacking, and leaves those of the disk, the network and decryption alone.
func archiveError(err error) error {
	const advice = "Copy it again, or use another snapshot"
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: its archive ends early. %s", ErrTruncated, advice)
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), isZipDamage(err):
		return fmt.Errorf("%w: its archive is damaged (%w). %s", ErrAltered, err, advice)
	}
	return err
}
