package chain

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

// Start is the position of the base.
func (p Point) Start() Position { return Position{index: p.Base.Contents().RaftIndex} }

// AtEnd reports that nothing is left to replay.
func (p Point) AtEnd(at Position) bool { return !p.HasLog() || at.index >= p.last }

var errEnough = errors.New("the reader has had enough")

// Read gives the requests after a position, until the point is reached or visit says false.
// It returns the position after the last one that it gave.
func (p Point) Read(ctx context.Context, from Position, visit func(wal.Request) (more bool)) (Position, error) {
	r := reader{point: p, at: from, visit: visit}
	err := p.eachBlock(ctx, func() uint64 { return r.at.index }, r.readBlock)
	return r.at, err
}

// Moments gives the times and revisions that the agent has noted between the base and the point, in order.
func (p Point) Moments(ctx context.Context) (moments []Moment, _ error) {
	reached := p.Start().index
	err := p.eachBlock(ctx, func() uint64 { return reached }, func(b block) error {
		if b.Last > reached {
			moments, reached = append(moments, b.Moment), b.Last
		}
		return nil
	})
	return moments, err
}

// eachBlock reads objects until the index that the visitor has reached is the point's.
func (p Point) eachBlock(ctx context.Context, reached func() uint64, visit func(block) error) error {
	if p.AtEnd(Position{index: reached()}) {
		return nil
	}
	err := p.catalog.despiteMerges(ctx, func(c Catalog) error {
		for _, o := range c.chains[p.Base.Manifest.Chain].from(reached()) {
			if o.last <= reached() {
				continue
			}
			if err := c.eachBlock(ctx, o, visit); err != nil || reached() >= p.last {
				return err
			}
		}
		return fmt.Errorf("%w: %s lacks the entries after %d", ErrMissing, p.LogURL(), reached())
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

type reader struct {
	point Point
	at    Position
	visit func(wal.Request) bool
}

func (r *reader) readBlock(b block) error {
	switch base := r.point.Base.Manifest; {
	case b.ClusterUID != base.ClusterUID || b.ClusterID != base.ClusterID:
		return fmt.Errorf("%w: it is of the cluster with the ID %s, and the snapshot of %s", ErrForeign, b.ClusterID, base.ClusterID)
	case r.at.index >= r.point.last:
		return errEnough
	case b.Last <= r.at.index:
		return nil
	}
	// The block may begin with entries that another has given already. Both must agree on those.
	before, more := b.DigestBefore, true
	agrees := func() bool { return r.at.digest == nil || *r.at.digest == before }
	err := b.eachRequest(r.point.identities, func(request wal.Request, after Position) bool {
		switch {
		case after.index <= r.at.index:
		case !agrees():
			return false
		case after.index > r.point.last:
			r.at.index, more = r.point.last, false
			return false
		default:
			r.at, more = after, r.visit(request)
		}
		before = *after.digest
		return more
	})
	switch {
	case err != nil:
		return err
	case !agrees():
		return fmt.Errorf("%w: its entries up to %d are of another history than those before it", ErrForeign, r.at.index)
	case !more:
		return errEnough
	}
	r.at = Position{b.Last, &b.Digest}
	return nil
}
