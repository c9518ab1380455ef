package engine

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// leapingClock passes each pause at once.
type leapingClock struct{ passed time.Duration }

func (c *leapingClock) Now() time.Time { return time.Unix(1000, 0).Add(c.passed) }

func (c *leapingClock) Pause(_ context.Context, d time.Duration) error {
	c.passed += d
	return nil
}

// rotation holds the members that an endpoint takes turns with, from a moment on. Those from 4 up are new.
type rotation struct {
	from    time.Duration
	members []cluster.ID
}

// scriptedEndpoint goes by the last rotation that has begun. With bySource, each route keeps to one of its members.
type scriptedEndpoint struct {
	Etcd
	clock     *leapingClock
	rotations []rotation
	bySource  bool
}

func (e scriptedEndpoint) Identify(_ context.Context, at cluster.Endpoint) (_, member cluster.ID, _ error) {
	var members []cluster.ID
	for _, r := range e.rotations {
		if r.from <= e.clock.passed {
			members = r.members
		}
	}
	if len(members) == 0 {
		return 0, 0, errors.New("connection refused")
	}
	turn := int(e.clock.passed / endpointLook)
	if e.bySource {
		turn = len(at.Via.Address)
	}
	return 1, members[turn%len(members)], nil
}

func TestOldMembersStayUntilClientsCanDoWithoutThem(t *testing.T) {
	const delay, late = time.Minute, 5 * time.Minute
	type ids = []cluster.ID
	old, oneNew, all := ids{1, 2, 3}, ids{1, 2, 3, 4}, ids{1, 2, 3, 4, 5, 6}
	for name, c := range map[string]struct {
		rotations          []rotation
		bySource, optional bool
		takes              time.Duration
		failure            string
	}{
		"all are in rotation":        {rotations: []rotation{{0, all}}, takes: delay},
		"the second new one is late": {rotations: []rotation{{0, oneNew}, {late, all}}, takes: late + delay},
		"a name with one address":    {rotations: []rotation{{0, ids{1}}, {late, ids{4}}}, takes: late + delay},
		"it sticks to a new one":     {rotations: []rotation{{0, ids{5}}}, takes: delay},
		"it hashes by source":        {rotations: []rotation{{0, ids{1, 4}}}, bySource: true, takes: delay},
		"it never gets a second":     {rotations: []rotation{{0, oneNew}}, failure: `reaches only "d" of the 3`},
		"it knows no new one":        {rotations: []rotation{{0, old}}, failure: "it leads to member"},
		"it leads nowhere":           {failure: "connection refused"},

		"some stay, and it leads nowhere": {optional: true, takes: delay},
		"some stay, and it knows one":     {optional: true, rotations: []rotation{{0, oneNew}}, takes: courtesyPatience + delay},
	} {
		clock := &leapingClock{}
		endpoint := scriptedEndpoint{clock: clock, rotations: c.rotations, bySource: c.bySource}
		r := &run{Engine: &Engine{Etcd: endpoint, Clock: clock, Progress: func(string) {}}}
		r.observed.ClusterID = 1
		r.observed.Hosts = []cluster.HostStatus{{Host: cluster.Host{Address: "d"}, AnswersAs: 4}}
		err := r.execute(t.Context(), step.AwaitEndpoint{
			Targets: []step.Target{{Name: "d", Member: 4}, {Name: "e", Member: 5}, {Name: "f", Member: 6}},
			Delay:   delay, Required: !c.optional,
		})
		switch proven := r.memory.EndpointAwaitedFor > 0; {
		case c.failure != "":
			if proven || err == nil || !strings.Contains(err.Error(), c.failure) {
				t.Errorf("%s: got %v, want %q", name, err, c.failure)
			}
		case !proven || err != nil || clock.passed < c.takes || clock.passed > c.takes+steadyAfter:
			t.Errorf("%s: ended after %s with %v, want %s", name, clock.passed, err, c.takes)
		}
	}
}

func TestADelayBeyondTheTimeoutFailsAtOnce(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	r := &run{Engine: &Engine{Clock: &leapingClock{}}}
	err := r.execute(ctx, step.AwaitEndpoint{Delay: 2 * time.Hour})
	if err == nil || !strings.Contains(err.Error(), "stable_endpoint_delay") {
		t.Errorf("got %v", err)
	}
}
