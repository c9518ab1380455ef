package plan

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// A group only ever moves forward: an instance is put in standby or terminated, and the group launches
// the next from its template. So its capacity never changes, and a revert is one more replacement.

const noInstance = "its group has no instance"

// placeSeats puts every seat on a machine.
func (v *view) placeSeats() {
	v.declared, v.wanted.Members, v.Hosts = v.wanted.Members, slices.Clone(v.wanted.Members), slices.Clone(v.Hosts)
	for i, spec := range v.wanted.Members {
		if spec.Host.InGroup() {
			v.wanted.Members[i].Host = v.formerFolder(spec.Name, v.chooseInstance(spec))
		} else {
			v.wanted.Members[i].Host = v.formerHome(spec.Host)
		}
	}
}

// chooseInstance moves a seat to a successor once that is ready, and until then leaves it with its member.
func (v *view) chooseInstance(spec cluster.MemberSpec) cluster.Host {
	h := spec.Host
	statuses := slices.DeleteFunc(slices.Clone(v.Hosts), func(s cluster.HostStatus) bool {
		return s.Host.Group.ID != h.Group.ID || !s.Is(h.OnMachineOf(s.Host))
	})
	if len(statuses) == 0 {
		h.Address = cmp.Or(h.Address, spec.Name+".invalid")
		if v.StatusOf(h) == nil {
			v.Hosts = append(v.Hosts, cluster.HostStatus{Host: h, Unreachable: noInstance})
		}
		return h
	}
	inService := func(s cluster.HostStatus) bool {
		instance := v.instance(s.Host)
		return instance != nil && instance.Lifecycle == cloud.InService
	}
	ready := func(s cluster.HostStatus) bool {
		return inService(s) && s.Answers() && !v.stale(h.OnMachineOf(s.Host)) && !v.setBack(s.Host)
	}
	best := slices.MinFunc(statuses, func(a, b cluster.HostStatus) int {
		return cmp.Or(trueFirst(ready(a), ready(b)), trueFirst(v.seated(a), v.seated(b)), trueFirst(!v.setBack(a.Host), !v.setBack(b.Host)),
			trueFirst(inService(a), inService(b)), trueFirst(!a.Gone, !b.Gone), cmp.Compare(a.Host.MachineID, b.Host.MachineID))
	})
	return h.OnMachineOf(best.Host)
}

// seated reports a site that has a member, by its data or by the roster.
func (v *view) seated(s cluster.HostStatus) bool {
	listed := slices.ContainsFunc(v.Roster.Entries, func(e cluster.Entry) bool { return s.Is(e.Host) && e.MemberID != 0 })
	return !s.Gone && (s.Running || !v.departed(s.Host)) && (s.Data != cluster.NoData || listed)
}

// formerFolder leaves a seat with its member on a stale instance, though the host now names another folder, volume or address there.
// The instance is then replaced like any other, and the change takes effect on its successor.
func (v *view) formerFolder(name string, h cluster.Host) cluster.Host {
	if !v.stale(h) || h.Maintenance || v.seated(*v.StatusOf(h)) {
		return h
	}
	for _, entry := range v.Roster.Entries {
		status := v.StatusOf(entry.Host)
		ours := entry.Name == name && entry.Owner == v.wanted.Owner && entry.Host.Group.ID == h.Group.ID
		if ours && entry.MemberID != 0 && status != nil && status.Host.MachineID == h.MachineID {
			former := entry.Host.OnMachineOf(status.Host)
			former.Group.Version, former.Maintenance = h.Group.Version, false
			return former
		}
	}
	return h
}

// successor is a seat's host as it was declared, which is what its group's next instance is to be.
func (v *view) successor(p *place) cluster.Host {
	if i := slices.IndexFunc(v.declared, func(spec cluster.MemberSpec) bool { return spec.Name == p.name }); i >= 0 {
		return v.declared[i].Host.OnMachineOf(p.Host)
	}
	return p.Host
}

func (v *view) asSuccessor(p *place, t *Target) { t.Host = v.successor(p) }

// leavesVolume reports a member whose volume the successor would not mount.
func (v *view) leavesVolume(p *place) bool {
	return p.Host.Volume.CloudID != "" && v.successor(p).Volume.CloudID != p.Host.Volume.CloudID
}

// nowhere reports a seat that has never had an instance.
func (p *place) nowhere() bool { return p.wanted && p.Host.InGroup() && p.Host.MachineID == "" }

// instance is nil unless the host's group is known to have its machine.
func (v *view) instance(h cluster.Host) *cloud.Instance {
	if group := v.Group(h.Group.ID); group != nil {
		if instance := group.Instance(h.MachineID); instance != nil && instance.Lifecycle != cloud.Departing {
			return instance
		}
	}
	return nil
}

