package survey

import (
	"context"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// An observation inspects the hosts, and then asks the members that run on them. Between two steps those are nearly
// always the same members as before. Asking them during the inspection halves the round trips.

// earlyLimit is how old such an answer may be when it is used. A host that is slow to answer makes them all too old.
const earlyLimit = time.Second

// earlyProbes are those that were begun along with an inspection. The zero value has none.
type earlyProbes struct {
	begun time.Time
	await map[cluster.Endpoint]func() (cluster.Probe, error)
}

// ObserveUnderLocks is a quicker Observe, for a run that has held every lock since the last observation.
// Nobody else changes the markers or the member list then, so it does not matter which of them is read first.
func (s *Survey) ObserveUnderLocks(ctx context.Context, last cluster.Observed) cluster.Observed {
	if last.UsesLogins() {
		return s.Observe(ctx) // the inspection may bring the login with which to ask
	}
	probing, cancel := context.WithTimeout(ctx, earlyLimit)
	var underWay sync.WaitGroup
	s.early = earlyProbes{begun: s.Clock.Now(), await: map[cluster.Endpoint]func() (cluster.Probe, error){}}
	for _, status := range last.Hosts {
		if at := status.Endpoint(); status.AnswersAs != 0 {
			await := sync.OnceValues(func() (cluster.Probe, error) { return s.Etcd.Probe(probing, at) })
			s.early.await[at] = await
			underWay.Go(func() { _, _ = await() })
		}
	}
	observed := s.Observe(ctx)
	cancel()
	underWay.Wait()
	s.early = earlyProbes{}
	return observed
}

// earlyAnswer gives only a fresh answer that shows no trouble. Otherwise the member is asked again, with its full time.
func (s *Survey) earlyAnswer(at cluster.Endpoint) (probe cluster.Probe, usable bool) {
	await := s.early.await[at]
	if await == nil {
		return probe, false
	}
	probe, err := await()
	isSound := err == nil && probe.Unreadable == "" && probe.NoClusterVersion == nil
	return probe, isSound && s.Clock.Now().Sub(s.early.begun) < earlyLimit
}
