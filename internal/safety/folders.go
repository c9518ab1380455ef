package safety

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// CheckHosts refuses the wanted hosts that cannot take a member, before anything is touched.
func CheckHosts(v *view.View) *cluster.Refusal {
	for i, spec := range v.Wanted.Members {
		n := v.NodeAt(spec.Host)
		twin := lists.Find(v.Wanted.Members[:i], func(earlier cluster.MemberSpec) bool { return n.Is(earlier.Host) })
		nameIsTaken := v.Any(func(other *view.Node) bool {
			anothersMember := !other.Owned && other.Wanted && other.Member != nil
			return anothersMember && other.Name == spec.Name
		})
		switch {
		case twin != nil:
			return cluster.Refuse(cluster.Occupied,
				"%q and %q lead to the same data_dir on one machine: give each host its own.", twin.Name, spec.Name)
		case n.Owner != v.Wanted.Owner:
			return cluster.Refuse(cluster.Occupied,
				"the host of %q already belongs to member %q, which another resource declares. Give it another host.",
				spec.Name, n.Name)
		case nameIsTaken:
			return cluster.Refuse(cluster.Occupied,
				"the name %q belongs to a member that another resource declares. Choose another name.", spec.Name)
		}
		if refusal := checkHost(v, n); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkHost(v *view.View, n *view.Node) *cluster.Refusal {
	switch {
	case n.Volume.Unmounted && n.Obstacle != "":
		return cluster.Refuse(cluster.Occupied, "cannot use %s: %s.", folderOf(n), n.Obstacle)
	case n.Volume.Unmounted, v.FailedOn(n.Host):
		return CheckPorts(v, n) // its folder says nothing yet
	case !n.Reachable():
		return checkCanDoWithout(v, n)
	}
	return cmp.Or(checkAddressHasMoved(v, n), checkFolderIsFree(v, n), CheckPorts(v, n))
}

func folderOf(n *view.Node) string {
	return fmt.Sprintf("data_dir %s of %q on %s", n.Host.DataDir, n.Name, n.Host.Address)
}

// checkCanDoWithout lets an apply work around a host that is out of reach,
// but only if it asks nothing new of that host.
// Otherwise it would report a change that it has not made.
func checkCanDoWithout(v *view.View, n *view.Node) *cluster.Refusal {
	memberIsAtFormerPlace := n.Member == nil && v.Any(func(other *view.Node) bool {
		return other.Host.ID == n.Host.ID && other.Member != nil
	})
	if !slices.Contains(v.Wanted.Applied, n.Host.ID) || memberIsAtFormerPlace {
		return cluster.Refuse(cluster.Unreachable, "cannot reach the host of %q: %s", n.Name, n.Unreachable)
	}
	maintenanceChanges := n.Entry != nil && n.Entry.Host.Maintenance != n.Host.Maintenance
	isDownAsAsked := n.Host.Maintenance && !n.Serving()
	if maintenanceChanges && !isDownAsAsked && !n.Gone {
		return cluster.Refuse(cluster.Unreachable,
			"cannot change maintenance of %q, because its host cannot be reached: %s", n.Name, n.Unreachable)
	}
	return nil
}

// checkAddressHasMoved refuses a new host whose DNS name or floating address still leads to the old machine.
// The member would seem to have moved, and Terraform would then destroy the machine that it runs on.
func checkAddressHasMoved(v *view.View, n *view.Node) *cluster.Refusal {
	const otherwise = `or use host_replacement = "destroy_before_create".`
	switch {
	case n.Entry == nil || n.Entry.Host.MachineID == n.Host.MachineID:
	case n.Host.InGroup() && stillOnOldGroup(v, n):
		return cluster.Refuse(cluster.Occupied,
			"the new host of %q names another group, but %s still leads to the member on %s, "+
				"which would be destroyed with the old group. Give each group an address of its own, %s",
			n.Name, n.Host.SSHAddress(), n.Entry.Host.MachineID, otherwise)
	case !n.Host.InGroup() && stillOnOldMachine(n):
		return cluster.Refuse(cluster.Occupied,
			"the new host of %q names machine %s, but %s still leads to the member on %s, "+
				"which would be destroyed with that machine. Give each machine an address of its own, "+
				"%s If the two are one machine, apply once without machine_id.",
			n.Name, n.Host.MachineID, n.Host.SSHAddress(), n.Entry.Host.MachineID, otherwise)
	}
	return nil
}

func stillOnOldGroup(v *view.View, n *view.Node) bool {
	// Once the old group has gone, the member may have healed on the new group's instance.
	old := v.Group(n.Entry.Host.Group.ID)
	oldGroupRuns := old != nil && len(old.Live()) > 0
	return n.Running && n.Entry.Host.Group.ID != n.Host.Group.ID && oldGroupRuns
}

// stillOnOldMachine goes by the process and the unit, since a new machine may well have the old one's disk.
func stillOnOldMachine(n *view.Node) bool {
	bothAreNamed := n.Entry.Host.MachineID != "" && n.Host.MachineID != ""
	hasUnit := n.Enabled && !n.Host.IsLocal()
	return bothAreNamed && (n.Running || hasUnit)
}

// checkFolderIsFree refuses a folder that holds anything which is not this cluster's, since a newcomer would clear it.
func checkFolderIsFree(v *view.View, n *view.Node) *cluster.Refusal {
	isBeingAdopted := v.OldMemberOn(n) != nil || n.MidHandover()
	leftByAnother := n.Marker != nil && !n.Marked && n.Marker.Retired
	nobodyAnswersForIt := n.Marker == nil && !n.LostItsMarker() || leftByAnother
	switch {
	case n.Obstacle != "" && !isBeingAdopted:
		return cluster.Refuse(cluster.Occupied, "cannot use %s: %s.", folderOf(n), n.Obstacle)
	case n.MarkedByAnother() && !v.UnfinishedCreate(n):
		return cluster.Refuse(cluster.Occupied,
			"%s belongs to another cluster, named %q. Choose another data_dir, or destroy that cluster first. "+
				"If Terraform's state has lost it, import it.", folderOf(n), n.Marker.Roster.Name)
	case nobodyAnswersForIt && (n.HasData() || n.Running):
		return cluster.Refuse(cluster.Occupied,
			"%s holds etcd data that no marker accounts for. "+
				"It may be the only copy of a cluster, so keep it: choose another data_dir, or rename that folder.",
			folderOf(n)).
			Because(cluster.UnmarkedData)
	case n.Host.Maintenance && v.Founding():
		return cluster.Refuse(cluster.Unsupported,
			"the host of %q has maintenance set, and a cluster is founded only with all of its members.", n.Name).
			Because(cluster.FounderInMaintenance)
	}
	return nil
}

// CheckPorts refuses a host on which something else listens. A member that is restarted there would not come back.
func CheckPorts(v *view.View, n *view.Node) *cluster.Refusal {
	for _, port := range n.BusyPorts {
		if !oursListensOn(v, n, port) && v.OldMemberOn(n) == nil {
			return cluster.Refuse(cluster.Occupied,
				"port %d of %q is in use on %s. Stop what listens there, or change %s.",
				port, n.Name, n.Host.Address, n.Host.PortAttribute(port)).
				Because(cluster.PortInUse)
		}
	}
	return nil
}

// oursListensOn reports whether the listener on a node's port is a member that this run will deal with.
func oursListensOn(v *view.View, n *view.Node, port int) bool {
	return v.Any(func(other *view.Node) bool {
		runsThere := other.Running && other.Machine == n.Machine
		makesWay := other == n || !other.Wanted || v.Founding()
		mayHaveThePort := other.Process == nil || other.Edited || slices.Contains(other.Process.Ports(), port)
		return runsThere && makesWay && mayHaveThePort
	})
}
