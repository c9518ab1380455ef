package safety_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// A forecast reads nothing of a new host, so these are beyond the scenario files.
func TestNewMachineIDAtTheOldAddress(t *testing.T) {
	for what, c := range map[string]struct{ running, enabled, refused bool }{
		"the address leads to the old machine":    {true, true, true},
		"there, with its member crashed":          {false, true, true},
		"to a new machine with the old data disk": {false, false, false},
	} {
		s := scenario.Parse(t, "have a b c")
		host := &s.Wanted.Members[1].Host
		if !c.running {
			s.Suffer(t, "b", []string{"stopped"})
		}
		s.Observed.StatusOf(*host).Enabled = c.enabled
		host.ID, host.MachineID = "new", "i-new"
		decision := plan.Next(s.Wanted, s.Observed)
		if refused := decision.Refusal != nil && strings.Contains(decision.Refusal.Message, "still leads to the member on i-b"); refused != c.refused {
			t.Errorf("%s: got %v, %v", what, decision.Step, decision.Refusal)
		}
	}
}

func TestANewHostMustBeReachableAndBlank(t *testing.T) {
	const unaccounted = `refused (occupied): data_dir /data of "d" on d.test holds etcd data that no marker accounts for`
	for _, c := range []struct {
		site cluster.HostStatus
		want string
	}{
		{cluster.HostStatus{Unreachable: "no route to host"}, `refused (unreachable): cannot reach the host of "d"`},
		{cluster.HostStatus{Inspection: cluster.Inspection{Data: cluster.PartialData}}, unaccounted},
		{cluster.HostStatus{Inspection: cluster.Inspection{Data: cluster.WholeData}}, unaccounted},
	} {
		s := scenario.Parse(t, "have a b c\nwant a b c d")
		c.site.Host = scenario.HostOf("d")
		s.Observed.Hosts = append(s.Observed.Hosts, c.site)
		scenario.RequireLines(t, s.Show(s.Next), c.want)
	}
}

func TestANewGroupAtAnAddressThatLeadsToTheOldOneIsRefused(t *testing.T) {
	s := scenario.Parse(t, "on group fixed\nhave a b c")
	spec, status := &s.Wanted.Members[1].Host, s.HostNamed("b")
	spec.ID, spec.Group.ID = "b2", "group/b2"
	successor := cloud.Instance{ID: "i-new", Address: "elsewhere.test", Lifecycle: cloud.InService, Template: cloud.Template{Version: 1}, Protected: true}
	s.Observed.Groups = append(s.Observed.Groups, cloud.Group{ID: spec.Group.ID, Instances: []cloud.Instance{successor}})
	status.Host = spec.OnInstance(successor)
	if refusal := plan.Next(s.Wanted, s.Observed).Refusal; refusal == nil || !strings.Contains(refusal.Message, "would be destroyed with the old group") {
		t.Fatalf("got %v", refusal)
	}
	*s.Observed.Group("group/b") = cloud.Group{ID: "group/b", Trouble: "AWS does not know it"}
	if next := plan.Next(s.Wanted, s.Observed).Step; next == nil || !scenario.Is[step.Record](next) {
		t.Fatalf("once the old group has gone, got %v", next)
	}
}
