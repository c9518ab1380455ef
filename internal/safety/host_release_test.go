package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// movedVolume is the moment at which the volume of "b" is mounted on its new host, which no marker names yet.
func movedVolume(t *testing.T) (*step.Prediction, cluster.Host) {
	s := scenario.Parse(t, "on volume\nhave a b c\nwant a b' c")
	p, h := step.Predict(s.Observed), s.Wanted.Members[1].Host
	p.AddBlankHost(h, "")
	for steps := 0; !p.StatusOf(h).Reachable(); steps++ {
		decision := s.Next(p.Observed)
		if decision.Step == nil || steps == forecast.MaxSteps {
			t.Fatalf("the volume was not mounted: %v", decision.Refusal)
		}
		p.Apply(decision.Step, s.Wanted.Trust)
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
	scenario.CutOff(&p.Observed, p.StatusOf(h), m)
	requirePinned(t, h, p.Observed)
}

func TestFormerHostsOfOldMembersAreNotReplacedUnlessTheyRetire(t *testing.T) {
	for input, refused := range map[string]bool{"want a b c": false, "want a b c'": true, "want a b c'\nadopt retire": false} {
		s := scenario.ParseAdoption(t, "old 3.6.18 a b c\n"+input)
		if refusal := safety.CheckFormerHosts(s.Wanted, s.Observed, []cluster.Host{scenario.HostOf("c"), scenario.HostOf("unrelated")}); (refusal != nil) != refused {
			t.Errorf("%s: got %v", input, refusal)
		}
	}
}
