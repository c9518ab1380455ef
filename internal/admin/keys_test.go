package admin

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/keyspace"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/bare"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func put(t *testing.T, d *Direct, name, value string, claim KeyClaim) (KeyClaim, error) {
	key, in, err := d.PutKey(t.Context(), name, value, claim)
	return KeyClaim{Claim: Claim{ClusterID: in}, Created: key.Created, Modified: key.Modified, Value: &value}, err
}

func TestOnlyOwnKeysAreWritten(t *testing.T) {
	t.Parallel()
	onEachMinor(t, func(t *testing.T, version string) {
		etcd := bare.Start(t, version, bare.Options{})
		ctx, d, other := t.Context(), open(t, etcd, Identity{}), etcd.Client("", "")
		requireKey := func(name, value string, writes int64) {
			t.Helper()
			reply, err := other.Get(ctx, name)
			if err != nil || len(reply.Kvs) != 1 || string(reply.Kvs[0].Value) != value || reply.Kvs[0].Version != writes {
				t.Fatalf("%s should be %q after %d writes: %v, %v", name, value, writes, reply, err)
			}
		}
		awaitKey := func(name string) {
			testbed.Eventually(t, func() error {
				if reply, err := other.Get(ctx, name); err != nil || len(reply.Kvs) == 0 {
					return errors.Join(ErrAbsent, err)
				}
				return nil
			})
		}

		t.Log("a key that exists, even with the same value")
		succeed(t, errorOf(other.Put(ctx, "taken", "same")))
		requireIs(t, errorOf(put(t, d, "taken", "same", KeyClaim{})), ErrForeign)

		t.Log("a key that appears between the read and the write")
		befall(t, d, mishap{text: "too late", before: func() { succeed(t, errorOf(other.Put(ctx, "raced", "first"))) }})
		requireIs(t, errorOf(put(t, d, "raced", "too late", KeyClaim{})), ErrForeign)
		requireKey("raced", "first", 1)

		t.Log("the reply is lost")
		befall(t, d, mishap{text: "unanswered", insteadOfReply: func() { awaitKey("own") }})
		claim, err := put(t, d, "own", "unanswered", KeyClaim{})
		succeed(t, err)
		requireKey("own", "unanswered", 1)

		t.Log("the reply is lost, and someone writes before the next attempt")
		befall(t, d, mishap{text: "overtaken", insteadOfReply: func() {
			awaitKey("contested")
			succeed(t, errorOf(other.Put(ctx, "contested", "theirs")))
		}})
		requireIs(t, errorOf(put(t, d, "contested", "overtaken", KeyClaim{})), ErrForeign)
		requireKey("contested", "theirs", 2)

		t.Log("a change by someone else is drift")
		succeed(t, errorOf(other.Put(ctx, "own", "drifted")))
		claim, err = put(t, d, "own", "repaired", claim)
		succeed(t, err)
		requireKey("own", "repaired", 3)

		t.Log("the key is deleted and created again, between the read and the write")
		befall(t, d, mishap{text: "stale", before: func() {
			succeed(t, errors.Join(errorOf(other.Delete(ctx, "own")), errorOf(other.Put(ctx, "own", "repaired"))))
		}})
		requireIs(t, errorOf(put(t, d, "own", "stale", claim)), ErrForeign)
		requireIs(t, d.DeleteKey(ctx, "own", claim), ErrForeign)
		requireKey("own", "repaired", 1)

		succeed(t, d.DeleteKey(ctx, "own", KeyClaim{Claim: Claim{Importing: true}}))
		_, _, err = d.Key(ctx, "own", claim)
		requireIs(t, err, ErrAbsent)
		requireRefusal(t, errorOf(put(t, d, "large", string(make([]byte, 1700<<10)), KeyClaim{})), "too large")
	})
}