// departed reports an instance that its group is known to have let go, though it may still answer.
func (v *view) departed(h cluster.Host) bool {
	group := v.Group(h.Group.ID)
	return group != nil && group.Trouble == "" && v.instance(h) == nil
}

// troubled reports a seat for which a step has failed in this run, on any instance.
func (v *view) troubled(p *place) bool {
	return slices.ContainsFunc(v.ThisRun.DeferredFailures, func(s cluster.DeferredFailure) bool { return s.Host.ID == p.Host.ID })
}

func (v *view) stale(h cluster.Host) bool {
	instance := v.instance(h)
	return instance != nil && h.Group.Version != 0 && instance.Template != cloud.Template{ID: v.Group(h.Group.ID).Template.ID, Version: h.Group.Version}
}

// grouped lists the seats of this resource whose group could be described.
func (v *view) grouped(match func(*place) bool) []*place {
	return v.where(func(p *place) bool {
		group := v.Group(p.Host.Group.ID)
		return p.mine && p.wanted && group != nil && group.Trouble == "" && match(p)
	})
}

// checkTemplate keeps a group from being emptied again and again for instances that are just as stale.
func (v *view) checkTemplate(p *place) Decision {
	if group := v.Group(p.Host.Group.ID); group.CannotLaunch {
		return refuse(cluster.Unsupported, "cannot replace the instance of %q, because its group would launch no other:\n%s", p.name, bullets(group.Hazards))
	}
	if group := v.Group(p.Host.Group.ID); p.Host.Group.Version != 0 && group.Template.Version != p.Host.Group.Version {
		return refuse(cluster.Unsupported, "cannot replace the instance of %q: launch_template_version is %d, but its group %s launches version %d. Give the group and the etcd_host the same version.",
			p.name, p.Host.Group.Version, group.Name, group.Template.Version)
	}
	return Decision{}
}

// neededInPlace reports a member that should start where it is, because a restore is under way or others are down too. A bad image then costs only one.
func (v *view) neededInPlace(p *place) bool {
	if v.Roster.Restoring != nil && p.Data != cluster.NoData {
		return true
	}
	othersDown := v.first(func(other *place) bool {
		return other.Host.ID != p.Host.ID && (other.voter() || other.entry != nil && other.entry.Voter || other.wanted && other.Volume.Unmounted) && !other.serving()
	}) != nil
	return othersDown && (v.revivable(p) || p.Volume.Unmounted && p.Enabled)
}

// leadsToOldGroup reports a fixed address that has not yet followed a host to its new group.
func (v *view) leadsToOldGroup(p *place) bool {
	if p.entry == nil || !p.Running || !p.Host.InGroup() || p.entry.Host.Group.ID == p.Host.Group.ID || p.entry.Host.MachineID == p.Host.MachineID {
		return false
	}
	// A member may have healed on the new group's instance after the old group had gone.
	old := v.Group(p.entry.Host.Group.ID)
	return old != nil && len(old.Live()) > 0
}

// discardUnfit terminates a stale instance that contributes nothing. It comes first, since a bad image may fail any other step.
func discardUnfit(v *view) Decision {
	unfit := v.grouped(func(p *place) bool {
		expendable := (v.quorumSpares(p) || v.nothingToLose(p) && !v.leavesVolume(p)) && !p.usedByAnother() && len(v.tenants(p.Host)) == 0
		return v.dueForReplacement(p) && !p.serving() && !v.neededInPlace(p) && expendable
	})
	if len(unfit) == 0 {
		return Decision{}
	}
	p := unfit[0]
	return take(Step{Kind: Terminate, Hesitant: !p.idle() && !p.Cloud.VolumeDetached, Unilateral: !v.HasQuorum(), Targets: []Target{p.target()}})
}

// dueForReplacement reports a stale instance whose group would launch the wanted one, and for whose seat nothing has failed in this run.
func (v *view) dueForReplacement(p *place) bool {
	return v.stale(p.Host) && !p.Host.Maintenance && v.checkTemplate(p).Done() && !v.troubled(p)
}

// usedByAnother reports data that cannot be accounted for, or another cluster's member that would end with the instance.
func (p *place) usedByAnother() bool {
	return p.OtherToolsData || p.Obstacle != "" && p.Data != cluster.NoData || p.markedByAnother() && (p.Running || p.Host.Volume.CloudID == "")
}

