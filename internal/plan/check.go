package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// checkCluster refuses to go on unless the cluster exists, or this run may found it.
func checkCluster(v *view) Decision {
	switch {
	case v.Roster.Phase == cluster.Running:
		return v.refuseUnreadable()
	case v.Roster.Phase == cluster.Destroyed:
		return refuse(cluster.Missing, "cluster %q has been destroyed, wholly or in part. Run terraform destroy to finish; its data stays set aside on the hosts.", v.wanted.Name)
	case v.wanted.MayFound || v.pendingRestore() != nil || v.installedSeed() != nil:
		return Decision{}
	}
	if decision := v.refuseUnreadable(); !decision.Done() {
		return decision
	}
	if unreachable := v.where(func(p *place) bool { return !p.Reachable() && !p.Gone }); len(unreachable) > 0 {
		return refuse(cluster.Unreachable, "no host that knows cluster %q can be reached:\n%s", v.wanted.Name, v.describeAll(unreachable))
	}
	if group := v.UnseenGroup(); group != nil {
		return refuse(cluster.Unreachable, "the instances of cluster %q cannot be looked up: %s", v.wanted.Name, group.Trouble)
	}
	if v.first(func(p *place) bool { return !p.Reachable() && p.Host.Volume.CloudID != "" }) != nil {
		return refuse(cluster.Unreachable, "the data of cluster %q is on volumes that no running instance has mounted. An apply with new instances mounts them.", v.wanted.Name)
	}
	if decision := v.refuseUnaccounted(); !decision.Done() {
		return decision
	}
	return refuse(cluster.Missing, "no host holds cluster %q any more, and the provider never founds an empty cluster in the place of one that held data. "+
		"Bring its disks back, or add a restore block with a new id. To start again with no data, remove the etcd_cluster from state.", v.wanted.Name)
}

// checkHosts refuses hosts that cannot take a member, before anything is touched.
func checkHosts(v *view) Decision {
	for i, spec := range v.wanted.Members {
		p := v.first(func(p *place) bool { return p.Is(spec.Host) })
		if j := slices.IndexFunc(v.wanted.Members[:i], func(s cluster.MemberSpec) bool { return p.Is(s.Host) }); j >= 0 {
			return refuse(cluster.Occupied, "%q and %q lead to the same data_dir on one machine: give each host its own.", v.wanted.Members[j].Name, spec.Name)
		}
		if p.owner != v.wanted.Owner {
			return refuse(cluster.Occupied, "the host of %q already belongs to member %q, which another resource declares. Give it another host.", spec.Name, p.name)
		}
		if v.first(func(other *place) bool {
			return !other.mine && other.wanted && other.member != nil && other.name == spec.Name
		}) != nil {
			return refuse(cluster.Occupied, "the name %q belongs to a member that another resource declares. Choose another name.", spec.Name)
		}
		if decision := v.checkHost(p); !decision.Done() {
			return decision
		}
	}
	return Decision{}
}

func (v *view) checkHost(p *place) Decision {
	where := fmt.Sprintf("data_dir %s of %q on %s", p.Host.DataDir, p.name, p.Host.Address)
	switch {
	case p.Volume.Unmounted && p.Obstacle != "":
		return refuse(cluster.Occupied, "cannot use %s: %s.", where, p.Obstacle)
	case p.Volume.Unmounted, v.setBack(p.Host):
		return v.checkPorts(p)
	case !p.Reachable() && (!slices.Contains(v.wanted.Applied, p.Host.ID) || v.moving(p)):
		return refuse(cluster.Unreachable, "cannot reach the host of %q: %s", p.name, p.Unreachable)
	case !p.Reachable() && !p.Gone && p.entry != nil && p.entry.Host.Maintenance != p.Host.Maintenance && (!p.Host.Maintenance || p.serving()):
		return refuse(cluster.Unreachable, "cannot change maintenance of %q, because its host cannot be reached: %s", p.name, p.Unreachable)
	case !p.Reachable():
		return Decision{}
	case v.leadsToOldGroup(p):
		return refuse(cluster.Occupied, "the new host of %q names another group, but %s still leads to the member on %s, which would be destroyed with the old group. "+
			"Give each group an address of its own, or use host_replacement = \"destroy_before_create\".", p.name, p.Host.SSHAddress(), p.entry.Host.MachineID)
	case p.leadsToOldMachine():
		return refuse(cluster.Occupied, "the new host of %q names machine %s, but %s still leads to the member on %s, which would be destroyed with that machine. "+
			"Give each machine an address of its own, or use host_replacement = \"destroy_before_create\". If the two are one machine, apply once without machine_id.",
			p.name, p.Host.MachineID, p.Host.SSHAddress(), p.entry.Host.MachineID)
	case p.Obstacle != "" && v.inherited(p) == nil && !p.midHandover():
		return refuse(cluster.Occupied, "cannot use %s: %s.", where, p.Obstacle)
	case p.markedByAnother() && !v.unfinishedAttempt(p):
		return refuse(cluster.Occupied, "%s belongs to another cluster, named %q. Choose another data_dir, or destroy that cluster first. If Terraform's state has lost it, import it.", where, p.Marker.Roster.Name)
	case (p.Marker == nil && !p.claimed() || !p.marked && p.Marker != nil && p.Marker.Retired) && (p.Data != cluster.NoData || p.Running):
		return refuse(cluster.Occupied, "%s holds etcd data that no marker accounts for. It may be the only copy of a cluster, so keep it: choose another data_dir, or rename that folder.", where)
	case p.Host.Maintenance && v.founding():
		return refuse(cluster.Unsupported, "the host of %q has maintenance set, and a cluster is founded only with all of its members.", p.name)
	}
	return v.checkPorts(p)
}

