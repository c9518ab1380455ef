package safety

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// A node is one folder, but an instance ends with all of its folders: those of a host that is being replaced,
// of other members, and of other clusters. The rules in this file see to it that nothing ends by accident.

// checkWhatElseGoes is the gate's check of a step that takes a volume or a machine away.
func checkWhatElseGoes(v *view.View, s step.Step) *cluster.Refusal {
	disruption := s.Disrupts()
	if disruption.Takes == 0 {
		return nil
	}
	target, endsMachine := disruption.Whom[0], disruption.Takes == step.ItsMachine
	switch n := v.NodeAt(target.Host); {
	case n == nil:
	case n.MarkedByAnother() && n.Running:
		return cluster.Refuse(cluster.Occupied,
			"cannot %s: %s on %s holds a running member of another cluster, named %q.",
			s, n.Host.DataDir, n.Host.Machine(), n.Marker.Roster.Name)
	case n.Member != nil && n.Member.ID != target.Member:
		return bug(cluster.QuorumAtRisk, s, fmt.Sprintf("that would take member %q along", n.Name))
	case endsMachine && !v.HasQuorum() && mayBeLastCopy(v, n):
		return advice.NoQuorum(v)
	}
	if endsMachine {
		return CheckMachineIsItsOwn(v, s)
	}
	return nil
}

// mayBeLastCopy is asked without a quorum, when any member's data may be what brings the cluster back.
func mayBeLastCopy(v *view.View, n *view.Node) bool {
	return mayBeNeeded(v, n) && !hasNothingToLose(v, n)
}

// CheckMachineIsItsOwn refuses a step that ends a machine, or leads to that,
// while more is on it than the step's target.
func CheckMachineIsItsOwn(v *view.View, s step.Step) *cluster.Refusal {
	h := s.On()[0].Host
	others := OthersOnMachine(v, h)
	if len(others) == 0 {
		return nil
	}
	return cluster.Refuse(cluster.Occupied,
		"cannot %s: %s also holds %s, which would end with it. Move that to a machine of its own first.",
		s, h.Machine(), strings.Join(others, " and "))
}

// OthersOnMachine describes what would end with a host's machine, apart from what is in the host's own folder.
func OthersOnMachine(v *view.View, h cluster.Host) []string {
	nodes := v.OnMachineOf(h)
	var others []string
	for _, n := range nodes {
		if !n.Is(h) && mayBeNeeded(v, n) {
			others = append(others, fmt.Sprintf("%q in %s", n.Name, n.Host.DataDir))
		}
		for _, dir := range n.Neighbours {
			if !nodes.Any(func(ours *view.Node) bool { return ours.Host.DataDir == dir || ours.Folder == dir }) {
				others = append(others, "another cluster's member in "+dir)
			}
		}
	}
	for _, m := range v.Unmanaged {
		peer, err := url.Parse(m.PeerURL)
		if err == nil && nodes.Any(func(n *view.Node) bool { return n.Host.Address == peer.Hostname() }) {
			others = append(others, fmt.Sprintf("member %q", v.NameOf(m)))
		}
	}
	return lists.Union(others)
}

// mayBeNeeded reports a node whose machine has a member, or data that somebody may still need.
func mayBeNeeded(v *view.View, n *view.Node) bool {
	inUse := n.Running || n.HasData()
	switch {
	case n.Serving():
		return true
	case n.Gone, volumeIsElsewhere(v, n):
		return false
	case n.Member != nil, n.OtherToolsData:
		return true
	case v.HasQuorum():
		// What the cluster does not list, it does not need. But the folder may be somebody else's.
		return !n.Marked && inUse
	}
	cannotTell := !n.Answers() || n.Volume.Covered
	return cannotTell || inUse || n.HasJoined()
}

// volumeIsElsewhere reports a node whose data is known not to be on its machine.
func volumeIsElsewhere(v *view.View, n *view.Node) bool {
	if !n.Cloud.VolumeDetached || n.Running || n.Volume.Covered {
		return false
	}
	// A new host with a volume may stand in front of an earlier one that kept its data in the same data_dir,
	// on the machine's own disk. Any one of these rules that out, or makes that data unneeded.
	sameVolumeOnRecord := n.Entry != nil && n.Entry.Host.Volume.CloudID == n.Host.Volume.CloudID
	isNotNew := sameVolumeOnRecord || slices.Contains(v.Wanted.Applied, n.Host.ID)
	noDataIsNeeded := v.Wanted.MayFound || v.HasQuorum()
	return n.Answers() || isNotNew || noDataIsNeeded
}

