package bench_test

import (
	"os"
	"slices"
	"strconv"
	"testing"
	"time"
)

// figures holds one value of each metric for each round.
type figures map[string][]float64

func (f figures) add(metric string, value float64) { f[metric] = append(f[metric], value) }

func (f figures) median(metric string) float64 {
	return slices.Sorted(slices.Values(f[metric]))[len(f[metric])/2]
}

func (f figures) report(b *testing.B, prefix string) {
	for metric, values := range f {
		b.Logf("%s%s: %.2f", prefix, metric, values)
		b.ReportMetric(f.median(metric), prefix+metric)
	}
	b.ReportMetric(0, "ns/op")
}

// A round measures something once, on hosts of its own.
type round func(t testing.TB, f figures)

// inTurns runs each round five times, or as often as ETCD_BENCH_ROUNDS says.
// They take turns, so that a slow spell of the machine does not favour one of them.
func inTurns(b *testing.B, rounds ...round) []figures {
	repeats, err := strconv.Atoi(os.Getenv("ETCD_BENCH_ROUNDS"))
	if err != nil {
		repeats = 5
	}
	results := make([]figures, len(rounds))
	for i := range results {
		results[i] = figures{}
	}
	for range repeats {
		for i, measure := range rounds {
			apart(b, func(t testing.TB) { measure(t, results[i]) })
		}
	}
	return results
}

// medians repeats a round, and reports the median of each metric.
func medians(b *testing.B, measure round) { inTurns(b, measure)[0].report(b, "") }

// apart ends the hosts of some work along with it, so that they take nothing from what follows.
func apart(t testing.TB, work func(t testing.TB)) {
	scope := &scopedTB{TB: t}
	defer func() {
		for _, cleanUp := range slices.Backward(scope.cleanups) {
			cleanUp()
		}
	}()
	work(scope)
}

type scopedTB struct {
	testing.TB
	cleanups []func()
}

func (s *scopedTB) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func timed(work func()) float64 {
	begun := time.Now()
	work()
	return time.Since(begun).Seconds()
}
