package snapshot

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"io"
)

// AllowingNoChecksum lets Examine and Localize take the snapshot even if it is a bare database, such as a member's
// member/snap/db. Their copy gets the checksum that etcdutl wants, and Contents describe that copy.
// A checksum that is there is still checked, and so is the database's structure.
func (s Snapshot) AllowingNoChecksum() Snapshot {
	s.mayLackChecksum = true
	return s
}

// withChecksum adds a trailer to a stream that ends with a whole sector, which a stream with a trailer never does.
func withChecksum(database io.Reader) io.Reader {
	return &checksummed{database: database, hash: sha256.New()}
}

type checksummed struct {
	database io.Reader
	hash     hash.Hash
	size     int64
	// trailer is nil until the database has ended.
	trailer io.Reader
}

func (c *checksummed) Read(p []byte) (int, error) {
	if c.trailer != nil {
		return c.trailer.Read(p)
	}
	n, err := c.database.Read(p)
	c.hash.Write(p[:n])
	c.size += int64(n)
	if err == io.EOF && c.size > 0 && c.size%sectorSize == 0 { // a wrapped EOF is an early one
		c.trailer, err = bytes.NewReader(c.hash.Sum(nil)), nil
	}
	return n, err
}
