package plan_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// A step's description does not say whether it erases, so these are beyond the scenario files.
func TestOnlyTheSoundDataOfARemovedMemberIsErased(t *testing.T) {
	for what, c := range map[string]struct {
		input           string
		damaged, erased bool
	}{
		"a member that has left":     {"have a b c\nwant a c", false, true},
		"one that could not start":   {"have a b c\nbut b stopped", true, false},
		"data from before a restore": {"have a b c\nwant a b c restore=file.db", false, false},
	} {
		s := parseScenario(t, c.input)
		if c.damaged {
			s.observed.ThisRun.Damaged = []cluster.ID{s.memberOn("b").ID}
		}
		if target := firstStep[step.Clear](t, s, s.next).Targets[0]; target.Name != "b" || target.Erase != c.erased {
			t.Errorf("%s: %q is cleared with Erase = %t", what, target.Name, target.Erase)
		}
	}
}

func TestTheDataOfAnUnfinishedCreateIsSetAside(t *testing.T) {
	for what, input := range map[string]string{"its member is listed": "have a b c", "no quorum says who is": "have a b c\nbut a,b,c stopped"} {
		s := parseScenario(t, input)
		s.observed.Roster.Phase = cluster.Founding
		if firstStep[step.Clear](t, s, func(o cluster.Observed) plan.Decision { return plan.ReleaseHost(hostOf("b"), o) }).Targets[0].Erase {
			t.Errorf("the data is erased, though %s", what)
		}
	}
}

func TestARemovalThatFailedAllowsNoErasing(t *testing.T) {
	s := parseScenario(t, "have a b c\nwant a c")
	b := s.memberOn("b").ID
	s.observed.ThisRun.Removed = []cluster.ID{b}
	v := safety.Examine(s.wanted, s.observed)
	if safety.MayErase(v, v.NodeOf(*v.Member(b))) {
		t.Error("the data of a member that is still listed may be erased")
	}
}
