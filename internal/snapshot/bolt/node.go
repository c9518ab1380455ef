package bolt

import "fmt"

const (
	headerSize       = 16
	entrySize        = 16
	bucketHeaderSize = 16

	branchType = 1
	leafType   = 2
	bucketFlag = 1
)

// header opens every node.
type header struct {
	page, entries, overflow uint64
	kind                    uint16
}

func parseHeader(data []byte) header {
	return header{
		page: order.Uint64(data), kind: order.Uint16(data[8:]), entries: uint64(order.Uint16(data[10:])),
		overflow: uint64(order.Uint32(data[12:])),
	}
}

func (h header) tableSize() uint64 { return h.entries * entrySize }

// node is a branch or a leaf. It fills a page and its overflow, or lies inline in a value on that page.
type node struct {
	header
	span
	table []byte
}

// entry has a child in a branch, and a value in a leaf.
type entry struct {
	key, value span
	child      uint64
	isBucket   bool
}

func (n *node) entry(i uint64) entry {
	row, rowAt := n.table[i*entrySize:][:entrySize], n.at+headerSize+i*entrySize
	field := func(at int) uint64 { return uint64(order.Uint32(row[at:])) }
	if n.kind == branchType {
		key := span{rowAt + field(0), field(4)}
		return entry{key: key, value: span{key.end(), 0}, child: order.Uint64(row[8:])}
	}
	key := span{rowAt + field(4), field(8)}
	return entry{key: key, value: span{key.end(), field(12)}, isBucket: field(0)&bucketFlag != 0}
}

// checkEntries also refuses overlaps, with which one inline bucket could be made to count many times.
func (n *node) checkEntries() (hasBuckets bool, err error) {
	free := n.at + headerSize + n.tableSize()
	for i := range n.entries {
		e := n.entry(i)
		if e.key.at < free || e.value.end() > n.end() {
			return false, damagedPage(n.page, "has an entry that overlaps another or lies outside the page")
		}
		free, hasBuckets = e.value.end(), hasBuckets || e.isBucket
	}
	return hasBuckets, nil
}

// locate returns the node that a header opens, without its table. The page must be in range.
func (m meta) locate(page uint64, h header) (node, error) {
	switch {
	case h.page != page:
		return node{}, damagedPage(page, fmt.Sprintf("calls itself page %d", h.page))
	case h.kind != branchType && h.kind != leafType:
		return node{}, damagedPage(page, "is neither a branch nor a leaf")
	case h.kind == branchType && h.entries == 0:
		return node{}, damagedPage(page, "is a branch that leads nowhere")
	case h.overflow >= m.pages-page:
		return node{}, damagedPage(page, "runs past the end of the database")
	}
	return node{header: h, span: span{page * m.pageSize, (1 + h.overflow) * m.pageSize}}, nil
}

// page reads a node, with its table in buffer if that has room.
func (db *database) page(page uint64, buffer []byte) (node, error) {
	if err := db.checkRange(page); err != nil {
		return node{}, err
	}
	data, err := db.readInto(buffer, span{page * db.pageSize, headerSize})
	if err != nil {
		return node{}, err
	}
	n, err := db.locate(page, parseHeader(data))
	if err != nil {
		return node{}, err
	}
	_, err = db.readTable(&n, buffer)
	return n, err
}

func (db *database) readTable(n *node, buffer []byte) (hasBuckets bool, err error) {
	if headerSize+n.tableSize() > n.size {
		return false, damagedPage(n.page, "counts more entries than it has room for")
	}
	if n.table, err = db.readInto(buffer, span{n.at + headerSize, n.tableSize()}); err != nil {
		return false, err
	}
	return n.checkEntries()
}

// bucket reads a bucket from a value on a page. It returns the bucket's root page, or else zero and its inline leaf.
func (db *database) bucket(page uint64, value span) (root uint64, inline node, err error) {
	data, err := db.read(span{value.at, min(value.size, bucketHeaderSize+headerSize)})
	if err != nil {
		return 0, node{}, err
	}
	if len(data) >= bucketHeaderSize && order.Uint64(data) != 0 {
		return order.Uint64(data), node{}, nil
	}
	if len(data) < bucketHeaderSize+headerSize {
		return 0, node{}, damagedPage(page, "has a bucket that is cut short")
	}
	inline = node{
		header: parseHeader(data[bucketHeaderSize:]), span: span{
			value.at + bucketHeaderSize, value.size - bucketHeaderSize,
		},
	}
	inline.page = page
	if inline.kind != leafType {
		return 0, node{}, damagedPage(page, "has an inline bucket that is not a leaf")
	}
	hasBuckets, err := db.readTable(&inline, nil)
	if hasBuckets {
		return 0, node{}, damagedPage(page, "has a bucket inside an inline bucket")
	}
	return 0, inline, err
}
