package scenario

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// sharedGroup is the one group of all hosts, after the line "on shared-group".
const sharedGroup = "group/all"

func instanceOf(o *cluster.Observed, status *cluster.HostStatus) *cloud.Instance {
	return o.Group(status.Host.Group.ID).Instance(status.Host.MachineID)
}

// spreadOverZones puts the instances in the zones x, y and z in turn.
func (s *Scenario) spreadOverZones() {
	if group := s.Observed.Group(sharedGroup); group != nil {
		group.Name, group.Zones = "all", []string{"x", "y", "z"}
		for i := range group.Instances {
			group.Instances[i].Zone = group.Zones[i%len(group.Zones)]
		}
	}
}

// Agent is the one on a member's host. It has watched the instances of the other members named for long enough.
func (s *Scenario) Agent(name string, overdue ...string) cluster.Healing {
	agent := cluster.Healing{Instance: s.HostNamed(name).Host.MachineID}
	for _, name := range overdue {
		agent.Overdue = append(agent.Overdue, s.HostNamed(name).Host.MachineID)
	}
	return agent
}

// launchSuccessor gives the group a blank instance, which no host has been given yet.
func launchSuccessor(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
	group, name := o.Group(sharedGroup), "after-"+status.Host.ID
	instance := cloud.Instance{
		ID: "i-" + name, Address: name + ".test", Lifecycle: cloud.InService, Template: group.Template,
		Zone: group.EmptiestZone(),
	}
	group.Instances = append(group.Instances, instance)
	p, blank := step.Predict(*o), status.Host.OnInstance(instance)
	blank.ID = name
	p.AddBlankHost(blank, instance.ID)
	o.Hosts = p.Hosts
}

// "succeeded" has to be the last word of its line, since it moves the hosts.
var sharedGroupMishaps = map[string]mishap{
	"succeeded": launchSuccessor,
	"terminating": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		instance := instanceOf(o, status)
		instance.Lifecycle, instance.AwaitsHandover = cloud.Departing, true
	},
	"reported": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		instanceOf(o, status).Unhealthy = true
	},
	"forgotten": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		dropInstance(o, status, m)
		status.Cloud.Forgotten = true
	},
	"not-in-list": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		group := o.Group(sharedGroup)
		group.Instances = slices.DeleteFunc(group.Instances, func(i cloud.Instance) bool {
			return i.ID == status.Host.MachineID
		})
	},
	"address-reused": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "no answer")
		instanceOf(o, status).ID, status.Host.MachineID = "i-again", "i-again"
		status.Inspection = cluster.Inspection{Machine: "i-again", Folder: status.Folder}
		status.Cloud.SucceedsTerminated = true
	},
	"booting": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		instanceOf(o, status).Lifecycle, status.Host.Group.InstanceKey = cloud.Launching, ""
		status.Unreachable, status.Inspection = "connection refused", cluster.Inspection{}
	},
	"roster-has-untried-settings": func(o *cluster.Observed, _ *cluster.HostStatus, _ *cluster.Member) {
		settings := o.Roster.Settings
		settings.TargetGroups, settings.Backup = nil, &cluster.Backup{Destination: "s3://untried/"}
		o.Roster.Settings = settings
	},
	"in-zone-z": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		instanceOf(o, status).Zone = "z"
	},
	"new-subnet": func(o *cluster.Observed, _ *cluster.HostStatus, _ *cluster.Member) {
		o.Group(sharedGroup).Networks = []string{"10.0.9.0/24"}
	},
}
