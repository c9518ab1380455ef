package engine

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// distantMember misses one probe, and then answers those that leave it more time than reprobeTimeout.
type distantMember struct {
	Etcd
	missed bool
}

func (m *distantMember) Probe(ctx context.Context, _ cluster.Endpoint) (cluster.Probe, error) {
	if deadline, _ := ctx.Deadline(); !m.missed || time.Until(deadline) <= reprobeTimeout {
		m.missed = true
		return cluster.Probe{}, errors.New("the request timed out")
	}
	return cluster.Probe{}, nil
}

type stoppedClock struct{}

func (stoppedClock) Now() time.Time                             { return time.Unix(1000, 0) }
func (stoppedClock) Pause(context.Context, time.Duration) error { return nil }

func TestNothingFinalRestsOnAHurriedProbe(t *testing.T) {
	removal := plan.Step{Kind: plan.Remove, Hesitant: true, Targets: []plan.Target{{Name: "a"}}}
	for verdict, reach := range map[string]func(*run) error{
		"a refusal": func(r *run) error { return r.outwait(t.Context(), cluster.Refuse(cluster.Unreachable, "it is silent")) },
		"a removal": func(r *run) error { return r.attempt(t.Context(), removal) },
	} {
		e := &Engine{Etcd: &distantMember{}, Clock: stoppedClock{}, Progress: func(string) {}}
		r := e.newRun(e.newSurvey("", nil, nil), true)
		r.observed.At, r.advanced, r.current = e.Clock.Now(), time.Unix(0, 0), removal.String()
		answers := func() bool { return r.survey.ask(t.Context(), []question{{site: -1}})[0].err == nil }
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
	r, refusal := e.newRun(e.newSurvey("", nil, nil), true), cluster.Refuse(cluster.Unreachable, "it is silent")
	r.advanced = time.Unix(0, 0)
	if r.observed.At = r.advanced; r.outwait(t.Context(), refusal) != nil {
		t.Error("it is final on an observation that began before the pause")
	}
	if r.observed.At = e.Clock.Now(); r.outwait(t.Context(), refusal) == nil {
		t.Error("it is not final on a fresh observation")
	}
}
