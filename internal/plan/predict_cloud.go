package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// applyCloud predicts a step on machines, disks or load balancers, and reports whether the step was one.
func (p *prediction) applyCloud(step Step) bool {
	for _, l := range step.Listings {
		group := p.TargetGroup(l.TargetGroup)
		group.Targets = slices.DeleteFunc(slices.Clone(group.Targets), func(r cloud.Registration) bool { return r.Target == l.Target })
		if step.Kind == Register {
			group.Targets = append(group.Targets, cloud.Registration{Target: l.Target, Health: cloud.Healthy})
		}
	}
	for _, t := range step.Targets {
		switch status := p.StatusOf(t.Host); step.Kind {
		case AwaitInstance:
			p.launch(t.Host)
		case Standby:
			p.changeInstance(t.Host, func(i *cloud.Instance) { i.Lifecycle = cloud.Standby })
		case Terminate:
			p.terminate(t)
		case Unprotect:
			status.Cloud.Protection = cloud.Unprotected
		case Protect:
			if !t.Host.InGroup() {
				status.Cloud.Protection = cloud.Protected
			}
			p.changeInstance(t.Host, func(i *cloud.Instance) { i.Protected = true })
		case Mount:
			p.mount(status, t.Host)
		case Unmount:
			p.stop(status, t.Member)
			p.shelve(status)
			unmount(status)
		case Grow:
			status.Volume = cloud.VolumeState{GiB: max(status.Volume.GiB, t.Host.Volume.GiB)}
		default:
		}
	}
	return step.cloudAction("") != ""
}

func (p *prediction) addTargetGroups() {
	for _, arn := range p.Roster.Settings.TargetGroups {
		if p.TargetGroup(arn) == nil {
			p.TargetGroups = append(p.TargetGroups, cloud.TargetGroup{ID: arn})
		}
	}
}

// seatGroup supposes that Terraform gives the group the host's version, and mends it, before it calls the cluster.
func (p *prediction) seatGroup(h cluster.Host) {
	if group := p.Group(h.Group.ID); group != nil && h.Group.Version != 0 {
		group.Template.Version, group.CannotLaunch = h.Group.Version, false
	}
	for _, status := range slices.Clone(p.Hosts) {
		if moved := h.OnMachineOf(status.Host); status.Host.Group.ID == h.Group.ID && p.StatusOf(moved) == nil && status.Answers() {
			p.addBlank(moved, status.Machine)
		}
	}
}

func (p *prediction) changeInstance(h cluster.Host, change func(*cloud.Instance)) {
	if group := p.Group(h.Group.ID); group != nil && group.Instance(h.MachineID) != nil {
		group.Instances = slices.Clone(group.Instances)
		change(group.Instance(h.MachineID))
	}
}

// launch gives a host's group an instance in service that answers.
func (p *prediction) launch(h cluster.Host) {
	if p.Group(h.Group.ID) == nil {
		p.Groups = append(p.Groups, cloud.Group{ID: h.Group.ID, Template: cloud.Template{Version: h.Group.Version}})
	}
	group := p.Group(h.Group.ID)
	p.launches++
	name := fmt.Sprintf("new%d.%d.invalid", p.Roster.Epoch, p.launches)
	instance := cloud.Instance{ID: name, Address: name, Lifecycle: cloud.InService, Template: group.Template}
	if group.FixedInterface {
		instance.Address = cmp.Or(h.Address, name)
	}
	// One that is on its way is the one that comes.
	if i := slices.IndexFunc(group.Instances, func(i cloud.Instance) bool {
		return i.Lifecycle == cloud.Launching || i.Lifecycle == cloud.InService
	}); i >= 0 {
		instance.ID, instance.Address, instance.Template = group.Instances[i].ID, cmp.Or(group.Instances[i].Address, instance.Address), group.Instances[i].Template
	}
	group.Instances = append(slices.DeleteFunc(slices.Clone(group.Instances), func(i cloud.Instance) bool { return i.ID == instance.ID }), instance)
	h = h.OnInstance(instance)
	h.Group.InstanceKey = name
	p.Hosts = slices.DeleteFunc(p.Hosts, func(s cluster.HostStatus) bool { return s.Is(h) })
	p.addBlank(h, instance.ID)
}

func (p *prediction) terminate(t Target) {
	p.changeInstance(t.Host, func(i *cloud.Instance) { i.Lifecycle = cloud.Departing })
	for i := range p.Hosts {
		if status := &p.Hosts[i]; status.Host.MachineID == t.Host.MachineID {
			p.stop(status, cmp.Or(status.AnswersAs, t.Member))
			p.shelve(status)
			status.Unreachable, status.Gone, status.Cloud, status.Inspection = "its instance is terminated", true, cloud.MachineState{Terminated: true}, cluster.Inspection{}
		}
	}
}

// diskOf names a volume across machines.
func diskOf(status *cluster.HostStatus) string {
	return cmp.Or(status.Host.Volume.CloudID, status.Machine+status.Host.Volume.Device)
}

func (p *prediction) shelve(status *cluster.HostStatus) {
	if status.Host.Volume.Exists() && status.Reachable() {
		content := status.Inspection
		content.Running, content.Enabled, content.BusyPorts, content.Backup, content.Defrag = false, false, nil, nil, nil
		p.shelved[diskOf(status)] = content
	}
}

func unmount(status *cluster.HostStatus) {
	status.Unreachable, status.Inspection = "its volume is not mounted", cluster.Inspection{Machine: status.Machine, Neighbours: status.Neighbours, Volume: cloud.VolumeState{Unmounted: true}}
}

// mount supposes that a volume holds what it held, or else the data of the member that the roster places on it.
func (p *prediction) mount(status *cluster.HostStatus, h cluster.Host) {
	if !status.Volume.Unmounted {
		status.Volume.Volatile = false
		return
	}
	content, shelved := p.shelved[diskOf(status)]
	for _, entry := range p.Roster.Entries {
		sameDisk := entry.Host.Volume.Name() == h.Volume.Name() && (h.Volume.CloudID != "" || status.Is(entry.Host) && entry.Host.MachineID == h.MachineID)
		if !shelved && sameDisk && entry.MemberID != 0 {
			content.Data, content.Marker = cluster.WholeData, &cluster.Marker{HostID: entry.Host.ID, ClusterID: p.ClusterID, MemberID: entry.MemberID, Roster: p.Roster}
		}
	}
	content.Machine, content.Folder, content.Volume = status.Machine, h.DataDir, cloud.VolumeState{GiB: h.Volume.GiB}
	content.Neighbours = status.Neighbours
	status.Unreachable, status.Inspection = "", content
}
