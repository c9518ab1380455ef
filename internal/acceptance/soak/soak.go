package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
)

const (
	appliesPerLife = 20
	livesAtOnce    = 4
)

// TestFaultSoak takes clusters through random changes under random faults. Each life is one cluster
// with a seed of its own, counting up from ETCD_SOAK_SEED. By default, each style gets one life.
func TestFaultSoak(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	seed := numberFromEnv(t, "ETCD_SOAK_SEED", rand.Uint64N(1e9))
	applies := int(numberFromEnv(t, "ETCD_SOAK_APPLIES", uint64(appliesPerLife*len(styles))))
	totals := &soakTotals{counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("totals for ETCD_SOAK_SEED=%d ETCD_SOAK_APPLIES=%d:\n%s", seed, applies, totals) })
	room := make(chan struct{}, livesAtOnce)
	for i := 0; i*appliesPerLife < applies; i++ {
		seed, quota := seed+uint64(i), min(appliesPerLife, applies-i*appliesPerLife)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			room <- struct{}{}
			t.Cleanup(func() { <-room })
			newLife(t, seed, totals).live(quota)
		})
	}
}

func numberFromEnv(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		t.Fatalf("%s must be a whole number, and is %q", name, text)
	}
	return number
}

type soakTotals struct {
	mu     sync.Mutex
	counts map[string]int
}

func (s *soakTotals) add(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func (s *soakTotals) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&text, "%8d %s\n", s.counts[what], what)
	}
	return text.String()
}
