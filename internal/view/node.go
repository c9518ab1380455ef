package view

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Node joins what is known of one host: its status, the roster's entry, the wanted member and etcd's member.
// It is one folder on a machine, which may have several.
type Node struct {
	cluster.HostStatus
	// Name is that of its member.
	Name  string
	Owner cluster.Owner
	// Owned is set if the resource being planned decides whether there is a member here.
	Owned bool
	// Wanted is set if its owner wants a member here.
	Wanted bool
	// StaysLearner is set if its owner does not want that member to vote.
	StaysLearner bool
	// Marked is set if the host's marker names this cluster.
	Marked bool
	// Entry is nil if the roster does not list the host.
	Entry *cluster.Entry
	// Member is nil if etcd lists none for the host.
	Member *cluster.Member
	// RolledBack is set if the data has gone back in time, so far that its member could serve the past.
	RolledBack bool
	// VolumeGoesTo is the wanted node that waits for this one's volume.
	VolumeGoesTo *Node

	hasUndamagedData bool
}

// Target names the node in a step.
func (n *Node) Target() step.Target {
	target := step.Target{Name: n.Name, Host: n.Host}
	if n.Member != nil {
		target.Member = n.Member.ID
	}
	return target
}

// RunningWith names the node in a step that needs to know how its member is to run.
func (n *Node) RunningWith(config cluster.ProcessConfig) step.Process {
	return step.Process{Target: n.Target(), Config: config}
}

// MarkedWith names the node in a step that writes its marker.
func (n *Node) MarkedWith(marker cluster.Marker) step.MarkerWrite {
	return step.MarkerWrite{Target: n.Target(), Marker: marker}
}

// Spec is the member that the node's owner asks for, as the roster records it.
func (n *Node) Spec() cluster.MemberSpec {
	return cluster.MemberSpec{Name: n.Name, Host: n.Host, Learner: n.StaysLearner}
}

// Serving reports a member that answers, and has a quorum behind it.
func (n *Node) Serving() bool { return n.Member != nil && n.Member.Serving }

// Voter reports a member that etcd lists as a voter.
func (n *Node) Voter() bool { return n.Member != nil && !n.Member.Learner }

// Learner reports a member that etcd lists as a learner.
func (n *Node) Learner() bool { return n.Member != nil && n.Member.Learner }

// ServingVoter reports a member that counts towards the quorum now.
func (n *Node) ServingVoter() bool { return n.Voter() && n.Serving() }

// RecordedVoter reports a voter according to the roster, which can be read without a quorum.
func (n *Node) RecordedVoter() bool { return n.Entry != nil && n.Entry.Voter }

// HasJoined reports a host for which the roster records a member.
func (n *Node) HasJoined() bool { return n.Entry != nil && n.Entry.MemberID != 0 }

// OwnedAndWanted reports a host in the configuration of the resource being planned.
func (n *Node) OwnedAndWanted() bool { return n.Owned && n.Wanted }

// HoldsMember reports a folder that has its member's data, which is not known to be damaged or out of date.
func (n *Node) HoldsMember() bool { return n.hasUndamagedData && !n.RolledBack }

// InUse reports a host whose marker says that this cluster still has it.
func (n *Node) InUse() bool { return n.Marked && !n.Marker.Retired }

// HasData reports any etcd data in the folder, whole or not.
func (n *Node) HasData() bool { return n.Data != cluster.NoData }

// MayRun reports a process that runs, or that a reboot would start.
func (n *Node) MayRun() bool { return n.Running || n.Enabled }

// HasTraces reports that a member runs here, or has left data or a service behind.
func (n *Node) HasTraces() bool { return n.MayRun() || n.HasData() }

// BelongsToCluster reports a folder that the cluster has to look after, whether or not its marker is still there.
func (n *Node) BelongsToCluster() bool { return n.InUse() || n.LostItsMarker() && n.HasTraces() }

// AwaitsClearing reports a folder of this resource that is marked as in use, though etcd lists no member for it.
func (n *Node) AwaitsClearing() bool { return n.Owned && n.InUse() && n.Member == nil }

// OutOfReach reports a host that cannot be inspected, and whose machine is not known to be gone.
func (n *Node) OutOfReach() bool { return !n.Reachable() && !n.Gone }

// MemberOutOfReach reports a member whose host cannot be inspected.
func (n *Node) MemberOutOfReach() bool { return n.Member != nil && !n.Reachable() }

