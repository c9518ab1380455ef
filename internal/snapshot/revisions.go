package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/bolt"
)

// Change is one revision of one key.
type Change struct {
	Revision int64
	Deleted  bool
	// Of a key that was deleted, only the name is known.
	keyspace.Key
}

// EachChange gives all the history that a plain snapshot or a database holds, the oldest first.
func EachChange(ctx context.Context, path string, visit func(Change) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	root, err := bolt.Open(ctx, file, info.Size()-info.Size()%sectorSize, &bolt.Leaves{})
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	keys, err := root.Bucket("key")
	if err != nil {
		return err
	}
	return keys.Each(func(revision, value []byte) error {
		var stored mvccpb.KeyValue
		if err := cmp.Or(ctx.Err(), proto.Unmarshal(value, &stored)); err != nil || len(stored.GetKey()) == 0 {
			return err // a restore raises the revision with a key that has no name
		}
		// A revision is 17 bytes long, and that of a deletion has one more.
		return visit(Change{Revision: leadingNumber(revision), Deleted: len(revision) > 17, Key: keyspace.Key{
			Name: string(stored.GetKey()), Value: string(stored.GetValue()), Lease: stored.GetLease(),
			Created: stored.GetCreateRevision(), Modified: stored.GetModRevision(), Version: stored.GetVersion(),
		}})
	})
}
