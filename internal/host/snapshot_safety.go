package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// KeepSnapshot makes a safety snapshot of a file that Snapshot saved here, and returns its new path.
func (n *Node) KeepSnapshot(ctx context.Context, file string, version cluster.Version) (string, error) {
	return n.run(ctx, script("safety-keep"), nil, file, version.String())
}

// ReadSnapshot streams a file that Snapshot saved here.
func (n *Node) ReadSnapshot(ctx context.Context, file string, read func(SeedSource) error) error {
	output, err := n.run(ctx, `wc -c <"$1"`, nil, file)
	if err != nil {
		return err
	}
	size, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	if err != nil {
		return err
	}
	return n.stream(ctx, `cat "$1"`, func(content io.Reader) error {
		return read(SeedSource{Stream: content, Size: size})
	}, file)
}

// ReceiveSnapshot stores a stream as a safety snapshot, and returns its path once it is seen to be whole.
func (n *Node) ReceiveSnapshot(ctx context.Context, source SeedSource, version cluster.Version) (string, error) {
	sent := sha256.New()
	partial := n.path("snapshots", "arriving.part")
	stream := progress.Copy(ctx, "sending the snapshot to "+n.host.Address, source.Size, source.Stream)
	stored, err := n.run(ctx, restoreScript(script("safety-receive")), io.TeeReader(stream, sent),
		partial, strconv.FormatInt(source.Size, 10), kibibytes(source.Size+logRoom))
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(stored, hex.EncodeToString(sent.Sum(nil))) {
		return "", errors.New("the snapshot did not arrive intact")
	}
	return n.KeepSnapshot(ctx, partial, version)
}
