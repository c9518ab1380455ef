package plan_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// movedVolume is the moment at which the volume of "b" is mounted on its new host, which no marker names yet.
func movedVolume(t *testing.T) (*step.Prediction, cluster.Host) {
	s := parseScenario(t, "on volume\nhave a b c\nwant a b' c")
	p, h := step.Predict(s.observed), s.wanted.Members[1].Host
	p.AddBlankHost(h, "")
	for steps := 0; !p.StatusOf(h).Reachable(); steps++ {
		decision := s.next(p.Observed)
		if decision.Step == nil || steps == forecast.MaxSteps {
			t.Fatalf("the volume was not mounted: %v", decision.Refusal)
		}
		p.Apply(decision.Step, s.wanted.Trust)
	}
	return p, h
}

func requirePinned(t *testing.T, h cluster.Host, o cluster.Observed) {
	t.Helper()
	if decision := plan.ReleaseHost(h, o); decision.Refusal == nil || decision.Refusal.Reason != cluster.Pinned {
		t.Errorf("got %v, %v", decision.Step, decision.Refusal)
	}
}

func TestAVolumePinsItsNewHostAtOnce(t *testing.T) {
	p, h := movedVolume(t)
	requirePinned(t, h, p.Observed)
}

func TestAMemberThatHasJustMovedPinsAHostThatIsOutOfReach(t *testing.T) {
	p, h := movedVolume(t)
	m := p.Member(p.StatusOf(h).Marker.MemberID)
	m.Serving, m.ClientURL = true, h.ClientURL()
	cutOff(&p.Observed, p.StatusOf(h), m)
	requirePinned(t, h, p.Observed)
}
