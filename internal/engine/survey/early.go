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

// earlyProbe is one that was begun along with an inspection. Its outcome is set when done is closed.
type earlyProbe struct {
	begun time.Time
	done  chan struct{}
	probe cluster.Probe
	err   error
}

// ObserveUnderLocks is a quicker Observe, for a run that has held every lock since the last observation.
// Nobody else changes the markers or the member list then, so it does not matter which of them is read first.
func (s *Survey) ObserveUnderLocks(ctx context.Context, last cluster.Observed) cluster.Observed {
	if last.UsesLogins() {
		return s.Observe(ctx) // the inspection may bring the login with which to ask
	}
	probing, cancel := context.WithTimeout(ctx, earlyLimit)
	var underWay sync.WaitGroup
	s.early = map[cluster.Endpoint]*earlyProbe{}
	for _, status := range last.Hosts {
		if status.AnswersAs == 0 {
			continue
		}
		early := &earlyProbe{begun: s.Clock.Now(), done: make(chan struct{})}
		s.early[status.Endpoint()] = early
		underWay.Go(func() {
			defer close(early.done)
			early.probe, early.err = s.Etcd.Probe(probing, status.Endpoint())
		})
	}
	observed := s.Observe(ctx)
	cancel()
	underWay.Wait()
	s.early = nil
	return observed
}

// earlyAnswer gives only a fresh answer that shows no trouble. Otherwise the member is asked again, with its full time.
func (s *Survey) earlyAnswer(at cluster.Endpoint) (probe cluster.Probe, usable bool) {
	early := s.early[at]
	if early == nil {
		return probe, false
	}
	<-early.done
	isSound := early.err == nil && early.probe.Unreadable == "" && early.probe.NoClusterVersion == nil
	return early.probe, isSound && s.Clock.Now().Sub(early.begun) < earlyLimit
}
