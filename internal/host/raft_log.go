package host

import (
	"bufio"
	"compress/gzip"
	"context"
	"io"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

// LastSegment reads the end of the member's log. The file is mostly zeros, so it travels compressed.
func (p *Place) LastSegment(ctx context.Context) (segment wal.Segment, err error) {
	err = p.stream(ctx, restoreScript(`last_log "$dir/data"; echo "${log##*/}"; gzip -1c <"$log"`), func(output io.Reader) error {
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