// hasNothingToLose reports a node that is known to run no member, and to have no data on the instance's own disk.
func hasNothingToLose(v *view.View, n *view.Node) bool {
	dataIsOnItsVolume := n.Host.HasCloudVolume() && !n.Volume.Covered
	seenBlank := n.Reachable() && !n.HasData()
	ownDiskHasNoData := dataIsOnItsVolume || seenBlank
	return volumeIsElsewhere(v, n) || n.Idle() && ownDiskHasNoData
}

// MayDiscardInstance reports an instance whose member does not serve, and that can end with no loss to anybody.
func MayDiscardInstance(v *view.View, n *view.Node) bool {
	// While a majority serves, it has whatever data an instance of one of the roster's groups has.
	ofThisCluster := slices.ContainsFunc(v.Roster.Hosts(), func(h cluster.Host) bool {
		return h.Group.ID == n.Host.Group.ID
	})
	quorumHasItsData := ofThisCluster && v.Tally().HasMajority()
	keepsItsData := hasNothingToLose(v, n) && !v.AbandonsVolume(n)
	sharedWithOthers := usedByAnother(n) || len(OthersOnMachine(v, n.Host)) > 0
	return (quorumHasItsData || keepsItsData) && !sharedWithOthers
}

// usedByAnother reports data that cannot be accounted for,
// or another cluster's member that would end with the instance.
func usedByAnother(n *view.Node) bool {
	unknownData := n.OtherToolsData || n.Obstacle != "" && n.HasData()
	endsWithInstance := n.Running || !n.Host.HasCloudVolume()
	return unknownData || n.MarkedByAnother() && endsWithInstance
}

// CheckGroupLaunchesSuccessor keeps a group from being emptied for nothing, or for instances that are just as stale.
func CheckGroupLaunchesSuccessor(v *view.View, n *view.Node) *cluster.Refusal {
	switch group, wanted := v.Group(n.Host.Group.ID), n.Host.Group.Version; {
	case group.CannotLaunch:
		return cluster.Refuse(cluster.Unsupported,
			"cannot replace the instance of %q, because its group would launch no other:\n%s",
			n.Name, words.Bullets(group.Hazards))
	case wanted != 0 && group.Template.Version != wanted:
		return cluster.Refuse(cluster.Unsupported,
			"cannot replace the instance of %q: launch_template_version is %d, but its group %s launches version %d. "+
				"Give the group and the etcd_host the same version.",
			n.Name, wanted, group.Name, group.Template.Version)
	}
	return nil
}

// CheckVolumeCanMove refuses to take a volume from a member that cannot be stopped first.
// Both machines would write to it.
func CheckVolumeCanMove(n *view.Node, s step.Step) *cluster.Refusal {
	if n.Reachable() {
		return nil
	}
	return cluster.Refuse(cluster.Unreachable,
		"cannot %s: it is serving, but its host cannot be reached (%s), and a volume is never taken from a machine "+
			"that may still write. Restore access to %s, or stop that machine.", s, n.Unreachable, n.Host.Machine())
}

// MayDetachUnseen is for a volume on an instance where it could not be unmounted. One that is on may still write to it.
func MayDetachUnseen(power cloud.Power) bool { return power != cloud.On }

// MayUnprotect reports that no member, in any folder of the node's instance, still depends on its protection.
func MayUnprotect(v *view.View, n *view.Node) bool {
	stillNeeded := v.Any(func(other *view.Node) bool {
		needsIt := WantsProtection(other) || n.Host.Instance.Protect && other.Serving()
		return other.Host.MachineID == n.Host.MachineID && needsIt
	})
	if n.Host.Instance.Protect { // the host is in maintenance, and its member has to stop first
		return !stillNeeded && n.Answers() && !n.MayRun()
	}
	// Only protection that the provider set is the provider's to lift.
	return !stillNeeded && n.Entry != nil && n.Entry.Host.Instance.Protect
}

// WantsProtection leaves out a host in maintenance, so that its instance can be stopped and resized.
func WantsProtection(n *view.Node) bool {
	return n.Kept() && n.Host.Instance.Protect && !n.Host.Maintenance
}
