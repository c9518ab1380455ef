package bolt

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math/bits"
)

// bbolt writes in its machine's order, and hosts are amd64 or arm64.
var order = binary.LittleEndian

const (
	magic         = 0xED0CDAED
	formatVersion = 2

	metaPages   = 2
	metaSize    = headerSize + 64
	minPageSize = 1 << 10
	maxPageSize = 1 << 24
)

// meta is what the first two pages say. Each describes one transaction.
type meta struct {
	pageSize, pages, root, transaction uint64
}

func parseMeta(page []byte) (m meta, valid bool) {
	if len(page) < metaSize {
		return meta{}, false
	}
	body := page[headerSize:]
	sum := fnv.New64a()
	_, _ = sum.Write(body[:56]) // never fails
	m = meta{
		pageSize: uint64(order.Uint32(body[8:])), root: order.Uint64(body[16:]), pages: order.Uint64(body[40:]),
		transaction: order.Uint64(body[48:]),
	}
	intact := order.Uint32(body) == magic && order.Uint32(body[4:]) == formatVersion &&
		order.Uint64(body[56:]) == sum.Sum64()
	usablePageSize := bits.OnesCount64(m.pageSize) == 1 && m.pageSize >= minPageSize && m.pageSize <= maxPageSize
	return m, intact && usablePageSize
}

// currentMeta picks the page that bbolt would: the later of those that are valid.
func (db *database) currentMeta(fileSize uint64) (meta, error) {
	page, err := db.read(span{0, metaSize})
	if err != nil {
		return meta{}, err
	}
	current, found := parseMeta(page)
	// Without the first page, the page size is unknown, and so is where the second lies.
	for at := uint64(minPageSize); at <= maxPageSize && at+metaSize <= fileSize; at *= 2 {
		if found && at != current.pageSize {
			continue
		}
		if page, err = db.read(span{at, metaSize}); err != nil {
			return meta{}, err
		}
		second, valid := parseMeta(page)
		later := !found || second.transaction > current.transaction
		if valid && second.pageSize == at && later {
			current, found = second, true
		}
	}
	if !found {
		return meta{}, Damage("neither meta page is valid")
	}
	if present := fileSize / current.pageSize; current.pages > present {
		return meta{}, Damage(fmt.Sprintf("it has %d of %d pages", present, current.pages))
	}
	return current, nil
}

func (m meta) checkRange(page uint64) error {
	if page < metaPages || page >= m.pages {
		return damagedPage(page, fmt.Sprintf("is out of range: data lies from page %d to before page %d",
			metaPages, m.pages))
	}
	return nil
}
