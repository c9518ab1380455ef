package safety_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestCheckHosts(t *testing.T) {
	cases{
		{"the present hosts", "", allowed},
		{"two members would share a folder", "want a b c d; d: machine-id=i-b; b: also=d", "occupied|same data_dir"},
		{"another resource's host would be taken",
			"have a b x:voter; want a b x", "occupied|another resource declares. Give"},
		{"another resource's name would be taken", "have a b x:voter; want a b x'", `occupied: the name "x"`},
		{"another resource's member has another name", "have a b x:voter", allowed},
		{"the name of a member that is leaving is free", "have a b x:voter; want a b x'; x: leaving", allowed},
		{"so is that of one that etcd does not list", "have a b x:voter; want a b x'; x: unlisted", allowed},
		{"a volume cannot be mounted there",
			"on volume; have a b c; want a b c d; d: obstacle", "occupied: cannot use"},
		{"a volume is yet to be mounted", "on volume; have a b c; want a b c d", allowed},
		{"its port is taken all the same", "on volume; have a b c; want a b c d; d: busy=2379", "occupied: port 2379"},
		{"a failure in this run is reported by itself", "want a b c d; d: unreachable failed", allowed},
	}.refusals(t, ofCluster(safety.CheckHosts))
}

func TestCheckHostsThatAreOutOfReach(t *testing.T) {
	cases{
		{"nothing new is asked of it", "but b dead", allowed},
		{"a new member would be reported that does not exist",
			"want a b c d; d: unreachable", "unreachable: cannot reach"},
		{"a move of data_dir would be reported as made",
			"want a b c data_dir=b; b,b/other: unreachable", "unreachable: cannot reach"},
		{"its member has been removed", "but b removed; b: unreachable", allowed},
		{"it has left the roster too", "but b removed; b: unreachable off-roster", allowed},
		{"without a quorum no folder has a member", allStopped + "b: unreachable", allowed},
		{"maintenance would be reported while it serves",
			"but b no-ssh; want a b c maintenance=b", "cannot change maintenance"},
		{"it is down, as maintenance asks", "but b dead; want a b c maintenance=b", allowed},
		{"the end of maintenance would be reported",
			"have a b c; but b dead; b: was-in-maintenance", "cannot change maintenance"},
		{"its machine is gone", "but b dead gone; b: was-in-maintenance", allowed},
	}.refusals(t, ofCluster(safety.CheckHosts))
}

func TestCheckHostsWhoseAddressHasNotMoved(t *testing.T) {
	cases{
		{"the old machine would be destroyed with the running member",
			"b: was-machine=i-old disabled", "occupied|still leads to the member on i-old"},
		{"or with its unit", "but b stopped; b: was-machine=i-old", "still leads to the member"},
		{"a new machine has the old disk", "but b stopped; b: was-machine=i-old disabled", allowed},
		{"a local member's unit is on its disk", "but b stopped; b: was-machine=i-old local", allowed},
		{"machine_id is given for the first time", "b: was-machine=", allowed},
		{"machine_id is taken out", "b: machine-id=", allowed},
		{"the old group would be destroyed with the member",
			inGroups + "b: was-machine=i-old was-group=group/a", "occupied|with the old group"},
		{"the member does not run there", inGroups + "but b stopped; b: was-machine=i-old was-group=group/a", allowed},
		{"its own group has replaced the instance", inGroups + "b: was-machine=i-old", allowed},
		{"the old group is gone", inGroups + "b: was-machine=i-old was-group=group/gone", allowed},
		{"the old group has no instance",
			inGroups + "but a terminated; b: was-machine=i-old was-group=group/a", allowed},
		{"the instance was moved to the new group", inGroups + "b: was-group=group/a", allowed},
		{"a host that leaves its group keeps its machine's rule",
			"b: was-machine=i-old was-group=group/a; cluster: group=group/a", "names machine i-b"},
	}.refusals(t, ofCluster(safety.CheckHosts))
}

