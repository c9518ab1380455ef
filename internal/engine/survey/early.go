package survey

import (
	"context"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// An observation inspects the hosts, and then asks the members that run on them. Between two steps those are nearly
// always the same members as before. Asking them during the inspection halves the round trips.

// earlyLimit is how old such an answer may be when it is used. A host that is slow to answer makes them all too old.
const earlyLimit = time.Second

// earlyProbe is one that was begun along with an inspection.
type earlyProbe struct {
	begun time.Time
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
	s.early = map[cluster.Endpoint]func() earlyProbe{}
	for _, status := range last.Hosts {
		if at := status.Endpoint(); status.AnswersAs != 0 && s.early[at] == nil {
			begun := s.Clock.Now()
			s.early[at] = wait.Begin(func() earlyProbe {
				probe, err := s.Etcd.Probe(probing, at)
				return earlyProbe{begun, probe, err}
			})
		}
	}
	observed := s.Observe(ctx)
	cancel()
	for _, await := range s.early {
		await() // no probe outlives the observation
	}
	s.early = nil
	return observed
}

// earlyAnswer gives only a fresh answer that shows no trouble. Otherwise the member is asked again, with its full time.
func (s *Survey) earlyAnswer(at cluster.Endpoint) (probe cluster.Probe, usable bool) {
	await := s.early[at]
	if await == nil {
		return probe, false
	}
	early := await()
	isSound := early.err == nil && early.probe.Unreadable == "" && early.probe.NoClusterVersion == nil
	return early.probe, isSound && s.Clock.Now().Sub(early.begun) < earlyLimit
}
