package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// surveyed adds what a survey finds of the wanted hosts, and a forecast cannot know: a site on each instance, reachable or not, and where the volumes are.
func (s *scenario) surveyed() *step.Prediction {
	p := step.Predict(s.observed)
	for _, spec := range s.wanted.Members {
		p.UpdateGroup(spec.Host)
		for _, instance := range p.Group(spec.Host.Group.ID).Live() {
			h := spec.Host.OnInstance(instance)
			h.Group.InstanceKey = "key"
			if p.StatusOf(h) == nil {
				p.Hosts = append(p.Hosts, cluster.HostStatus{Host: h, Unreachable: "ssh: no route to host"})
			}
		}
	}
	for i, status := range p.Hosts[len(s.observed.Hosts):] {
		p.Hosts[len(s.observed.Hosts)+i].Cloud.VolumeDetached = status.Host.Volume.CloudID != ""
	}
	return p
}

// It counts for itself, by instance, so that it does not share a fault with the planner.
func TestNoChangeOfHostTerminatesWhatIsNeeded(t *testing.T) {
	for _, equipment := range []string{"", "fixed", "volume", "volume fixed"} {
		for _, edit := range []string{"other_folder", "other_volume", "other_address"} {
			for mishap, converges := range map[string]bool{
				"a": true, "b stopped": true, "b dead": true, "a,b,c stopped": true, "b no-ssh": false, "b,c dead": false, "a,b,c dead": false, "a,b,c no-ssh": false,
			} {
				input := fmt.Sprintf("on group %s\nhave a b c\nbut %s\nwant a b c %s=a,b,c template=2", equipment, mishap, edit)
				s := parseScenario(t, input)
				p := s.surveyed()
				decision := plan.Next(s.wanted, p.Observed)
				for range forecast.MaxSteps {
					if decision.Step == nil {
						break
					}
					if next := decision.Step; is[step.Terminate](next) && endsWhatIsNeeded(next.On()[0].Host.MachineID, p.Observed) {
						t.Fatalf("%s\nwould %s", input, next)
					}
					p.Apply(decision.Step, s.wanted.Trust)
					decision = plan.Next(s.wanted, p.Observed)
				}
				arrived := !slices.ContainsFunc(p.Roster.Entries, func(e cluster.Entry) bool {
					return !slices.ContainsFunc(s.wanted.Members, func(spec cluster.MemberSpec) bool { return spec.Host.OnMachineOf(e.Host) == e.Host })
				})
				if decision.Step != nil || converges && !decision.Done() || decision.Done() && (!arrived || p.Tally() != quorum.Tally{Voters: 3, Serving: 3}) {
					t.Errorf("%s\nends with %v, %v and %+v", input, decision.Step, decision.Refusal, p.Tally())
				}
			}
		}
	}
}

func endsWhatIsNeeded(instance string, o cluster.Observed) bool {
	return slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool {
		serves := slices.ContainsFunc(o.Members, func(m cluster.Member) bool {
			return m.Serving && m.PeerURL == status.Host.PeerURL() && (status.Running || !status.Answers())
		})
		mayHaveData := status.Data != cluster.NoData && status.Host.Volume.CloudID == "" || !status.Answers() && !status.Cloud.VolumeDetached
		return status.Host.MachineID == instance && (serves || mayHaveData && !o.HasQuorum())
	})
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
		s := parseScenario(t, "on group\nhave a b c\nbut "+c.mishap+"\nwant a b c template=2 "+c.edit)
		v := safety.Examine(s.wanted, s.surveyed().Observed)
		next := step.Terminate{Target: step.Target{Name: "b", Host: s.wanted.Members[1].Host.OnInstance(v.Group("group/b").Instances[0])}}
		if refusal := safety.Gate(v, next); refusal == nil || !strings.Contains(refusal.Message, c.want) {
			t.Errorf("%+v: got %v", c, refusal)
		}
	}
}

// Such a host is inspected in the place of the old one, so no marker is found.
func TestANewVolumeOverAnOldFolderLosesNoInstance(t *testing.T) {
	for _, answers := range []bool{true, false} {
		s := parseScenario(t, "on group\nhave a\nbut a dead\nwant a template=2")
		spec, status := &s.wanted.Members[0].Host, s.hostNamed("a")
		spec.ID, spec.Volume.CloudID = "a2", "vol-a"
		status.Host, status.Cloud.VolumeDetached = spec.OnMachineOf(status.Host), true
		status.Volume = cloud.VolumeState{Unmounted: answers, Covered: answers}
		if next := plan.Next(s.wanted, s.surveyed().Observed).Step; next != nil && is[step.Terminate](next) {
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
		s := parseScenario(t, "on group\nhave a b c\nbut b wiped\nwant a b c template=2")
		settle(&s.observed, s.hostNamed("b"))
		if next := plan.Next(s.wanted, s.surveyed().Observed).Step; next != nil && is[step.Terminate](next) {
			t.Errorf("%s: got %v", name, next)
		}
	}
}

func TestAVolumeIsNotTakenFromAnotherCluster(t *testing.T) {
	s := parseScenario(t, "on volume\nhave a b c\nbut b hung\nwant a b' c")
	s.hostNamed("b").Marker = &cluster.Marker{Roster: cluster.Roster{UID: "other", Name: "events"}}
	if refusal := forecast.Of(s.wanted, s.observed).Refusal; refusal == nil || !strings.Contains(refusal.Message, `a running member of another cluster, named "events"`) {
		t.Fatalf("got %v", refusal)
	}
}

func TestProtectionLastsWhileAnotherFolderServes(t *testing.T) {
	s := parseScenario(t, "on protected\nhave a b c\nwant a b c other_folder=b maintenance=b")
	p := step.Predict(s.observed)
	p.AddBlankHost(s.wanted.Members[1].Host, s.hostNamed("b").Machine)
	p.StatusOf(s.wanted.Members[1].Host).Cloud.Protection = cloud.Protected
	if next := machines.Protect(safety.Examine(s.wanted, p.Observed)).Step; next != nil {
		t.Fatalf("got %v", next)
	}
}

func TestAnInstanceThatIsKeptIsReported(t *testing.T) {
	s := parseScenario(t, "on group\nhave a\nbut a shared\nwant a template=2")
	p := s.surveyed()
	forecast.From(p, s.wanted)
	if text := showReport(report.Of(s.wanted, p.Observed)); !strings.Contains(text, "another cluster's member in /events") {
		t.Fatal(text)
	}
}
