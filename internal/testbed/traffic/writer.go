package traffic

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

const (
	briskPause = 40 * time.Millisecond
	// gentlePause is for the quick suite, where brisk writers of parallel tests would take half of two cores.
	gentlePause = 160 * time.Millisecond
	// writeLimit is how long a write is retried before it counts as failed.
	writeLimit = 15 * time.Second
	// followEvery is the time between two looks at the membership.
	followEvery = 250 * time.Millisecond
)

// WriterOptions says how a writer differs from one that follows the membership and watches nothing.
type WriterOptions struct {
	// Pinned keeps to the given endpoints, like a client that knows only a load balancer.
	Pinned bool
	// Watch keeps a watch open, which must deliver every acknowledged write.
	Watch bool
	// Brisk writes about 25 keys a second instead of 6, as every writer of the soak does.
	Brisk bool
}

// Report is what a writer saw.
type Report struct {
	Acknowledged int
	// Failed counts the writes that no retry got through within 15 seconds.
	Failed int
	// Retried counts the acknowledged writes that took more than one request.
	Retried int
	// LongestGap is the longest time between two acknowledgements.
	LongestGap time.Duration
	ClusterID  uint64

	// Outages lists the times that a cluster of three or more voters was left without a quorum.
	Outages []Outage
	// Pauses counts those times for one or two voters, which cannot restart a member without one.
	Pauses int
	// Terms counts the raft terms that began. A starved leader is voted out too, so only a benchmark may bound it.
	Terms uint64
	// Handovers counts the terms that began with no stall, which only a transfer of leadership can do.
	Handovers uint64
	// LeadersLost counts the elections that were forced because the leader stopped without handing over.
	LeadersLost int
}

// Unbroken returns an error if a write failed, or the cluster was left without a quorum, however briefly.
func (r Report) Unbroken() error {
	if r.Failed > 0 || len(r.Outages) > 0 {
		return fmt.Errorf("the service was broken: %s", r)
	}
	return nil
}

// Since returns what was counted after an earlier report of the same writer. LongestGap stays that of the whole run.
func (r Report) Since(earlier Report) Report {
	r.Acknowledged -= earlier.Acknowledged
	r.Failed -= earlier.Failed
	r.Retried -= earlier.Retried
	r.Outages = r.Outages[len(earlier.Outages):]
	r.Pauses -= earlier.Pauses
	r.Terms -= earlier.Terms
	r.Handovers -= earlier.Handovers
	r.LeadersLost -= earlier.LeadersLost
	return r
}

func (r Report) String() string {
	return fmt.Sprintf("%d writes acknowledged (%d after a retry), %d failed, longest gap %s, "+
		"%d new terms (%d handovers, %d lost leaders), %d pauses, outages: %v",
		r.Acknowledged, r.Retried, r.Failed, r.LongestGap.Round(time.Millisecond),
		r.Terms, r.Handovers, r.LeadersLost, r.Pauses, r.Outages)
}

// Writer writes numbered keys, and remembers which were acknowledged.
type Writer struct {
	// Prefix starts each of its keys, and no other writer's.
	Prefix string

	options WriterOptions
	link    *link
	watch   *watch
	next    int
	// followed is when it last looked at the membership.
	followed time.Time

	stop    context.CancelFunc
	running sync.WaitGroup

	mu           sync.Mutex
	report       Report
	acknowledged []string
	lastAck      time.Time
	lastGap      time.Duration
	term         uint64
	members      membership
	wrongCluster error
}

// StartWriter starts a writer that stops when the test ends. It returns after the first acknowledged write.
func (c Cluster) StartWriter(t testing.TB, options ...WriterOptions) *Writer {
	t.Helper()
	var chosen WriterOptions
	if len(options) > 0 {
		chosen = options[0]
	}
	chosen.Brisk = chosen.Brisk || testbed.Soak()
	w, err := NewWriter(context.Background(), c, chosen)
	must(t, err)
	t.Cleanup(func() { w.Stop() })
	return w
}

// NewWriter is StartWriter without a test. The caller must call Stop or Verify.
func NewWriter(ctx context.Context, c Cluster, options WriterOptions) (*Writer, error) {
	l, err := newLink(c)
	if err != nil {
		return nil, err
	}
	w := &Writer{Prefix: "/writer/" + rand.Text()[:8] + "/", options: options, link: l}
	revision, err := w.write(ctx, patience)
	if err != nil {
		return nil, fmt.Errorf("the first write failed: %w", err)
	}
	ctx, w.stop = context.WithCancel(ctx)
	if options.Watch {
		w.watch = &watch{prefix: w.Prefix, next: revision, seen: map[string]bool{}}
		w.running.Go(func() { w.watch.follow(ctx, l) })
	}
	w.running.Go(func() { w.witness(ctx, c) })
	between := gentlePause
	if options.Brisk {
		between = briskPause
	}
	w.running.Go(func() {
		for pause(ctx, between) {
			_, _ = w.write(ctx, writeLimit) // The report counts failures.
		}
	})
	return w, nil
}

