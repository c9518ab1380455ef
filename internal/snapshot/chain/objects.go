package chain

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// Folder is where the objects lie, beneath the snapshots. Listing the snapshots stays quick however many there are.
const Folder = "log"

// object is a stored object, as its name describes it. So a listing alone shows how far each chain reaches.
type object struct {
	name              string
	size              int64
	clusterUID, chain string
	after, last       uint64
	revision          int64
	time              time.Time
}

const nameTimeLayout = "20060102T150405.000Z"

var objectName = regexp.MustCompile(`^(.+)-([a-z2-7]{8})-(\d{18})-(\d{18})-r(\d{1,18})-(\d{8}T\d{6}\.\d{3}Z)\.log$`)

// nameFor names the object that has the entries after an index, and ends with a block.
func nameFor(after uint64, last header) string {
	return fmt.Sprintf("%s-%s-%018d-%018d-r%d-%s.log",
		last.ClusterUID, last.Chain, after, last.Last, last.Revision, last.Time.UTC().Format(nameTimeLayout))
}

func parseObject(stored snapshot.Object) (o object, ours bool) {
	match := objectName.FindStringSubmatch(stored.Name)
	if match == nil {
		return o, false
	}
	o = object{name: stored.Name, size: stored.Size, clusterUID: match[1], chain: match[2]}
	// The pattern admits no number that is too large.
	o.after, _ = strconv.ParseUint(match[3], 10, 64)
	o.last, _ = strconv.ParseUint(match[4], 10, 64)
	o.revision, _ = strconv.ParseInt(match[5], 10, 64)
	var err error
	o.time, err = time.Parse(nameTimeLayout, match[6])
	return o, err == nil && o.after <= o.last
}

// byEnd orders objects by how far they reach.
func byEnd(a, b object) int {
	return cmp.Or(cmp.Compare(a.last, b.last), cmp.Compare(a.revision, b.revision), a.time.Compare(b.time))
}

// end is how far a block reaches, for byEnd.
func (h header) end() object { return object{last: h.Last, revision: h.Revision, time: h.Time} }

// objects are those of one chain, in the order of their first entries, the longest first. They may overlap.
type objects []object

// end is the object that reaches furthest.
func (all objects) end() object { return slices.MaxFunc(all, byEnd) }

// from gives the fewest objects that lead on from an index without a break. The first may end just there.
func (all objects) from(index uint64) (path objects) {
	reached := object{last: index, revision: -1}
	for rest := all; ; {
		best := reached
		for ; len(rest) > 0 && rest[0].after <= reached.last; rest = rest[1:] {
			if byEnd(rest[0], best) > 0 {
				best = rest[0]
			}
		}
		if best.name == reached.name {
			return path
		}
		path, reached = append(path, best), best
	}
}

// Catalog is the chains at a destination.
type Catalog struct {
	store  snapshot.Store
	chains map[string]objects
}

// List reads the names of the objects beneath a store of snapshots. Other files are passed over.
func List(ctx context.Context, snapshots snapshot.Store) (Catalog, error) {
	return list(ctx, snapshots.Beneath(Folder))
}

func list(ctx context.Context, store snapshot.Store) (Catalog, error) {
	c := Catalog{store: store, chains: map[string]objects{}}
	listed, err := store.List(ctx)
	for _, stored := range listed {
		if o, ours := parseObject(stored); ours {
			c.chains[o.chain] = append(c.chains[o.chain], o)
		}
	}
	for _, all := range c.chains {
		slices.SortFunc(all, func(a, b object) int { return cmp.Or(cmp.Compare(a.after, b.after), byEnd(b, a)) })
	}
	return c, err
}

// eachBlock gives an object's blocks until visit fails. It checks that they are what the object's name says.
func (c Catalog) eachBlock(ctx context.Context, o object, visit func(block) error) error {
	body, err := c.store.Open(ctx, o.name)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := o.eachBlock(body, visit); err != nil {
		return fmt.Errorf("reading %s: %w", c.store.URL(o.name), err)
	}
	return nil
}

func (o object) eachBlock(body io.Reader, visit func(block) error) error {
	reader, reached := bufio.NewReaderSize(body, maxHeaderSize), object{last: o.after, revision: -1}
	for {
		b, err := readBlock(reader)
		switch {
		case err == io.EOF && byEnd(reached, o) == 0: //nolint:errorlint // a wrapped EOF is an early one
			return nil
		case err == io.EOF: //nolint:errorlint // as above
			return damaged("it does not end where its name says")
		case err != nil:
			return err
		case b.ClusterUID != o.clusterUID || b.Chain != o.chain:
			return fmt.Errorf("%w: it is of the chain %q of the cluster with the UID %q", ErrForeign, b.Chain, b.ClusterUID)
		case b.After < o.after || b.After > reached.last || b.Last > o.last:
			return damaged("it has other entries than its name says")
		}
		if byEnd(b.end(), reached) > 0 {
			reached = b.end()
		}
		if err := visit(b); err != nil {
			return err
		}
	}
}

// lastBlock gives the block with which an object ends.
func (c Catalog) lastBlock(ctx context.Context, o object) (last block, err error) {
	err = c.eachBlock(ctx, o, func(b block) error {
		if byEnd(b.end(), o) == 0 {
			last = b
		}
		return nil
	})
	return last, err
}
