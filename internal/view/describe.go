package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// This file puts nodes and members into words, for refusals and reports.

// Condition is the node's state in one word.
func (v *View) Condition(n *Node) cluster.Condition {
	// Without a quorum etcd lists nobody for sure, but the roster shows a host on which no member has ever been.
	listedWithoutMember := n.Entry != nil && !n.HasJoined()
	neverJoined := listedWithoutMember && !n.HasData() && !v.Founding()
	switch {
	case !n.Reachable():
		return cluster.HostDown
	case n.Host.Maintenance && !n.Running:
		return cluster.InMaintenance
	case n.RolledBack:
		return cluster.DataLost
	case n.Member == nil && (v.HasQuorum() || neverJoined):
		return cluster.NotJoined
	case n.LostItsData() && !n.MarkerUnreadable(), n.Member == nil && n.Data != cluster.WholeData:
		return cluster.DataLost
	case !n.Running:
		return cluster.Stopped
	case !n.Serving():
		return cluster.NotServing
	}
	return cluster.Serving
}

// Describe gives a line for each node, with its address and its state.
func (v *View) Describe(nodes Nodes) string {
	return words.Bullets(lists.Map(nodes, func(n *Node) string {
		return fmt.Sprintf("%q at %s: %s", n.Name, n.Host.ClientAddress(), v.stateOf(n))
	}))
}

func (v *View) stateOf(n *Node) string {
	switch v.Condition(n) {
	case cluster.HostDown:
		if n.Volume.Unmounted || n.MissingMount != "" || n.Cloud.Terminated {
			return n.Unreachable
		}
		if n.Serving() {
			return "serving, but its host cannot be reached: " + n.Unreachable
		}
		return "its host cannot be reached: " + n.Unreachable
	case cluster.InMaintenance:
		return "stopped, because maintenance is set on its host"
	case cluster.NotJoined:
		return "not a member"
	case cluster.DataLost:
		if n.RolledBack {
			return "its disk has gone back in time, so its data is to be set aside"
		}
		return "its data is missing or damaged"
	case cluster.Stopped:
		if v.Damaged(v.DataOwner(n)) {
			return "it exits when started on its data"
		}
		return "stopped"
	case cluster.NotServing:
		if n.Member != nil {
			return "running, but not serving: " + n.Member.Problem
		}
		return "running, but not answering: " + n.Silence
	}
	return "serving"
}

// DescribeData gives a line for each node, with what there is to tell its data from the others' by.
func (v *View) DescribeData(nodes Nodes) string {
	return words.Bullets(lists.Map(nodes, func(n *Node) string {
		state := "stopped"
		switch {
		case n.TakesWrites():
			state = fmt.Sprintf("serving, at revision %d", n.Answer.Revision)
		case n.Answer.Revision != 0:
			state = fmt.Sprintf("running, at revision %d", n.Answer.Revision)
		case n.Running:
			state = "running, but not answering"
		}
		return fmt.Sprintf("%q at %s: %s%s", n.Name, n.Host.ClientAddress(), state, v.describeLog(n))
	}))
}

func (v *View) describeLog(n *Node) string {
	if n.Log == nil {
		return ""
	}
	text := fmt.Sprintf("; its log ends at index %d, term %d", n.Log.End.Index, n.Log.End.Term)
	if !v.HasOwnLog(n) {
		return text + "; cluster ID " + n.Log.ClusterID.String()
	}
	if writes := n.Log.Worst().Writes; writes > 0 {
		text += ", and lacks at least " + words.Count(writes, "write")
	}
	return text
}

// NameOf names a member as the configuration does, if it can.
func (v *View) NameOf(m cluster.Member) string {
	if n := v.NodeOf(m); n != nil {
		return n.Name
	}
	return cmp.Or(m.Name, m.ID.String())
}

// NamesOf lists the members' names for a message, sorted.
func (v *View) NamesOf(members []cluster.Member) string {
	return words.Quoted(slices.Sorted(slices.Values(lists.Map(members, v.NameOf))))
}

// DescribeMember is for a member that may have no node.
func (v *View) DescribeMember(m cluster.Member) string {
	state := "serving, etcd " + m.Version.String()
	if !m.Serving {
		state = "not serving: " + m.Problem
	}
	return fmt.Sprintf("%q (%s) at %s: %s", v.NameOf(m), m.ID, m.PeerURL, state)
}

// DescribeMembers gives a line for each member.
func (v *View) DescribeMembers(members []cluster.Member) string {
	return words.Bullets(lists.Map(members, v.DescribeMember))
}

// DescribeSpace gives a line for each member, with its size and its quota.
func (v *View) DescribeSpace(members []cluster.Member) string {
	lines := lists.Map(members, func(m cluster.Member) string {
		space, quota := v.Space(m), "unknown"
		if space.Quota != 0 {
			quota = cluster.Mebibytes(space.Quota)
		}
		return fmt.Sprintf(
			"%q: its database is %s, of which %s is in use, and its quota is %s",
			v.NameOf(m), cluster.Mebibytes(space.Size), cluster.Mebibytes(space.InUse), quota)
	})
	return words.Bullets(slices.Sorted(slices.Values(lines)))
}

// DescribeHashes gives a line for each voter, with its hash under a CORRUPT alarm.
func (v *View) DescribeHashes() string {
	lines := lists.Map(v.Voters(), func(m cluster.Member) string {
		evidence := fmt.Sprintf("hash %08x at revision %d", m.Audit.Hash.Sum, m.Audit.Hash.Revision)
		if !m.GaveHash() {
			evidence = "no hash: " + cmp.Or(m.Audit.Failure, m.Problem, "it was down at the last refresh")
		}
		return fmt.Sprintf("%q (ID %s): %s", v.NameOf(m), m.ID, evidence)
	})
	return words.Bullets(slices.Sorted(slices.Values(lines)))
}
