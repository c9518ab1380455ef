package bench_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/s3store"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

const valueSize = 100

// shipped is a cluster with a continuous backup in the S3 emulator.
type shipped struct {
	b      *testing.B
	hosts  []*testbed.Host
	client *clientv3.Client
	store  snapshot.Store
}

func newShipped(b *testing.B, members int) shipped {
	s, c := shipped{b: b, hosts: testbed.NewHosts(b, members)}, newBenchConfig(b)
	name := fmt.Sprint("bench-", time.Now().UnixNano())
	endpoint := fixture.NewBackupBucket(b, name).Endpoint
	for _, h := range s.hosts {
		h.WriteFile(b, "/etc/default/etcd-agent", fixture.AgentEnvironment, 0o600)
	}
	c.clusterHCL = fixture.BackupHCL("s3://"+name, 365*24*time.Hour, "continuous = true", "s3_path_style = true",
		fmt.Sprintf("s3_endpoint = %q", endpoint))
	c.place(s.hosts)
	c.timedApply()
	b.Setenv("AWS_ACCESS_KEY_ID", "test")
	b.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	s.store = s3store.Config{Endpoint: endpoint, PathStyle: true, Region: "us-east-1"}.Open(snapshot.Location{Bucket: name})
	s.client = c.Cluster().Client(b)
	s.awaitShipped()
	return s
}

func (s shipped) restorableRevision() int64 {
	listed, err := snapshot.List(s.b.Context(), s.store, snapshot.Filter{})
	fixture.NoError(s.b, err)
	windows, err := chain.ListWindows(s.b.Context(), s.store, listed)
	if fixture.NoError(s.b, err); len(windows) > 1 {
		s.b.Fatal("the log has a gap")
	} else if len(windows) == 0 {
		return 0
	}
	return windows[0].ToRevision
}

func (s shipped) awaitShipped() {
	var revision int64
	testbed.Eventually(s.b, func() (err error) {
		ctx, cancel := context.WithTimeout(s.b.Context(), 5*time.Second)
		defer cancel()
		revision, err = s.put(ctx, 0)
		return err
	})
	testbed.Eventually(s.b, func() error {
		if time.Sleep(time.Second); s.restorableRevision() < revision {
			return errors.New("the log lags")
		}
		return nil
	})
}

func (s shipped) put(ctx context.Context, n int64) (revision int64, _ error) {
	reply, err := s.client.Put(ctx, fmt.Sprint("key-", n%10_000), strings.Repeat(rand.Text(), 4)[:valueSize])
	if err != nil {
		return 0, err
	}
	return reply.Header.Revision, nil
}

// write has clients write for as long as more says so, and gives the writes a second.
func (s shipped) write(ctx context.Context, clients int, more func(n int64) bool, acknowledged func(revision int64)) float64 {
	var begun, done atomic.Int64
	var writers sync.WaitGroup
	seconds := timed(func() {
		for range clients {
			writers.Go(func() {
				for n := begun.Add(1); ctx.Err() == nil && more(n); n = begun.Add(1) {
					if revision, err := s.put(ctx, n); err == nil {
						done.Add(1)
						acknowledged(revision)
					}
				}
			})
		}
		writers.Wait()
	})
	return float64(done.Load()) / seconds
}