func (w *Writer) write(ctx context.Context, limit time.Duration) (revision int64, err error) {
	key := fmt.Sprintf("%s%08d", w.Prefix, w.next)
	w.next++
	var response *pb.PutResponse
	attempts := 0
	err = w.link.retry(ctx, limit, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		attempts++
		response, err = pb.NewKVClient(conn).Put(ctx, &pb.PutRequest{Key: []byte(key), Value: []byte(valueOf(key))})
		return err
	})
	if err != nil {
		if ctx.Err() == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.report.Failed++
		}
		return 0, err
	}
	w.acknowledge(key, response.Header, attempts > 1)
	if time.Since(w.followed) >= followEvery {
		w.followed = time.Now()
		_ = w.link.attempt(ctx, w.learnMembers) // A later write looks again.
	}
	return response.Header.Revision, nil
}

func valueOf(key string) string { return "value of " + key }

func (w *Writer) acknowledge(key string, header *pb.ResponseHeader, retried bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	clusterID := header.ClusterId
	if w.report.Acknowledged == 0 {
		w.report.ClusterID, w.term = clusterID, header.RaftTerm
	} else {
		gap := time.Since(w.lastAck)
		w.countTerms(header.RaftTerm, gap)
		w.report.LongestGap, w.lastGap = max(w.report.LongestGap, gap), gap
	}
	if clusterID != w.report.ClusterID && w.wrongCluster == nil {
		w.wrongCluster = fmt.Errorf("the cluster ID changed from %x to %x at key %s", w.report.ClusterID, clusterID, key)
	}
	if retried {
		w.report.Retried++
	}
	w.report.Acknowledged++
	w.acknowledged, w.lastAck = append(w.acknowledged, key), time.Now()
}

// countTerms goes by the gap before the last too, since an answer from the old term may have come late.
func (w *Writer) countTerms(term uint64, gap time.Duration) {
	if term <= w.term {
		return
	}
	w.report.Terms += term - w.term
	if max(gap, w.lastGap) < stall && len(w.members.voters()) >= smallestTolerant {
		w.report.Handovers += term - w.term
	}
	w.term = term
}

// learnMembers takes the endpoints of learners too: one may be the only voter by the next look.
func (w *Writer) learnMembers(ctx context.Context, conn *grpc.ClientConn) error {
	members, err := listMembers(ctx, conn)
	if err != nil {
		return err
	}
	var endpoints []string
	for _, member := range members {
		endpoints = append(endpoints, member.ClientURLs...)
	}
	if len(endpoints) > 0 && !w.options.Pinned {
		w.link.endpoints = endpoints
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.members = members
	return nil
}

// Report returns what the writer has seen so far.
func (w *Writer) Report() Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.report
}

// Stop stops writing and checks nothing. It may be called more than once.
func (w *Writer) Stop() Report {
	w.stop()
	w.running.Wait()
	w.link.close()
	return w.Report()
}

// Redirect stops the writer, and gives Verify other endpoints: all that the writer knew may be gone.
func (w *Writer) Redirect(endpoints ...string) {
	w.Stop()
	w.link.endpoints = endpoints
}

// Check is Verify for tests. It does not judge availability: some changes must pause.
func (w *Writer) Check(t testing.TB) Report {
	t.Helper()
	report, err := w.Verify(context.Background())
	if err != nil {
		t.Fatalf("writer: %v (%s)", err, report)
	}
	t.Log("writer:", report)
	return report
}

// CheckUnbroken is Check for changes that may delay a write, but neither fail one nor cost the quorum.
func (w *Writer) CheckUnbroken(t testing.TB) Report {
	t.Helper()
	report := w.Check(t)
	if w.members == nil {
		t.Fatal("the writer could never list the members, so it would have missed an outage")
	}
	must(t, report.Unbroken())
	return report
}

// Verify stops the writer, and then checks that the cluster still takes a write, that a
// linearizable read and the watch have every acknowledged key, and that its ID never changed.
func (w *Writer) Verify(ctx context.Context) (Report, error) {
	w.Stop()
	defer w.link.close()
	if _, err := w.write(ctx, patience); err != nil {
		return w.Report(), fmt.Errorf("the last write failed: %w", err)
	}
	stored, err := w.readAll(ctx)
	if err != nil {
		return w.Report(), fmt.Errorf("reading the keys back: %w", err)
	}
	err = errors.Join(w.wrongCluster, missing("were lost or altered", w.acknowledged, stored))
	if err == nil && w.watch != nil {
		err = w.watch.verify(ctx, w.link, w.acknowledged)
	}
	return w.Report(), err
}

// readAll returns the keys that have the value written.
func (w *Writer) readAll(ctx context.Context) (map[string]bool, error) {
	intact := map[string]bool{}
	page := &pb.RangeRequest{Key: []byte(w.Prefix), RangeEnd: prefixEnd(w.Prefix), Limit: 2000}
	for {
		var response *pb.RangeResponse
		err := w.link.retry(ctx, patience, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
			response, err = pb.NewKVClient(conn).Range(ctx, page)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, kv := range response.Kvs {
			intact[string(kv.Key)] = string(kv.Value) == valueOf(string(kv.Key))
			page.Key = []byte(string(kv.Key) + "\x00")
		}
		if !response.More {
			return intact, nil
		}
	}
}

func prefixEnd(prefix string) []byte { return []byte(prefix + "\xff") }

func missing(fate string, acknowledged []string, found map[string]bool) error {
	var absent []string
	for _, key := range acknowledged {
		if !found[key] {
			absent = append(absent, key)
		}
	}
	if len(absent) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d acknowledged writes %s, the first being %s", len(absent), len(acknowledged), fate, absent[0])
}
