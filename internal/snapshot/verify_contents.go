package snapshot

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/bolt"
)

// Contents describes a plain snapshot file.
type Contents struct {
	// Revision is what etcd reports after restoring it without a bump.
	Revision int64 `json:"revision"`
	// StorageVersion is the oldest minor version that can restore it, such as
	// "3.6". It is empty only for a foreign snapshot that records none, which
	// means 3.5 or older.
	StorageVersion string `json:"storage_version"`
	SHA256         string `json:"sha256"`
	Size           int64  `json:"size"`
	// RaftIndex is that of the last entry which the database has applied. It is zero where a manifest does not record it.
	RaftIndex uint64 `json:"raft_index,omitempty"`
	// Members is empty where a manifest does not record them.
	Members Members `json:"members,omitempty"`
}

// CheckRestorableBy fails with ErrNewerVersion if the snapshot is newer than an
// etcd version such as "3.6" or "3.6.18". etcd's own tools do not check this.
func (c Contents) CheckRestorableBy(version string) error {
	target := parseMinor(version)
	if target == nil {
		return fmt.Errorf("%q is not an etcd version such as 3.6.18", version)
	}
	if slices.Compare(parseMinor(c.StorageVersion), target) > 0 {
		return fmt.Errorf("%w: it has the storage format of %s, which etcd %s cannot use. "+
			"Restore it with %[2]s or later, or use an older snapshot",
			ErrNewerVersion, c.StorageVersion, version)
	}
	return nil
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(?:\.[0-9A-Za-z.+-]{1,40})?$`)

// parseMinor returns the major and minor number, or nil.
func parseMinor(version string) []int {
	match := versionPattern.FindStringSubmatch(version)
	if match == nil {
		return nil
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return []int{major, minor}
}

func minorOf(version string) string {
	if numbers := parseMinor(version); numbers != nil {
		return fmt.Sprintf("%d.%d", numbers[0], numbers[1])
	}
	return ""
}

// inspect checks the database's structure, and reads revision and version.
// The trailer cannot show damage that was done before the database was hashed.
func inspect(ctx context.Context, path string, size int64, leaves *bolt.Leaves) (Contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return Contents{}, fmt.Errorf("opening the snapshot's database: %w", err)
	}
	defer func() { _ = file.Close() }()
	var contents Contents
	root, err := bolt.Open(ctx, file, size, leaves)
	if err == nil {
		contents, err = readContents(root)
	}
	if damage, found := errors.AsType[bolt.Damage](err); found {
		return Contents{}, fmt.Errorf("%w: its database is damaged (%w). Use another snapshot", ErrNotSnapshot, damage)
	}
	return contents, err
}

func readContents(root *bolt.Bucket) (Contents, error) {
	keys, keysErr := root.Bucket("key")
	meta, metaErr := root.Bucket("meta")
	cluster, clusterErr := root.Bucket("cluster")
	if err := cmp.Or(keysErr, metaErr, clusterErr); err != nil {
		return Contents{}, err
	}
	if keys == nil || meta == nil {
		return Contents{}, fmt.Errorf("%w: it is another program's database", ErrNotSnapshot)
	}
	revision, revisionErr := readRevision(keys, meta)
	version, versionErr := readVersion(meta, cluster)
	members, membersErr := readMembers(root)
	index, indexErr := meta.Get("consistent_index")
	return Contents{Revision: revision, StorageVersion: version, Members: members, RaftIndex: uint64(leadingNumber(index))},
		cmp.Or(revisionErr, versionErr, membersErr, indexErr)
}

func readRevision(keys, meta *bolt.Bucket) (int64, error) {
	newestKey, keyErr := keys.LastKey()
	// Compaction can remove the newest revisions, if they were deletions.
	finished, finishedErr := meta.Get("finishedCompactRev")
	scheduled, scheduledErr := meta.Get("scheduledCompactRev")
	return max(1, leadingNumber(newestKey), leadingNumber(finished), leadingNumber(scheduled)),
		cmp.Or(keyErr, finishedErr, scheduledErr)
}

func readVersion(meta, cluster *bolt.Bucket) (string, error) {
	version, err := meta.Get("storageVersion")
	// Before 3.6 there is no storage version, and the cluster's is the nearest thing.
	if err == nil && len(version) == 0 {
		version, err = cluster.Get("clusterVersion")
	}
	minor := minorOf(string(version))
	if minor == "" && len(version) > 0 {
		return "", fmt.Errorf("%w: it records the version %.40q", ErrNotSnapshot, version)
	}
	return minor, err
}

// leadingNumber reads an index, or the main part of a revision.
func leadingNumber(encoded []byte) int64 {
	if len(encoded) < 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(encoded))
}