func (s shipped) writeFor(span time.Duration, clients int) float64 {
	end := time.Now().Add(span)
	return s.write(s.b.Context(), clients, func(int64) bool { return time.Now().Before(end) }, func(int64) {})
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkContinuousLoss cuts the power of all machines at a random moment, under 1,000 writes a second.
func BenchmarkContinuousLoss(b *testing.B) {
	s := newShipped(b, 3)
	var losses, rates []float64
	for range 20 {
		var mu sync.Mutex
		acknowledged, last := map[int64]time.Time{}, time.Time{}
		ctx, stop := context.WithCancel(b.Context())
		began := time.Now()
		cut := time.AfterFunc(2*time.Second+mathrand.N(time.Second), func() {
			defer stop()
			if err := errors.Join(lists.InParallel(s.hosts, (*testbed.Host).SwitchOff)...); err != nil {
				b.Error(err)
			}
		})
		s.write(ctx, 64, func(n int64) bool {
			time.Sleep(time.Until(began.Add(time.Duration(n) * time.Millisecond)))
			return true
		}, func(revision int64) {
			mu.Lock()
			defer mu.Unlock()
			last = time.Now()
			acknowledged[revision] = last
		})
		cut.Stop()
		firstLost, restorable := last, s.restorableRevision()
		for revision, at := range acknowledged {
			if revision > restorable && at.Before(firstLost) {
				firstLost = at
			}
		}
		losses, rates = append(losses, last.Sub(firstLost).Seconds()), append(rates, float64(len(acknowledged))/last.Sub(began).Seconds())
		fixture.NoError(b, errors.Join(lists.InParallel(s.hosts, (*testbed.Host).SwitchOn)...))
		s.awaitShipped()
	}
	b.ReportMetric(middle(rates), "writes/s")
	b.ReportMetric(middle(losses), "median-loss-s")
	b.ReportMetric(slices.Max(losses), "worst-loss-s")
	if middle(losses) > 1 || slices.Max(losses) > 2 {
		b.Errorf("the losses are %.2f s, want a median of 1 s and none over 2 s", losses)
	}
}

// BenchmarkContinuousThroughput alternates between agents that run and agents that are stopped.
func BenchmarkContinuousThroughput(b *testing.B) {
	s := newShipped(b, 3)
	agents := func(verb string) {
		for _, h := range s.hosts {
			h.Run(b, "systemctl "+verb+" "+fixture.AgentUnit)
		}
	}
	const span, clients = 5 * time.Second, 16
	var ratios, rates []float64
	for range 9 {
		on := s.writeFor(span, clients)
		agents("stop")
		off := s.writeFor(span, clients)
		ratios, rates = append(ratios, on/off), append(rates, off)
		agents("start")
		s.awaitShipped()
	}
	b.ReportMetric(middle(rates), "off-writes/s")
	b.ReportMetric(middle(ratios), "on/off")
	if middle(ratios) < 0.95 {
		b.Errorf("the ratios are %.2f, want a median of 0.95", ratios)
	}
}

// peakOf prints the highest resident KiB of a process, by the time that it ends.
const peakOf = `peak() { while line=$(grep VmHWM "/proc/$1/status" 2>/dev/null); do most=$line; sleep 0.1; done; echo "$most" | tr -dc 0-9; }
`

// BenchmarkContinuousReplay times whole runs of etcd-agent restore, on a cluster of one member.
func BenchmarkContinuousReplay(b *testing.B) {
	s := newShipped(b, 1)
	h, first := s.hosts[0], s.restorableRevision()
	oneClient := s.writeFor(5*time.Second, 1)
	s.write(b.Context(), 128, func(n int64) bool { return n <= 1_000_000 }, func(int64) {})
	s.awaitShipped()
	mebibytes := func(kibibytes string) float64 {
		value, err := strconv.ParseFloat(kibibytes, 64)
		fixture.NoError(b, err)
		return value / 1024
	}
	shipping := mebibytes(h.Run(b, `grep VmHWM "/proc/$(pgrep -f 'etcd-agent job [s]hip')/status" | tr -dc 0-9`))
	var replaying float64
	restore := func(entries int64) float64 {
		h.Run(b, "systemctl stop "+fixture.UsualUnit)
		return timed(func() {
			replaying = max(replaying, mebibytes(h.Run(b, peakOf+`etcd-agent restore --yes --from backups --to-revision "$1" >/root/said 2>&1 &
peak $!; wait $! || { cat /root/said >&2; exit 1; }`, fmt.Sprint(first+entries))))
		})
	}
	long, short := restore(1_000_000), restore(100_000)
	speedUp := 1_000_000 / long / oneClient
	for unit, value := range map[string]float64{
		"1M-s": long, "100k-s": short, "one-client-writes/s": oneClient, "times-one-client": speedUp,
		"shipping-MiB": shipping, "replaying-MiB": replaying,
	} {
		b.ReportMetric(value, unit)
	}
	if speedUp < 10 || long > 10*short || max(shipping, replaying) >= 150 {
		b.Errorf("the replays take %.1f s and %.1f s, which is %.1f times as fast as one client, and the agent %.0f MiB. "+
			"Want 10 times, linear, and under 150 MiB", short, long, speedUp, max(shipping, replaying))
	}
}
