package step

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// The steps in this file act on a cloud's instances.

// Deferrable is a step that may fail on one host without ending the apply at once.
// The other members are started first, since they may be what gives the cluster its quorum back.
type Deferrable interface {
	Step
	// Only is the same step for one of its targets.
	Only(Target) Step
}

// AwaitInstance waits until each target's group has an instance in service that accepts SSH.
type AwaitInstance struct {
	disruptsNobody
	Targets[Target]
}

func (s AwaitInstance) String() string { return "wait for a new instance for " + s.who() }

// Only implements Deferrable.
func (AwaitInstance) Only(t Target) Step { return AwaitInstance{Targets: t.On()} }

func (s AwaitInstance) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.LaunchInstance(t.Host)
	}
}

// AwaitSuccessor is AwaitInstance for a member that still serves on an instance in standby.
type AwaitSuccessor struct {
	disruptsNobody
	Target
}

func (s AwaitSuccessor) String() string {
	return "wait for a new instance for " + s.who() + " while the old one serves"
}

func (s AwaitSuccessor) predict(p *Prediction) { p.LaunchInstance(s.Host) }

// Standby has a group launch a successor while the old instance runs on.
type Standby struct {
	disruptsNobody
	Target
	Why string
}

func (s Standby) String() string {
	return because("put the instance of "+s.who()+" in standby, so that its group launches a successor", s.Why)
}

func (s Standby) predict(p *Prediction) {
	p.changeInstance(s.Host, func(i *cloud.Instance) { i.Lifecycle = cloud.Standby })
	p.ThisRun.ShrankAGroup = false
}

// Terminate ends an instance. Its group then replaces it, unless it was in standby.
type Terminate struct{ Target }

func (s Terminate) String() string { return "terminate the old instance of " + s.who() }

// Disrupts implements Step.
func (s Terminate) Disrupts() Disruption {
	return Disruption{Effect: StopsWhateverRuns, Whom: s.On(), Takes: ItsMachine}
}

func (s Terminate) predict(p *Prediction) {
	p.changeInstance(s.Host, func(i *cloud.Instance) { i.Lifecycle = cloud.Departing })
	for i := range p.Hosts {
		if status := &p.Hosts[i]; status.Host.MachineID == s.Host.MachineID {
			p.stop(status, cmp.Or(status.AnswersAs, s.Member))
			p.LoseMachine(status, "its instance is terminated")
			status.Gone, status.Cloud = true, cloud.MachineState{Terminated: true}
		}
	}
}

// Protect keeps instances from being terminated, stopped or scaled in.
type Protect struct {
	disruptsNobody
	Targets[Target]
}

func (s Protect) String() string { return "protect the instance of " + s.who() }

// Only implements Deferrable.
func (Protect) Only(t Target) Step { return Protect{Targets: t.On()} }

func (s Protect) predict(p *Prediction) {
	for _, t := range s.Targets {
		if !t.Host.InGroup() {
			p.StatusOf(t.Host).Cloud.Protection = cloud.Protected
		}
		p.changeInstance(t.Host, func(i *cloud.Instance) { i.Protected = true })
	}
}

// Unprotect lifts termination and stop protection.
type Unprotect struct {
	disruptsNobody
	Targets[Target]
}

func (s Unprotect) String() string { return "lift the protection of the instance of " + s.who() }

func (s Unprotect) predict(p *Prediction) {
	for _, t := range s.Targets {
		p.StatusOf(t.Host).Cloud.Protection = cloud.Unprotected
	}
}

func (p *Prediction) changeInstance(h cluster.Host, change func(*cloud.Instance)) {
	if group := p.Group(h.Group.ID); group != nil && group.Instance(h.MachineID) != nil {
		group.Instances = slices.Clone(group.Instances)
		change(group.Instance(h.MachineID))
	}
}

// LaunchInstance gives a host's group an instance that is in service, and that answers.
func (p *Prediction) LaunchInstance(h cluster.Host) { p.addInstance(h, "new") }

// SupposeInstance is LaunchInstance for an instance that exists already, but that could not be observed.
func (p *Prediction) SupposeInstance(h cluster.Host) { p.addInstance(h, unobserved) }

// unobserved begins the placeholder for the address of such an instance.
const unobserved = "unobserved"

func (p *Prediction) addInstance(h cluster.Host, kind string) {
	if p.Group(h.Group.ID) == nil {
		p.Groups = append(p.Groups, cloud.Group{ID: h.Group.ID, Template: cloud.Template{Version: h.Group.Version}})
	}
	group := p.Group(h.Group.ID)
	if kind == unobserved {
		group.Capacity++
		group.MaxSize = max(group.MaxSize, group.Capacity)
	}
	p.instancesLaunched++
	name := cluster.Placeholder(fmt.Sprintf("%s%d.%d", kind, p.Roster.Epoch, p.instancesLaunched))
	instance := cloud.Instance{
		ID: name, Address: name, Lifecycle: cloud.InService, Template: group.Template, Zone: group.EmptiestZone(),
	}
	if group.FixedInterface {
		instance.Address = cmp.Or(h.Address, name)
	}
	// If one is on its way already, that is the one that comes.
	onItsWay := func(i cloud.Instance) bool { return i.Counts() && (!h.Group.Shared || i.ID == h.MachineID) }
	if coming := lists.Find(group.Instances, onItsWay); coming != nil {
		instance.ID, instance.Template, instance.Zone = coming.ID, coming.Template, coming.Zone
		instance.Address = cmp.Or(coming.Address, instance.Address)
	}
	isAnother := func(i cloud.Instance) bool { return i.ID != instance.ID }
	group.Instances = append(lists.Filter(group.Instances, isAnother), instance)

	h = h.OnInstance(instance)
	h.Group.InstanceKey = name
	before := p.StatusOf(h)
	succeedsTerminated := before != nil && before.Cloud.SucceedsTerminated
	p.Hosts = slices.DeleteFunc(p.Hosts, func(status cluster.HostStatus) bool { return status.Is(h) })
	p.AddBlankHost(h, instance.ID)
	p.StatusOf(h).Cloud.SucceedsTerminated = succeedsTerminated
}

// UpdateGroup supposes that Terraform gives a host's group the host's version, and mends the group,
// before it calls the cluster. A host that now names another folder finds that blank on each instance.
func (p *Prediction) UpdateGroup(h cluster.Host) {
	group := p.Group(h.Group.ID)
	if group != nil && h.Group.Version != 0 {
		group.Template.Version, group.CannotLaunch = h.Group.Version, false
	}
	if group != nil && h.Group.Shared {
		group.MinSize, group.MaxSize = 0, math.MaxInt
	}
	for _, status := range slices.Clone(p.Hosts) {
		moved := h.OnMachineOf(status.Host)
		if status.Host.Group.ID == h.Group.ID && p.StatusOf(moved) == nil && status.Answers() {
			p.AddBlankHost(moved, status.Machine)
		}
	}
}
