package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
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
		s := scenario.Parse(t, c.input)
		if c.damaged {
			s.Observed.ThisRun.Damaged = []cluster.ID{s.MemberOn("b").ID}
		}
		if target := scenario.FirstStep[step.Clear](t, s, s.Next).Targets[0]; target.Name != "b" || target.Erase != c.erased {
			t.Errorf("%s: %q is cleared with Erase = %t", what, target.Name, target.Erase)
		}
	}
}

func TestTheDataOfAnUnfinishedCreateIsSetAside(t *testing.T) {
	for what, input := range map[string]string{"its member is listed": "have a b c", "no quorum says who is": "have a b c\nbut a,b,c stopped"} {
		s := scenario.Parse(t, input)
		s.Observed.Roster.Phase = cluster.Founding
		if scenario.FirstStep[step.Clear](t, s, func(o cluster.Observed) plan.Decision { return plan.ReleaseHost(scenario.HostOf("b"), o) }).Targets[0].Erase {
			t.Errorf("the data is erased, though %s", what)
		}
	}
}

func TestARemovalThatFailedAllowsNoErasing(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nwant a c")
	b := s.MemberOn("b").ID
	s.Observed.ThisRun.Removed = []cluster.ID{b}
	v := safety.Examine(s.Wanted, s.Observed)
	if safety.MayErase(v, v.NodeOf(*v.Member(b))) {
		t.Error("the data of a member that is still listed may be erased")
	}
}

// A move of data_dir that was cut short leaves the data in both folders.
func TestOnlyOneCopyOfAMembersDataIsStarted(t *testing.T) {
	s := scenario.Parse(t, "have a\nbut a stopped\nwant a data_dir=a")
	moved := *s.HostNamed("a")
	moved.Host, moved.Folder = s.Wanted.Members[0].Host, s.Wanted.Members[0].Host.DataDir
	s.Observed.Hosts = append(s.Observed.Hosts, moved)
	started := scenario.FirstStep[step.Start](t, s, s.Next).Targets
	if len(started) != 1 || started[0].Host.Location() != moved.Host.Location() {
		t.Errorf("got %+v", started)
	}
}
