package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestMayErase(t *testing.T) {
	cases{
		{"a member that this run has removed", "b: removed-now unlisted", yes},
		{"a rolled-back member list lacks the members with the newest data", "b: unlisted", no},
		{"the removal may have failed", "b: removed-now", no},
		{"without a quorum every copy may be needed", allStopped + "b: removed-now", no},
		{"it serves again, on a disk that has gone back in time", "b: removed-now unlisted answers", no},
		{"the data was swapped under its marker", "logs b=0x; b: removed-now unlisted marker-member=9", no},
		{"no marker vouches for the data", "b: removed-now unlisted no-marker", no},
	}.answers(t, ofNode(safety.MayErase))
}

func TestMayStart(t *testing.T) {
	cases{
		{"a stopped member", "but b stopped", yes},
		{"all are stopped", allStopped, yes},
		{"it runs already", "", no},
		{"a blank folder would vote again", allStopped + "b: no-data", no},
		{"an older folder would vote again", rolledBack, no},
		{"it has failed on this data", allStopped + "b: damaged", no},
		{"the roster does not list it", allStopped + "b: off-roster", no},
		{"the cluster has removed it", "but b removed", no},
		{"a copy of its data runs", allStopped + "b: copied; b/other: running", no},
		{"the wanted copy goes first", allStopped + "want a b c data_dir=b; b: copied", no},
		{"a copy that is not wanted waits", allStopped + "b: copied", yes},
		{"of two unwanted copies the enabled one ran last", allStopped + "want a c; b: copied disabled", no},
		{"a copy without data is none", allStopped + "want a b c data_dir=b; b: copied; b/other: no-data", yes},
		{"a copy that has gone back in time is none",
			"have b; but b stopped; want b data_dir=b; logs b=012345678; state; b: copied; b/other: log-end=2", yes},
	}.answers(t, ofNode(safety.MayStart))
}

func TestCheckAnotherHasTheData(t *testing.T) {
	cases{
		{"the process is the last copy", "but a,b,c wiped-live", "unsupported|Take a snapshot now"},
		{"another voter has the data", "but b,c wiped-live", allowed},
		{"a learner's data is not enough", "have b x:learner; but b wiped-live", "Take a snapshot now"},
		{"its own data is there", "have a b:learner; but a wiped-live", allowed},
	}.refusals(t, ofNode(safety.CheckAnotherHasTheData))
}

func TestMayDisarmNoSpace(t *testing.T) {
	cases{
		{"there is room again", "cluster: alarm=NOSPACE", yes},
		{"the alarm would come straight back", "cluster: full alarm=NOSPACE", no},
		{"there is no alarm", "", no},
	}.answers(t, ofCluster(safety.MayDisarmNoSpace))
}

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
		target := scenario.FirstStep[step.Clear](t, s, s.Next).Targets[0]
		if target.Name != "b" || target.Erase != c.erased {
			t.Errorf("%s: %q is cleared with Erase = %t", what, target.Name, target.Erase)
		}
	}
}

func TestTheDataOfAnUnfinishedCreateIsSetAside(t *testing.T) {
	for what, input := range map[string]string{"its member is listed": "have a b c",
		"no quorum says who is": "have a b c\nbut a,b,c stopped"} {
		s := scenario.Parse(t, input)
		s.Observed.Roster.Phase = cluster.Founding
		release := func(o cluster.Observed) plan.Decision { return plan.ReleaseHost(scenario.HostOf("b"), o) }
		if scenario.FirstStep[step.Clear](t, s, release).Targets[0].Erase {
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
