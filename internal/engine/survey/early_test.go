package survey

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

const roundTrip = 100 * time.Millisecond

// soleMember is a cluster of one, at a distance.
type soleMember struct {
	Hosts
	Etcd
	inspectionTakes time.Duration
	// isDown says how the member is when a probe is sent.
	isDown func() bool
}

func (m *soleMember) Inspect(context.Context, cluster.Host) (cluster.Inspection, error) {
	time.Sleep(m.inspectionTakes)
	roster := cluster.Roster{UID: "u", Phase: cluster.Running, ClusterID: 7}
	return cluster.Inspection{Running: true, Marker: &cluster.Marker{Roster: roster, ClusterID: 7, MemberID: 1}}, nil
}

func (m *soleMember) Probe(context.Context, cluster.Endpoint) (cluster.Probe, error) {
	down := m.isDown()
	time.Sleep(roundTrip)
	if down {
		return cluster.Probe{}, errors.New("connection refused")
	}
	return cluster.Probe{ClusterID: 7, MemberID: 1, Leader: 1, Members: []cluster.Member{{ID: 1, Name: "a"}}}, nil
}

func (*soleMember) ReadLog(context.Context, cluster.Host, uint64) (cluster.RaftLog, error) {
	return cluster.RaftLog{}, errors.New("there is no log")
}

func TestAnEarlyAnswerCountsOnlyIfItIsFreshAndSound(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		inspectionTakes, downFrom, downUntil time.Duration
		serves                               bool
		takes                                time.Duration
	}{
		"all is well":                   {roundTrip, never, never, true, roundTrip},
		"it dies behind a slow host":    {2 * earlyLimit, earlyLimit, never, false, 2*earlyLimit + roundTrip},
		"it is back for the inspection": {roundTrip, 0, roundTrip / 2, true, 2 * roundTrip},
	} {
		synctest.Test(t, func(t *testing.T) {
			member := &soleMember{isDown: func() bool { return false }}
			s := World{Hosts: member, Etcd: member, Clock: wait.SystemClock{}}.Survey("u", []cluster.Host{{Address: "a.test"}}, nil)
			last, begun := s.Observe(t.Context()), time.Now()
			member.inspectionTakes = c.inspectionTakes
			member.isDown = func() bool { return time.Since(begun) >= c.downFrom && time.Since(begun) < c.downUntil }
			observed := s.ObserveUnderLocks(t.Context(), last)
			if observed.HasQuorum() != c.serves || time.Since(begun) != c.takes {
				t.Errorf("%s: it serves: %t, and the observation took %s", name, observed.HasQuorum(), time.Since(begun))
			}
		})
	}
}