// quorumSpares reports one of the roster's groups while a majority serves, and so has whatever data its instance has.
func (v *view) quorumSpares(p *place) bool {
	ours := slices.ContainsFunc(v.Roster.Hosts(), func(h cluster.Host) bool { return h.Group.ID == p.Host.Group.ID })
	return ours && v.HasQuorum() && v.Tally().Tolerated() >= 0
}

// nothingToLose reports a place that is known to run no member, and to have no data on the instance's own disk.
func (v *view) nothingToLose(p *place) bool {
	return v.volumeIsElsewhere(p) || p.idle() && (p.Host.Volume.CloudID != "" && !p.Volume.Covered || p.Reachable() && p.Data == cluster.NoData)
}

func (p *place) idle() bool { return p.Answers() && !p.Running }

// awaitInstances waits for the groups that have no instance for their member, or one that nobody has logged in to yet.
func awaitInstances(v *view) Decision {
	waiting := v.grouped(func(p *place) bool {
		return (v.departed(p.Host) || !p.Answers() && p.Host.Group.InstanceKey == "") && !p.serving() && !v.troubled(p)
	})
	if len(waiting) == 0 {
		return Decision{}
	}
	return take(Step{Kind: AwaitInstance, Deferrable: true, Unilateral: true, Targets: targets(waiting, v.asSuccessor)})
}

// spares lists the instances that a member has left, and successors that were overtaken by a newer version.
func (v *view) spares() []Target {
	var spares []Target
	for _, seat := range v.grouped(func(*place) bool { return true }) {
		for _, instance := range v.Group(seat.Host.Group.ID).Live() {
			h := seat.Host.OnInstance(instance)
			busy := v.first(func(p *place) bool {
				return p.Host.MachineID == instance.ID && (p.wanted || p.member != nil || p.heir != nil)
			})
			if busy == nil && (instance.Lifecycle == cloud.Standby || v.stale(h) && v.checkTemplate(seat).Done()) {
				spares = append(spares, Target{Name: seat.name, Host: h})
			}
		}
	}
	return spares
}

// discardSpares leaves an instance that clusters share to the last of them.
func discardSpares(v *view) Decision {
	for _, spare := range v.spares() {
		if len(v.tenants(spare.Host)) == 0 {
			return take(Step{Kind: Terminate, Targets: []Target{spare}})
		}
	}
	return Decision{}
}

// replaceInstances begins the replacement of one stale instance, when every member serves. The earlier phases finish it.
func replaceInstances(v *view) Decision {
	outOfService := func(p *place) bool {
		instance := v.instance(p.Host)
		return !p.Gone && (instance == nil || instance.Lifecycle == cloud.Standby)
	}
	if waiting := v.grouped(outOfService); len(waiting) > 0 {
		return take(Step{Kind: AwaitInstance, Why: "while the old one serves", Targets: targets(waiting[:1], v.asSuccessor)})
	}
	p := v.leaderLast(v.grouped(func(p *place) bool { return v.stale(p.Host) && !p.Host.Maintenance }))
	if p == nil || v.Roster.Restoring != nil {
		return Decision{}
	}
	if refusal := v.checkTemplate(p); !refusal.Done() {
		return refusal
	}
	fixed := v.Group(p.Host.Group.ID).FixedInterface || slices.ContainsFunc(v.onMachineOf(p.Host), func(here *place) bool { return here.Host.Group.FixedAddress })
	switch {
	case !v.allServing():
		return refuse(cluster.QuorumAtRisk, "cannot replace the instance of %q: that needs every member serving, but %s. %s", p.name, v.membersDown(), v.repairAdvice())
	case !p.Reachable() && (fixed || p.Host.Volume.Exists()):
		return refuse(cluster.Unreachable, "cannot replace the instance of %q: its member has to be stopped first, but the host cannot be reached: %s", p.name, p.Unreachable)
	case !fixed:
		return take(Step{Kind: Standby, Targets: []Target{p.target()}})
	}
	return v.vacate(p)
}

// vacate stops a member whose instance has to go before its successor can come.
func (v *view) vacate(p *place) Decision {
	step := Step{Kind: Stop, Why: "before its instance is terminated", Targets: []Target{p.target()}}
	if p.Host.Volume.CloudID != "" && !v.leavesVolume(p) {
		step.Kind = Unmount
	}
	if refusal := v.checkTenants(step); refusal != nil {
		return Decision{Refusal: refusal}
	}
	if refusal, next := v.gate(step), v.successor(p).Volume.CloudID; refusal != nil && next != "" && next != p.Host.Volume.CloudID {
		return refuse(refusal.Reason, "%s Or apply the new volume first, and the new launch_template_version after that.", refusal.Message)
	}
	return v.afterClientsMove(p, []*place{p}, step)
}
