package machines

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// The provider sets the capacity of a shared group. If Terraform lowered it, the group would choose which voters to end.

// sharedGroup is a group that several wanted members get their instances from.
type sharedGroup struct {
	cloud.Group
	wanted view.Nodes
	// unwanted are the nodes on its other instances that count towards its capacity.
	unwanted view.Nodes
}

func sharedGroups(v *view.View) (groups []sharedGroup) {
	for _, n := range inGroups(v).Where(func(n *view.Node) bool { return n.Host.Group.Shared }) {
		nodes := v.InGroupOf(n.Host)
		if wanted := nodes.Where((*view.Node).OwnedAndWanted); wanted[0] == n {
			groups = append(groups, sharedGroup{
				Group: *v.Group(n.Host.Group.ID), wanted: wanted,
				unwanted: nodes.Where(func(other *view.Node) bool {
					instance := v.Instance(other.Host)
					return !other.Wanted && instance != nil && instance.Counts()
				}),
			})
		}
	}
	return groups
}

// neededCapacity has room for each wanted member, and for those that have yet to leave.
func (g sharedGroup) neededCapacity() int { return len(g.wanted) + len(g.unwanted.Where(isOccupied)) }

// isOccupied includes a host whose member has been removed, until it is cleared.
func isOccupied(n *view.Node) bool {
	return n.Member != nil || n.InUse() && n.HasTraces() || n.HasData()
}

// GrowGroups has shared groups launch the instances that are missing.
func GrowGroups(v *view.View) rule.Decision {
	for _, g := range sharedGroups(v) {
		switch needed := g.neededCapacity(); {
		case g.MinSize > len(g.wanted):
			return rule.Refuse(cluster.Unsupported,
				"the group %s has min_size = %d, but only %d hosts use it. "+
					"Set min_size = 0 and leave desired_capacity out: the cluster sets the capacity.",
				g.Name, g.MinSize, len(g.wanted))
		case g.MaxSize < needed:
			return rule.Refuse(cluster.Unsupported,
				"the group %s has max_size = %d, but this change needs %d instances. Raise max_size.",
				g.Name, g.MaxSize, needed)
		case g.Capacity < needed:
			return rule.Take(step.Resize{Group: g.ID, Capacity: needed}).WithAnyLocks()
		}
	}
	return rule.Decision{}
}

// ShrinkGroups ends the instances that no member needs, one at a time.
func ShrinkGroups(v *view.View) rule.Decision {
	for _, g := range sharedGroups(v) {
		needed, counted := g.neededCapacity(), len(g.Counted())
		switch spare := g.unwanted.First(func(n *view.Node) bool { return !isOccupied(n) }); {
		case spare != nil && counted > needed && g.Capacity > needed:
			return rule.Take(step.Shrink{Terminate: step.Terminate{Target: spare.Target()}})
		case spare != nil && counted > needed: // someone has lowered the capacity already
			return rule.Take(step.Terminate{Target: spare.Target()})
		case counted <= needed && g.Capacity > needed: // the group has not managed to launch the surplus
			return rule.Take(step.Resize{Group: g.ID, Capacity: needed})
		}
	}
	return rule.Decision{}
}

// RemoveSucceeded removes a dead member whose address its group has given to a new instance.
// It comes before that instance is recorded, because only the old roster shows that the member was on the terminated one.
// If the apply ended in between, the agents would have no proof, and could not finish the repair.
func RemoveSucceeded(v *view.View) rule.Decision {
	n := v.First(func(n *view.Node) bool { return n.Owned && n.Cloud.SucceedsTerminated && safety.IsProvenDead(n) })
	if n == nil {
		return rule.Decision{}
	}
	removal := step.Remove{Target: n.Target(), Why: members.InstanceIsTerminated}
	// Later rules may have to start other members first.
	if safety.Gate(v, removal) != nil {
		return rule.Decision{}
	}
	return rule.Take(removal)
}

// isSpareOf names a shared group's spare instance after the member that has left it, and so lists it only once.
func isSpareOf(v *view.View, member *view.Node, spare cluster.Host) bool {
	if !member.Host.Group.Shared {
		return true
	}
	wanted := v.InGroupOf(member.Host).Where((*view.Node).OwnedAndWanted)
	status := v.StatusOf(spare)
	formerOwner := wanted.First(func(n *view.Node) bool {
		return status != nil && status.Marker != nil && status.Marker.HostID == n.Host.ID
	})
	return member == cmp.Or(formerOwner, wanted[0])
}

// BalanceZones follows a shrink that has left too many members in one zone, as it can after healing has moved them.
// The group launches the successor where it has fewest. One move is enough for a shrink by two.
func BalanceZones(v *view.View) rule.Decision {
	for _, g := range sharedGroups(v) {
		crowded := g.wanted.Where(func(n *view.Node) bool {
			instance := v.Instance(n.Host)
			return instance != nil && !n.Host.Maintenance && g.CountIn(instance.Zone) > g.CountIn(g.EmptiestZone())+1
		})
		n := rule.LeaderLast(v, crowded)
		if n == nil || !v.ThisRun.ShrankAGroup || len(g.Zones) == 0 {
			continue
		}
		// The shrink itself is done, and must not fail for this.
		if v.AllServing() && safety.CheckGroupLaunchesSuccessor(v, n) == nil {
			return rule.Take(step.Standby{Target: n.Target(), Why: "in a zone with fewer members"})
		}
	}
	return rule.Decision{}
}

// CrowdedZones lists the zones of shared groups whose loss would cost the quorum.
func CrowdedZones(v *view.View) []string {
	var zones []string
	for _, g := range sharedGroups(v) {
		for _, n := range g.wanted.Where((*view.Node).Voter) {
			if instance := v.Instance(n.Host); instance != nil && instance.Zone != "" {
				zones = append(zones, instance.Zone)
			}
		}
	}
	return lists.Filter(lists.Union(zones), func(zone string) bool {
		elsewhere := slices.DeleteFunc(slices.Clone(zones), func(other string) bool { return other == zone })
		return cluster.LosesQuorumWithout(v.Tally().Voters, len(zones)-len(elsewhere))
	})
}