func TestWhoseKeyItIsWhenTheClusterChanges(t *testing.T) {
	t.Parallel()
	value := "ours"
	ours, older := keyspace.Key{Created: 5, Modified: 8, Value: value}, keyspace.Key{Created: 5, Modified: 6, Value: "older"}
	for name, c := range map[string]struct {
		uidBefore, uidNow string
		idNow             cluster.ID
		restoredAt        int64
		writeOnly         bool
		key               keyspace.Key
		owned             bool
	}{
		"from endpoints to the ref of the same cluster": {uidNow: "u", idNow: 1, key: older, owned: true},
		"wiped, with the same ID and revisions":         {idNow: 1, key: keyspace.Key{Created: 5, Modified: 8, Value: "theirs"}},
		"restored to an older value":                    {uidBefore: "u", uidNow: "u", idNow: 2, restoredAt: 7, key: older, owned: true},
		"restored, and then created at that revision":   {uidBefore: "u", uidNow: "u", idNow: 2, restoredAt: 4, key: older},
		"another ref": {uidBefore: "u", uidNow: "v", idNow: 2, restoredAt: 9, key: ours},
		"endpoints with a new ID, and the same key":  {idNow: 2, key: ours, owned: true},
		"endpoints with a new ID, and another value": {idNow: 2, key: older},
		"endpoints with a new ID, and a secret":      {idNow: 2, key: ours, writeOnly: true},
	} {
		claim := KeyClaim{Claim: Claim{UID: c.uidBefore, ClusterID: 1}, Created: 5, Modified: 8, Value: &value}
		if c.writeOnly {
			claim.Value = nil
		}
		if m := (member{etcdapi.Caller{ClusterID: c.idNow}, c.uidNow, c.restoredAt, false}); m.ownsKey(claim, c.key) != c.owned {
			t.Errorf("%s: owned should be %t", name, c.owned)
		}
	}
}

func TestListingIsWholeAndOfOneRevision(t *testing.T) {
	t.Parallel()
	etcd := bare.Start(t, mirror.V36, bare.Options{})
	ctx, d, other := t.Context(), open(t, etcd, Identity{}), etcd.Client("", "")
	const count = 2*pageKeys + 10
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("p/%04d", i))
	}
	for batch := range slices.Chunk(append([]string{"p", "p0"}, names...), 100) {
		var puts []clientv3.Op
		for _, name := range batch {
			puts = append(puts, clientv3.OpPut(name, "old"))
		}
		succeed(t, errorOf(other.Txn(ctx).Then(puts...).Commit()))
	}
	requireListing := func(lastValue string) {
		t.Helper()
		listing, err := d.List(ctx, keyspace.WithPrefix("p/"), count, false)
		succeed(t, err)
		if !slices.EqualFunc(listing.Keys, names, func(key keyspace.Key, name string) bool { return key.Name == name }) || listing.Keys[count-1].Value != lastValue {
			t.Fatalf("got %d keys, which end with %+v; want the value %q", len(listing.Keys), listing.Keys[len(listing.Keys)-1], lastValue)
		}
	}
	secondPage := names[pageKeys-1] + "\x00"
	befall(t, d, mishap{text: secondPage, before: func() { succeed(t, errorOf(other.Put(ctx, names[count-1], "new"))) }})
	requireListing("old")

	befall(t, d, mishap{text: secondPage, before: func() {
		reply, err := other.Put(ctx, names[count-1], "compacted")
		succeed(t, err)
		succeed(t, errorOf(other.Compact(ctx, reply.Header.Revision)))
	}})
	requireListing("compacted")
	requireRefusal(t, errorOf(d.List(ctx, keyspace.WithPrefix("p/"), count-1, false)), fmt.Sprintf("it holds %d keys", count))

	for i := range MaxListingBytes>>20 + 1 {
		succeed(t, errorOf(other.Put(ctx, fmt.Sprint("large/", i), string(make([]byte, 1<<20)))))
	}
	requireRefusal(t, errorOf(d.List(ctx, keyspace.WithPrefix("large/"), count, false)), "keys_only")
	succeed(t, errorOf(d.List(ctx, keyspace.WithPrefix("large/"), count, true)))
}
