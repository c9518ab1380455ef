package plan_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

func TestANewGroupAtAnAddressThatLeadsToTheOldOneIsRefused(t *testing.T) {
	s := parseScenario(t, "on group fixed\nhave a b c")
	spec, status := &s.wanted.Members[1].Host, s.hostNamed("b")
	spec.ID, spec.Group.ID = "b2", "group/b2"
	successor := cloud.Instance{ID: "i-new", Address: "elsewhere.test", Lifecycle: cloud.InService, Template: cloud.Template{Version: 1}, Protected: true}
	s.observed.Groups = append(s.observed.Groups, cloud.Group{ID: spec.Group.ID, Instances: []cloud.Instance{successor}})
	status.Host = spec.OnInstance(successor)
	if refusal := plan.Next(s.wanted, s.observed).Refusal; refusal == nil || !strings.Contains(refusal.Message, "would be destroyed with the old group") {
		t.Fatalf("got %v", refusal)
	}
	*s.observed.Group("group/b") = cloud.Group{ID: "group/b", Trouble: "AWS does not know it"}
	if next := plan.Next(s.wanted, s.observed).Step; next == nil || !is[step.Record](next) {
		t.Fatalf("once the old group has gone, got %v", next)
	}
}

// A member that fails its probe may still acknowledge writes, and so be what the quorum rests on.
func TestASilentMemberIsNotTerminatedWhileAnotherIsDown(t *testing.T) {
	s := parseScenario(t, "on group\nhave a b c maintenance=b\nwant a b c maintenance=b template=2")
	p := step.Predict(s.observed)
	for _, spec := range s.wanted.Members {
		p.UpdateGroup(spec.Host)
	}
	p.Member(s.hostNamed("a").Marker.MemberID).Serving = false
	if next := plan.Next(s.wanted, p.Observed).Step; next != nil && is[step.Terminate](next) {
		t.Fatalf("got %v", next)
	}
}

func TestAGroupThatLaunchesNothingLosesNoInstance(t *testing.T) {
	s := parseScenario(t, "on group volume fixed\nhave a b c\nbut b barren\nwant a b c template=2")
	s.observed.Group("group/b").Template.Version = 2
	p := step.Predict(s.observed)
	if outlook := forecast.From(p, s.wanted); len(outlook.Steps) > 0 || outlook.Refusal == nil || !strings.Contains(outlook.Refusal.Message, "Launch process is suspended") {
		t.Fatalf("got %+v", outlook)
	}
}
