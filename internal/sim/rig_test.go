package sim

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
)

// rig is one run of the provider, for what no script can say: a test swaps in its own parts of the engine.
type rig struct {
	*session
	t        *testing.T
	provider *engine.Engine
}

// after plays a script, and gives the test the next run.
func after(t *testing.T, text string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		script, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		u := newUser()
		for _, e := range script {
			u.play(e)
		}
		s := &session{user: u, started: time.Now()}
		s.want(cluster.ClusterOwner)
		test(&rig{s, t, s.engine()})
	})
}

func (r *rig) update() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), applyTimeout)
	defer cancel()
	_, err := r.provider.Converge(ctx, r.wanted, r.applied.hosts())
	return err
}

// observe returns what the provider sees of the member in a seat.
func (r *rig) observe(seat int) cluster.Member {
	return *r.provider.Observe(r.t.Context(), r.uid, r.applied.hosts()).Member(r.folderAt(seat).data.id)
}

func (r *rig) folderAt(seat int) *folder { return r.folderOf(r.seat(seat).Host) }

// once changes the world at the first line of progress that begins so.
func (r *rig) once(prefix string, change func()) {
	changed := false
	r.provider.Trace = func(line string) {
		r.traceStep(line)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if !changed && strings.HasPrefix(line, prefix) {
			changed = true
			change()
		}
	}
	r.t.Cleanup(func() {
		if !changed {
			r.t.Errorf("no line of progress began with %q", prefix)
		}
	})
}

func (r *rig) requireFailure(err error, says string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		r.t.Errorf("got %v, want an error that says %q", err, says)
	}
}

func (r *rig) requireConverges() {
	r.t.Helper()
	if err := r.update(); err != nil || len(r.violations) > 0 {
		r.t.Errorf("got %v, and the broken promises %q", err, r.violations)
	}
}

// alteredProbes changes each answer of the model's etcd.
type alteredProbes struct {
	engine.Etcd
	alter func(*cluster.Probe)
}

func (a alteredProbes) Probe(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error) {
	probe, err := a.Etcd.Probe(ctx, at)
	a.alter(&probe)
	return probe, err
}

// hashes gives the sum of the member at an endpoint.
type hashes struct {
	engine.Etcd
	sum func(cluster.Endpoint) uint32
}

func (h hashes) Hash(_ context.Context, at cluster.Endpoint, _ int64) (cluster.Hash, error) {
	return cluster.Hash{Revision: 9, Sum: h.sum(at)}, nil
}