// Idle reports a machine that answers, and on which the member is known not to run.
func (n *Node) Idle() bool { return n.Answers() && !n.Running }

// LostItsMarker reports a host that has no marker, but that the roster knows by its ID.
func (n *Node) LostItsMarker() bool {
	noMarker := n.Reachable() && n.Marker == nil && n.Obstacle == ""
	return noMarker && n.Entry != nil && n.Entry.Host.ID == n.Host.ID
}

// WasEverMarked reports a host that has this cluster's marker, even a retired one, or that has lost it.
func (n *Node) WasEverMarked() bool { return n.Marked || n.LostItsMarker() }

// MarkedByAnother reports a folder that another cluster holds, or an unfinished attempt at this one.
func (n *Node) MarkedByAnother() bool { return n.Marker != nil && !n.Marked && !n.Marker.Retired }

// MarkerUnreadable reports data whose marker this release cannot read.
func (n *Node) MarkerUnreadable() bool {
	cannotBeRead := n.Marker == nil && n.Obstacle != "" && !n.OtherToolsData
	return cannotBeRead && n.Reachable() && n.HasData()
}

// Unaccounted reports data or a process beside a marker that is missing or damaged.
func (n *Node) Unaccounted() bool {
	noMarker := n.Reachable() && n.Marker == nil && n.Obstacle == ""
	return noMarker && (n.Running || n.HasData())
}

// AwaitsFirstStart reports a learner that is listed, and that can still start on a blank folder.
func (n *Node) AwaitsFirstStart() bool {
	blank := n.Reachable() && !n.HasData() && !n.Running
	return n.Learner() && !n.Member.Started() && blank
}

// LostItsData reports a member whose data is known to be gone or damaged. It must never start again under its ID.
func (n *Node) LostItsData() bool {
	shouldHaveData := n.Member != nil && !n.AwaitsFirstStart()
	return shouldHaveData && n.Reachable() && !n.HoldsMember()
}

// Newcomer reports a node where this run is to start a new member.
func (n *Node) Newcomer() bool {
	usable := n.Reachable() && !n.Host.Maintenance && !n.OtherToolsData
	return n.OwnedAndWanted() && n.Member == nil && usable
}

// Kept reports a node that this run leaves in the cluster.
// Another resource's member counts even if it is on its way out.
func (n *Node) Kept() bool {
	anothersMember := !n.Owned && n.Member != nil
	return n.Wanted || n.VolumeGoesTo != nil || anothersMember
}

// Leaving reports a member that this run is to remove.
func (n *Node) Leaving() bool {
	if !n.Owned || n.Member == nil || n.VolumeGoesTo != nil {
		return false
	}
	mustBeRebuilt := n.LostItsData() && !n.Host.Maintenance
	// etcd cannot demote a voter, so it leaves and joins again.
	mustStopVoting := n.StaysLearner && n.Voter()
	return !n.Wanted || mustBeRebuilt || mustStopVoting
}

// PresentConfig is how the member runs now, if that is known. The process gives the version, and not the file on disk.
func (n *Node) PresentConfig() (config cluster.ProcessConfig, known bool) {
	if n.Process == nil {
		return config, false
	}
	config = *n.Process
	if n.Member != nil && n.Member.Answered() {
		config.Version = n.Member.Version
	}
	return config, true
}

// Nodes is a list of nodes. Its methods keep their order.
type Nodes []*Node

// Where gives the nodes that match.
func (nodes Nodes) Where(matches func(*Node) bool) Nodes { return lists.Filter(nodes, matches) }

// First gives the first node that matches, or nil.
func (nodes Nodes) First(matches func(*Node) bool) *Node {
	if found := lists.Find(nodes, matches); found != nil {
		return *found
	}
	return nil
}

// Any reports whether some node matches.
func (nodes Nodes) Any(matches func(*Node) bool) bool { return slices.ContainsFunc(nodes, matches) }

// Has reports whether the node is in the list.
func (nodes Nodes) Has(n *Node) bool { return slices.Contains(nodes, n) }

// Targets names the nodes in a step.
func (nodes Nodes) Targets() []step.Target { return lists.Map(nodes, (*Node).Target) }

// Names lists the nodes' names for a message.
func (nodes Nodes) Names() string {
	return words.Quoted(lists.Map(nodes, func(n *Node) string { return n.Name }))
}
