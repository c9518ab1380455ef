package host

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

// etcd reads its whole log into memory as it starts, so a long one is applied in rounds of at most this size.
const (
	largestRound  = 128 << 20
	smallestRound = 4 << 20
	// requestOverhead is what etcd holds for an entry besides its request.
	requestOverhead = 64
	// roundGrowth allows for the log, and for what the database grows by.
	roundGrowth    = 4
	cleanupTimeout = 30 * time.Second
)

// ForwardOrder asks for the database of a moment in the past.
type ForwardOrder struct {
	// Process gives the release of etcd that does the work.
	Process cluster.ProcessConfig
	// Base is the point's snapshot.
	Base  SeedSource
	Point chain.Point
	// Purpose names the folder for the work. Two orders with one purpose must not run at once.
	Purpose string
	// KeepsHistory leaves compactions out, so that the result has every revision since the snapshot.
	KeepsHistory bool
	// Spare is how many bytes of the disk have to stay free.
	Spare int64
}

// Forwarded is a database on the host, without a checksum.
type Forwarded struct {
	SeedSource
	Revision int64
}

// WithForwarded has a scratch etcd apply the log to a snapshot, and lends out the result.
func (n *Node) WithForwarded(ctx context.Context, order ForwardOrder, use func(Forwarded) error) error {
	etcd, err := n.program(ctx, order.Process, "etcd")
	if err != nil {
		return err
	}
	f := forwarder{Node: n, ForwardOrder: order, etcd: etcd, work: "forward-" + order.Purpose, at: order.Point.Start()}
	f.kept = Forwarded{
		SeedSource: SeedSource{File: n.path("restore", f.work, "kept.db"), Size: order.Base.Size},
		Revision:   order.Point.Base.Contents().Revision,
	}
	defer f.cleanUp(ctx)
	if err := f.begin(ctx); err != nil {
		return err
	}
	if err := f.run(ctx); err != nil {
		return fmt.Errorf("replaying the log: %w", err)
	}
	return use(f.kept)
}

// ReadForwarded streams the database that WithForwarded lends out.
func (n *Node) ReadForwarded(ctx context.Context, database Forwarded, read func(io.Reader) error) error {
	return n.stream(ctx, `cat "$1"`, read, database.File)
}

type forwarder struct {
	*Node
	ForwardOrder
	etcd, work string
	// kept is the database that has the log up to at.
	kept Forwarded
	at   chain.Position
}

func (f *forwarder) begin(ctx context.Context) error {
	input := f.Base.Stream
	if input != nil {
		input = progress.Copy(ctx, "sending the data to "+f.host.Address, f.Base.Size, input)
	}
	return f.do(ctx, restoreScript(script("forward-begin")), input,
		f.work, f.Base.File, strconv.FormatInt(f.Base.Size, 10), kibibytes(f.Base.Size+f.Spare))
}

func (f *forwarder) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	// What is left goes with the next order for this purpose.
	_ = f.do(ctx, `rm -rf "$dir/restore/$1"; rmdir "$dir/restore" 2>/dev/null || true`, nil, f.work)
}

func (f *forwarder) run(ctx context.Context) error {
	search := revisionSearch{missing: math.MaxInt64}
	if f.Point.Exact {
		search.missing = f.Point.Revision - f.kept.Revision
	}
	for search.missing > 0 && !f.Point.AtEnd(f.at) {
		tried, err := f.tryRound(ctx, search.step())
		if err != nil {
			return err
		}
		if tried.requests == 0 {
			break
		}
		if !search.keeps(tried.raising, tried.Revision-f.kept.Revision) {
			continue
		}
		if err := f.do(ctx, `cd "$dir/restore/$1"; mv -f tried.db kept.db`, nil, f.work); err != nil {
			return err
		}
		f.kept.Size, f.kept.Revision, f.at = tried.Size, tried.Revision, tried.end
		progress.Say(ctx, fmt.Sprintf("the log is replayed up to revision %d of %d", f.kept.Revision,
			max(f.kept.Revision, f.Point.Revision)))
	}
	// The agent reads the revision and the index one after the other, so its revision may be one ahead.
	fallsShort := f.kept.Revision < f.Point.Revision-1 && f.Process.Version.Has(cluster.KeepsLastRevision)
	if fallsShort || f.Point.Exact && f.kept.Revision != f.Point.Revision {
		return fmt.Errorf("it leads to revision %d, and not to %d", f.kept.Revision, f.Point.Revision)
	}
	return nil
}

// round is what one start of the scratch etcd has applied.
type round struct {
	Replayed
	// raising counts the requests that may have raised the revision.
	requests, raising int64
	end               chain.Position
}

// tryRound applies requests to a copy of the kept database, and stops after a number of those that may raise the revision.
func (f *forwarder) tryRound(ctx context.Context, mostRaising int64) (r round, _ error) {
	reserved := logRoom + f.Spare
	output, err := f.Node.run(ctx, restoreScript(script("forward-prepare")), nil,
		f.work, f.etcd+"utl", kibibytes(f.kept.Size+reserved+roundGrowth*smallestRound))
	if err != nil {
		return r, err
	}
	freeKiB, head, _ := strings.Cut(output, "\n")
	free, _ := strconv.ParseInt(freeKiB, 10, 64) // a disk that does not tell its size gets small rounds
	segment, err := wal.Scan(firstLogName, strings.NewReader(head))
	if err != nil {
		return r, err
	}
	room := min(largestRound, max(smallestRound, (free<<10-reserved)/roundGrowth))
	err = f.send(ctx, func(log *bufio.Writer) (err error) {
		_, failure := log.WriteString(head[:segment.Size])
		r.end, err = f.Point.Read(ctx, f.at, func(request wal.Request) bool {
			if f.KeepsHistory && request.Compacts() {
				return true
			}
			if r.requests++; request.MayRaiseRevision() {
				r.raising++
			}
			_, failure = log.Write(segment.Append(request))
			room -= int64(len(request)) + requestOverhead
			return failure == nil && room > 0 && r.raising < mostRaising
		})
		_, failure = log.Write(segment.CommitAndLeave())
		return cmp.Or(err, failure)
	})
	if err != nil || r.requests == 0 {
		return r, err
	}
	if output, err = f.Node.run(ctx, restoreScript(script("forward-apply")), nil, f.work, f.etcd); err != nil {
		return r, err
	}
	r.Replayed, err = parseReplayed(output)
	r.Revision = max(r.Revision, f.kept.Revision) // a database with no keys shows no revision
	return r, err
}

// send replaces the scratch member's log with what write produces.
func (f *forwarder) send(ctx context.Context, write func(*bufio.Writer) error) error {
	input, sink := io.Pipe()
	written := make(chan error, 1)
	go func() {
		log := bufio.NewWriterSize(sink, 256<<10)
		err := write(log)
		written <- cmp.Or(err, log.Flush(), sink.Close())
	}()
	err := f.do(ctx, restoreScript(`last_log "$dir/restore/$1/data"; cat >"$log"`), input, f.work)
	_ = input.Close() // this ends the writing, if the script has failed
	return cmp.Or(err, <-written)
}
