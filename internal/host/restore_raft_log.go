package host

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

// LastSegment reads the end of the member's log.
func (n *Node) LastSegment(ctx context.Context) (wal.Segment, error) {
	return n.Segment(ctx, math.MaxInt64)
}

// Segment reads the last file of the member's log that begins at or before an index.
// The file is mostly zeros, so it travels compressed.
func (n *Node) Segment(ctx context.Context, index uint64) (segment wal.Segment, err error) {
	err = n.stream(ctx, fmt.Sprintf("index=%d\n", index)+script("read-log"), func(output io.Reader) error {
		packed := bufio.NewReader(output)
		name, err := packed.ReadString('\n')
		if err != nil {
			return err
		}
		log, err := gzip.NewReader(packed)
		if err != nil {
			return err
		}
		// A connection that breaks fails the read; only the file's own end is an EOF.
		segment, err = wal.Scan(strings.TrimSpace(name), log)
		return err
	})
	return segment, err
}
