package engine

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/survey"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// distantMember misses one probe, and then answers only those that are not hurried.
type distantMember struct {
	Etcd
	missed, answered bool
}

func (m *distantMember) Probe(ctx context.Context, _ cluster.Endpoint) (cluster.Probe, error) {
	if deadline, _ := ctx.Deadline(); !m.missed || time.Until(deadline) <= survey.ProbeTimeout/2 {
		m.missed = true
		return cluster.Probe{}, errors.New("the request timed out")
	}
	m.answered = true
	return cluster.Probe{}, nil
}

type stoppedClock struct{}

func (stoppedClock) Now() time.Time                             { return time.Unix(1000, 0) }
func (stoppedClock) Pause(context.Context, time.Duration) error { return nil }

// knownHosts answers for the hosts that it has, and cannot reach any other.
type knownHosts struct {
	Hosts
	found map[cluster.Host]cluster.Inspection
}

func (k knownHosts) Inspect(_ context.Context, h cluster.Host) (cluster.Inspection, error) {
	if found, known := k.found[h]; known {
		return found, nil
	}
	return cluster.Inspection{}, errors.New("no route to host")
}

func TestNothingFinalRestsOnAHurriedProbe(t *testing.T) {
	removal := plan.Decision{Step: step.Remove{Target: step.Target{Name: "a"}}, OnlyIfItLasts: true}
	witness, distant := cluster.Host{Address: "near.test"}, cluster.Host{Address: "distant.test"}
	roster := cluster.Roster{UID: "u", Phase: cluster.Running, Entries: []cluster.Entry{{MemberSpec: cluster.MemberSpec{Host: distant}, MemberID: 1}}}
	for verdict, reach := range map[string]func(*run) error{
		"a refusal": func(r *run) error { return r.outwait(t.Context(), cluster.Refuse(cluster.Unreachable, "it is silent")) },
		"a removal": func(r *run) error { return r.attempt(t.Context(), removal) },
	} {
		member := &distantMember{}
		e := &Engine{Etcd: member, Clock: stoppedClock{}, Hosts: knownHosts{found: map[cluster.Host]cluster.Inspection{
			witness: {Marker: &cluster.Marker{Roster: roster}},
		}}}
		r := e.newRun(e.world().Survey("u", []cluster.Host{witness}, nil))
		r.observed.At, r.advanced, r.current = e.Clock.Now(), time.Unix(0, 0), removal.Step.String()
		answers := func() bool { r.survey.Observe(t.Context()); return member.answered }
		if first, hurried := answers(), answers(); first || hurried {
			t.Fatal("the member did not miss two probes")
		}
		if err := reach(r); err != nil || !r.begun.IsZero() || !answers() {
			t.Errorf("%s did not wait for a probe of full length: %v", verdict, err)
		}
	}
}

func TestARefusalOutlastsAPauseOfTheProvider(t *testing.T) {
	e := &Engine{Clock: stoppedClock{}}
	r, refusal := e.newRun(e.world().Survey("", nil, nil)), cluster.Refuse(cluster.Unreachable, "it is silent")
	r.advanced = time.Unix(0, 0)
	if r.observed.At = r.advanced; r.outwait(t.Context(), refusal) != nil {
		t.Error("it is final on an observation that began before the pause")
	}
	if r.observed.At = e.Clock.Now(); r.outwait(t.Context(), refusal) == nil {
		t.Error("it is not final on a fresh observation")
	}
}

func TestHowLongARefusalForNewVotersLasts(t *testing.T) {
	e := &Engine{Clock: stoppedClock{}}
	tooNew := cluster.Transient(cluster.ErrVotersTooNew)
	for name, c := range map[string]struct {
		startedAgo []time.Duration
		refusal    error
		want       time.Duration
	}{
		"the first newcomer counts first":  {[]time.Duration{2 * time.Second, time.Second}, tooNew, 3 * time.Second},
		"it may have connected a bit late": {[]time.Duration{5 * time.Second, time.Second}, tooNew, 0},
		"it counts, and is not enough":     {[]time.Duration{7 * time.Second, time.Second}, tooNew, 4 * time.Second},
		"this run has started nobody":      {nil, tooNew, 0},
		"another failure":                  {[]time.Duration{time.Second}, cluster.Transient(errors.New("timed out")), 0},
	} {
		r := e.newRun(nil)
		for _, ago := range c.startedAgo {
			r.joined = append(r.joined, e.Clock.Now().Add(-ago))
		}
		if got := r.untilAVoterCounts(c.refusal); got != c.want {
			t.Errorf("%s: it waits %s, want %s", name, got, c.want)
		}
	}
}

// A removed member exits by itself, and an inspection can fall between the end of its process and that of its sockets.
func TestABusyPortIsFinalUnlessAStepHasJustEnded(t *testing.T) {
	e := &Engine{Clock: stoppedClock{}}
	refusal := cluster.Refuse(cluster.Occupied, "port 2379 is in use").Because(cluster.PortInUse)
	for name, c := range map[string]struct {
		done  []string
		ago   time.Duration
		final bool
	}{
		"just after a step": {done: []string{"remove b"}},
		"a while after it":  {done: []string{"remove b"}, ago: exitPatience, final: true},
		"before any step":   {final: true},
	} {
		r := e.newRun(e.world().Survey("", nil, nil))
		r.done, r.observed.At = c.done, r.advanced.Add(c.ago)
		if final := r.outwait(t.Context(), refusal) != nil; final != c.final {
			t.Errorf("%s: it is final: %t", name, final)
		}
	}
}
