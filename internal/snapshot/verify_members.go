package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/bolt"
)

const (
	// maxMembers and maxIDLength keep a manifest small, whatever the database holds.
	maxMembers  = 500
	maxIDLength = 16
)

// Members holds the hexadecimal IDs of a cluster's present and former members, with spaces between them.
// A restore starts the list afresh, so it is the only sign of its history that a database has.
type Members string

// MayOverlap is false only if both lists are known, and have no member in common.
func (m Members) MayOverlap(other Members) bool {
	own, others := strings.Fields(string(m)), strings.Fields(string(other))
	return len(own) == 0 || len(others) == 0 || slices.ContainsFunc(own, func(id string) bool {
		return slices.Contains(others, id)
	})
}

func readMembers(root *bolt.Bucket) (Members, error) {
	var ids []string
	for _, name := range []string{"members", "members_removed"} {
		bucket, bucketErr := root.Bucket(name)
		keys, keysErr := bucket.Keys(maxMembers)
		if err := cmp.Or(bucketErr, keysErr); err != nil {
			return "", err
		}
		ids = append(ids, keys...)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return len(id) > maxIDLength || strings.Trim(id, "0123456789abcdef") != ""
	})
	return Members(strings.Join(ids, " ")), nil
}
