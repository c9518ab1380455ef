package safety_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestAGroupThatLaunchesNothingLosesNoInstance(t *testing.T) {
	s := scenario.Parse(t, "on group volume fixed\nhave a b c\nbut b barren\nwant a b c template=2")
	s.Observed.Group("group/b").Template.Version = 2
	p := step.Predict(s.Observed)
	if outlook := forecast.From(p, s.Wanted); len(outlook.Steps) > 0 || outlook.Refusal == nil || !strings.Contains(outlook.Refusal.Message, "Launch process is suspended") {
		t.Fatalf("got %+v", outlook)
	}
}

func TestTheGateSeesAllOfAnInstance(t *testing.T) {
	for _, c := range []struct{ mishap, edit, want string }{
		{"a", "other_volume=b", `also holds "b" in /data`},
		{"b no-ssh", "other_folder=b", `also holds "b" in /data`},
		{"a,b,c stopped", "other_folder=b", `also holds "b" in /data`},
		{"a,b,c dead", "other_volume=b", "no quorum"},
		{"b stopped shared", "", "take member"},
		{"b removed shared", "", "another cluster's member in /events"},
		{"a,b,c stopped", "", "no quorum"},
	} {
		s := scenario.Parse(t, "on group\nhave a b c\nbut "+c.mishap+"\nwant a b c template=2 "+c.edit)
		v := safety.Examine(s.Wanted, s.Surveyed().Observed)
		next := step.Terminate{Target: step.Target{Name: "b", Host: s.Wanted.Members[1].Host.OnInstance(v.Group("group/b").Instances[0])}}
		if refusal := safety.Gate(v, next); refusal == nil || !strings.Contains(refusal.Message, c.want) {
			t.Errorf("%+v: got %v", c, refusal)
		}
	}
}

// Such a host is inspected in the place of the old one, so no marker is found.
func TestANewVolumeOverAnOldFolderLosesNoInstance(t *testing.T) {
	for _, answers := range []bool{true, false} {
		s := scenario.Parse(t, "on group\nhave a\nbut a dead\nwant a template=2")
		spec, status := &s.Wanted.Members[0].Host, s.HostNamed("a")
		spec.ID, spec.Volume.CloudID = "a2", "vol-a"
		status.Host, status.Cloud.VolumeDetached = spec.OnMachineOf(status.Host), true
		status.Volume = cloud.VolumeState{Unmounted: answers, Covered: answers}
		if next := plan.Next(s.Wanted, s.Surveyed().Observed).Step; next != nil && scenario.Is[step.Terminate](next) {
			t.Errorf("answers=%t: got %v", answers, next)
		}
	}
}

func TestAnEtcdThatIsNotOursKeepsItsInstance(t *testing.T) {
	for name, settle := range map[string]func(*cluster.Observed, *cluster.HostStatus){
		"a stranger": func(o *cluster.Observed, status *cluster.HostStatus) {
			o.Members = append(o.Members, cluster.Member{ID: 0xff, Name: "x", PeerURL: "https://" + status.Host.Address + ":12380", Serving: true})
		},
		"another tool's data": func(_ *cluster.Observed, status *cluster.HostStatus) { status.OtherToolsData = true },
	} {
		s := scenario.Parse(t, "on group\nhave a b c\nbut b wiped\nwant a b c template=2")
		settle(&s.Observed, s.HostNamed("b"))
		if next := plan.Next(s.Wanted, s.Surveyed().Observed).Step; next != nil && scenario.Is[step.Terminate](next) {
			t.Errorf("%s: got %v", name, next)
		}
	}
}

func TestAVolumeIsNotTakenFromAnotherCluster(t *testing.T) {
	s := scenario.Parse(t, "on volume\nhave a b c\nbut b hung\nwant a b' c")
	s.HostNamed("b").Marker = &cluster.Marker{Roster: cluster.Roster{UID: "other", Name: "events"}}
	if refusal := forecast.Of(s.Wanted, s.Observed).Refusal; refusal == nil || !strings.Contains(refusal.Message, `a running member of another cluster, named "events"`) {
		t.Fatalf("got %v", refusal)
	}
}
