// Package snapshottest builds small snapshot files for tests that need no etcd.
package snapshottest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
)

// New returns a snapshot in etcd 3.6's layout, whose one revision holds
// valueSize random bytes. The members are hexadecimal IDs. It verifies, but etcd cannot serve it.
func New(t testing.TB, revision uint32, valueSize int, members ...string) []byte {
	t.Helper()
	key := binary.BigEndian.AppendUint64(nil, uint64(revision))
	key = append(key, "_\x00\x00\x00\x00\x00\x00\x00\x00"...)
	value := make([]byte, valueSize)
	_, _ = rand.Read(value) // never fails
	listed := map[string][]byte{}
	for _, id := range members {
		listed[id] = []byte("{}")
	}
	return FromBuckets(t, map[string]map[string][]byte{
		"key":     {string(key): value},
		"meta":    {"storageVersion": []byte("3.6.0")},
		"members": listed,
	})
}

// FromBuckets returns a bbolt database of the given buckets, with a trailer.
func FromBuckets(t testing.TB, buckets map[string]map[string][]byte) []byte {
	t.Helper()
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	err = errors.Join(
		db.Update(func(tx *bbolt.Tx) error { return fill(tx, buckets) }),
		db.View(func(tx *bbolt.Tx) error { _, err := tx.WriteTo(&file); return err }),
		db.Close())
	if err != nil {
		t.Fatal(err)
	}
	return WithTrailer(file.Bytes())
}

func fill(tx *bbolt.Tx, buckets map[string]map[string][]byte) error {
	for name, pairs := range buckets {
		bucket, err := tx.CreateBucket([]byte(name))
		if err != nil {
			return err
		}
		for key, value := range pairs {
			if err := bucket.Put([]byte(key), value); err != nil {
				return err
			}
		}
	}
	return nil
}

// WithTrailer returns a copy of database followed by its SHA-256.
func WithTrailer(database []byte) []byte {
	sum := sha256.Sum256(database)
	return append(bytes.Clone(database), sum[:]...)
}
