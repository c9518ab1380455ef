package bolt

import "bytes"

// maxRead is how much of a key or value is read. A key to look for must be shorter.
const maxRead = 256

// Bucket is a sorted set of keys. A nil one is empty.
type Bucket struct {
	db   *database
	root node
}

// Bucket returns a bucket inside this one, or nil.
func (b *Bucket) Bucket(name string) (*Bucket, error) {
	e, page, err := b.find(name)
	if err != nil || !e.isBucket {
		return nil, err
	}
	rootPage, root, err := b.db.bucket(page, e.value)
	if rootPage != 0 {
		root, err = b.db.page(rootPage, nil)
	}
	if err != nil {
		return nil, err
	}
	return &Bucket{b.db, root}, nil
}

// Get returns the first 256 bytes of a key's value, which is empty if there is none.
func (b *Bucket) Get(key string) ([]byte, error) {
	e, _, err := b.find(key)
	if err != nil || e.isBucket || e.value.size == 0 {
		return nil, err
	}
	return b.start(e.value)
}

// LastKey returns the first 256 bytes of the greatest key, or nil.
func (b *Bucket) LastKey() ([]byte, error) {
	if b == nil || b.root.entries == 0 {
		return nil, nil
	}
	leaf, err := b.descend(func(n *node) (uint64, error) { return n.entries - 1, nil })
	if err != nil {
		return nil, err
	}
	if leaf.entries == 0 {
		// bbolt removes such a leaf before it commits.
		return nil, damagedPage(leaf.page, "is an empty leaf below a branch")
	}
	return b.start(leaf.entry(leaf.entries - 1).key)
}

// Keys returns the first 256 bytes of each of the first keys, up to a number of them.
func (b *Bucket) Keys(limit int) ([]string, error) {
	if b == nil {
		return nil, nil
	}
	var keys []string
	pending := []node{b.root}
	// The pages are limited too, since the file may have changed after it was checked.
	for pages := 0; len(pending) > 0 && len(keys) < limit; pending = pending[1:] {
		n := pending[0]
		for i := uint64(0); i < n.entries && len(keys) < limit; i++ {
			if n.kind == leafType {
				key, err := b.start(n.entry(i).key)
				if err != nil {
					return nil, err
				}
				keys = append(keys, string(key))
			} else if pages++; pages <= limit {
				child, err := b.db.page(n.entry(i).child, nil)
				if err != nil {
					return nil, err
				}
				pending = append(pending, child)
			}
		}
	}
	return keys, nil
}

// find returns a key's entry and page, or zeros.
func (b *Bucket) find(key string) (entry, uint64, error) {
	if b == nil {
		return entry{}, 0, nil
	}
	leaf, err := b.descend(func(n *node) (uint64, error) {
		i, _, err := b.search(n, key)
		return i, err
	})
	if err != nil {
		return entry{}, 0, err
	}
	i, found, err := b.search(&leaf, key)
	if !found {
		return entry{}, 0, err
	}
	return leaf.entry(i), leaf.page, nil
}

// descend has a limit of its own, since the file may have changed after it was checked.
func (b *Bucket) descend(choose func(branch *node) (uint64, error)) (node, error) {
	n := b.root
	for range maxDepth {
		if n.kind == leafType {
			return n, nil
		}
		i, err := choose(&n)
		if err != nil {
			return node{}, err
		}
		if n, err = b.db.page(n.entry(i).child, nil); err != nil {
			return node{}, err
		}
	}
	return node{}, errTooDeep
}

// search returns the last entry that is not after key, or else the first.
func (b *Bucket) search(n *node, key string) (i uint64, found bool, err error) {
	low, high := uint64(0), n.entries
	for low < high {
		middle := (low + high) / 2
		candidate, err := b.start(n.entry(middle).key)
		if err != nil {
			return 0, false, err
		}
		switch bytes.Compare(candidate, []byte(key)) {
		case 0:
			return middle, true, nil
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return max(low, 1) - 1, false, nil
}

func (b *Bucket) start(s span) ([]byte, error) {
	return b.db.read(span{s.at, min(s.size, maxRead)})
}

// Each gives every key with its whole value, in order. Buckets inside this one are passed over.
func (b *Bucket) Each(visit func(key, value []byte) error) error {
	if b == nil {
		return nil
	}
	return b.each(b.root, 0, visit)
}

func (b *Bucket) each(n node, depth int, visit func(key, value []byte) error) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if n.kind == leafType {
		return b.eachInLeaf(n, visit)
	}
	for i := range n.entries {
		child, err := b.db.page(n.entry(i).child, nil)
		if err == nil {
			err = b.each(child, depth+1, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Bucket) eachInLeaf(leaf node, visit func(key, value []byte) error) error {
	if _, err := leaf.checkEntries(); err != nil {
		return err
	}
	data, err := b.db.read(leaf.span)
	for i := uint64(0); i < leaf.entries && err == nil; i++ {
		if e := leaf.entry(i); !e.isBucket {
			err = visit(data[e.key.at-leaf.at:][:e.key.size], data[e.value.at-leaf.at:][:e.value.size])
		}
	}
	return err
}