func (v *view) checkPorts(p *place) Decision {
	for _, port := range p.BusyPorts {
		if !v.listensOn(p, port) && v.inherited(p) == nil {
			return refuse(cluster.Occupied, "port %d of %q is in use on %s. Stop what listens there, or change %s.", port, p.name, p.Host.Address, portAttribute(p.Host, port))
		}
	}
	return Decision{}
}

// leadsToOldMachine reports a DNS name or floating address that has not yet followed a new machine_id.
// A new machine may have the old one's disk, but not its process or its unit.
func (p *place) leadsToOldMachine() bool {
	if p.entry == nil || p.entry.Host.MachineID == "" || p.Host.MachineID == "" || p.Host.InGroup() {
		return false
	}
	return p.entry.Host.MachineID != p.Host.MachineID && (p.Running || p.Enabled && !p.Host.IsLocal())
}

// moving reports a host whose member is still at its former address or data_dir.
func (v *view) moving(p *place) bool {
	return p.member == nil && v.first(func(other *place) bool { return other.Host.ID == p.Host.ID && other.member != nil }) != nil
}

// listensOn reports whether the listener on a place's port is a member that this run will deal with.
func (v *view) listensOn(p *place, port int) bool {
	return v.first(func(other *place) bool {
		if !other.Running || other.Machine != p.Machine || (other != p && other.wanted && !v.founding()) {
			return false
		}
		return other.Process == nil || other.Edited || slices.Contains(other.Process.Ports(), port)
	}) != nil
}

func portAttribute(h cluster.Host, port int) string {
	switch port {
	case h.ClientPort:
		return "client_port"
	case h.PeerPort:
		return "peer_port"
	}
	return "metrics_port"
}

// requireQuorum ends the phases that work without one.
func requireQuorum(v *view) Decision {
	if v.HasQuorum() && !v.founding() {
		return Decision{}
	}
	return Decision{Refusal: v.noQuorum()}
}

func (v *view) noQuorum() *cluster.Refusal {
	return cluster.Refuse(cluster.NoQuorum, "cluster %q has no quorum, as far as the provider can see:\n%s\n%s",
		v.Roster.Name, v.describeAll(v.where(func(p *place) bool { return p.entry != nil })), v.recoveryAdvice())
}

const wayInAdvice = "Allow TCP forwarding in sshd_config, or open the client port to the machine that runs Terraform, then apply again."

func (v *view) walledOff() bool {
	return v.first(func(p *place) bool { return p.ClientPortBlocked }) != nil
}

func (v *view) recoveryAdvice() string {
	if v.walledOff() {
		return "The members may well be serving. " + wayInAdvice
	}
	if p := v.first(func(p *place) bool { return p.MissingMount != "" && !p.Gone }); p != nil {
		return fmt.Sprintf("The data of %q is probably still on the disk of %s. %s", p.name, p.MissingMount, mountAdvice)
	}
	if p := v.first(func(p *place) bool { return p.Host.Maintenance && !p.Running && p.Data == cluster.WholeData }); p != nil {
		return fmt.Sprintf("Bring back a majority of its voters with their data, for example by clearing maintenance on the host of %q, then apply again.", p.name)
	}
	if advice := v.trustAdvice(); advice != "" {
		return advice
	}
	if v.allMoved() {
		return "The members have their data, but each looks for the others at an address that they have left. Give one of them its old address back, and apply again. " + v.restoreAdvice()
	}
	return "Bring back a majority of its voters with their data, then apply again. " + v.restoreAdvice()
}

func (v *view) describeAll(places []*place) string {
	lines := make([]string, len(places))
	for i, p := range places {
		lines[i] = fmt.Sprintf("  - %q at %s: %s", p.name, p.Host.ClientAddress(), v.describe(p))
	}
	return strings.Join(lines, "\n")
}
