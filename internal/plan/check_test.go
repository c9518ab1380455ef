package plan_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// A forecast reads nothing of a new host, so these are beyond the scenario files.
func TestNewMachineIDAtTheOldAddress(t *testing.T) {
	for what, c := range map[string]struct{ running, enabled, refused bool }{
		"the address leads to the old machine":    {true, true, true},
		"there, with its member crashed":          {false, true, true},
		"to a new machine with the old data disk": {false, false, false},
	} {
		s := parseScenario(t, "have a b c")
		host := &s.wanted.Members[1].Host
		if !c.running {
			s.suffer(t, "b", []string{"stopped"})
		}
		s.observed.StatusOf(*host).Enabled = c.enabled
		host.ID, host.MachineID = "new", "i-new"
		decision := plan.Next(s.wanted, s.observed)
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
		s := parseScenario(t, "have a b c\nwant a b c d")
		c.site.Host = hostOf("d")
		s.observed.Hosts = append(s.observed.Hosts, c.site)
		requireLines(t, s.show(s.next), c.want)
	}
}