func TestCheckHostsWhoseFolderIsTaken(t *testing.T) {
	cases{
		{"a blank folder", "want a b c d", allowed},
		{"something else is in the way", "want a b c d; d: obstacle", "occupied: cannot use"},
		{"an old member is to be taken over there", inPlace, allowed},
		{"its take-over is halfway", inPlace + "until record; but b stopped-for-it", allowed},
		{"that has paused a sole member",
			"old 3.6.18 b; want b; until record; but b stopped-for-it; cluster: no-members", allowed},
		{"another cluster's folder would be cleared",
			"want a b c d; d: foreign", "occupied|belongs to another cluster"},
		{"a create that failed may be begun again",
			"want a b c d; d: foreign marker-founding has-data; cluster: creates", allowed},
		{"data without a marker would be cleared", "want a b c d; d: has-data", "occupied|no marker accounts for"},
		{"so would the folder of a running etcd", "want a b c d; d: running", "no marker accounts for"},
		{"so would data beside another cluster's retired marker",
			"want a b c d; d: foreign retired has-data", "no marker accounts for"},
		{"another cluster has left it blank", "want a b c d; d: foreign retired", allowed},
		{"the roster accounts for the data", "but b unmarked", allowed},
		{"our own retired marker accounts for it", "b: retired", allowed},
		{"a founder would be missing", "want a b c maintenance=b; cluster: founding", "unsupported|maintenance set"},
		{"all founders are there", "cluster: founding", allowed},
		{"maintenance in a running cluster", "want a b c maintenance=b", allowed},
		{"a newcomer's port is taken", "want a b c d; d: busy=2380", "occupied: port 2380|peer_port"},
	}.refusals(t, ofCluster(safety.CheckHosts))
}

func TestCheckPorts(t *testing.T) {
	cases{
		{"its own member listens", "b: busy=2379", allowed},
		{"its member is stopped, so something else does",
			"but b stopped; b: busy=2379", "occupied: port 2379|client_port"},
		{"its member has other ports", "b: busy=12380", "occupied: port 12380"},
		{"its member's ports are not on record", "b: busy=12380 no-process", allowed},
		{"its member's ports may have been edited", "b: busy=12380 edited", allowed},
		{"a member that leaves makes way", "want a b' c; b,b': machine=m; b': busy=2379; of b'", allowed},
		{"one on another machine does not", "want a b' c; b': busy=2379; of b'", "occupied"},
		{"nor does one that stays", "want a b c d; b,d: machine=m; d: busy=2379; of d", "occupied"},
		{"a founding begins again with all members",
			"want a b c d; b,d: machine=m; d: busy=2379; cluster: founding; of d", allowed},
		{"the old member that is taken over makes way", inPlace, allowed},
	}.refusals(t, ofNode(safety.CheckPorts))
}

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
		refused := decision.Refusal != nil && strings.Contains(decision.Refusal.Message, "still leads to the member on i-b")
		if refused != c.refused {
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
	successor := cloud.Instance{
		ID: "i-new", Address: "elsewhere.test", Lifecycle: cloud.InService, Template: cloud.Template{Version: 1},
		Protected: true,
	}
	s.Observed.Groups = append(s.Observed.Groups, cloud.Group{ID: spec.Group.ID, Instances: []cloud.Instance{successor}})
	status.Host = spec.OnInstance(successor)
	refusal := plan.Next(s.Wanted, s.Observed).Refusal
	if refusal == nil || !strings.Contains(refusal.Message, "would be destroyed with the old group") {
		t.Fatalf("got %v", refusal)
	}
	*s.Observed.Group("group/b") = cloud.Group{ID: "group/b", Trouble: "AWS does not know it"}
	if next := plan.Next(s.Wanted, s.Observed).Step; next == nil || !scenario.Is[step.Record](next) {
		t.Fatalf("once the old group has gone, got %v", next)
	}
}
