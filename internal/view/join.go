package view

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// newNode lets the configuration overrule the roster, but only for a host that the resource being planned owns.
func (v *View) newNode(status cluster.HostStatus) *Node {
	n := &Node{HostStatus: status, Name: status.Host.Address, Owner: v.Wanted.Owner, Owned: true}
	n.Marked = status.Reachable() && status.Marker != nil && status.Marker.Roster.UID == v.Wanted.UID
	for i, entry := range v.Roster.Entries {
		if status.Is(entry.Host) {
			n.Entry, n.Name, n.Owner, n.StaysLearner = &v.Roster.Entries[i], entry.Name, entry.Owner, entry.Learner
			n.Owned = entry.Owner == v.Wanted.Owner
			n.Wanted = !n.Owned && !entry.Leaving
			if n.goBy(entry.Host); entry.Host.InGroup() {
				n.Host = entry.Host.OnMachineOf(status.Host) // the group may have replaced the instance since
			}
		}
	}
	for _, spec := range v.Wanted.Members {
		if status.Is(spec.Host) && n.Owned {
			n.Name, n.StaysLearner, n.Wanted = spec.Name, spec.Learner, true
			n.goBy(spec.Host)
		}
	}
	n.Owned = n.Owned || v.Regrowing()
	for _, straggler := range v.Roster.Stragglers {
		if status.Is(straggler.Host) && n.Entry == nil && !n.Wanted {
			n.Name = straggler.Name
		}
	}
	return n
}

// goBy gives the node another description of its host. The earlier one still leads to it.
func (n *Node) goBy(h cluster.Host) {
	n.Aliases, n.Host = append(slices.Clone(n.Aliases), n.Host.Location()), h
}

// clue is one way to tell that a member belongs to a node.
type clue struct {
	// showsData is set if the clue also shows that the node's data is that member's.
	showsData bool
	matches   func(*Node, cluster.Member) bool
}

// clues lists them, the strongest first.
func (v *View) clues() []clue {
	founding := v.Roster.Phase == cluster.Founding
	answersAsIt := func(n *Node, m cluster.Member) bool {
		return n.WasEverMarked() && n.Running && n.AnswersAs == m.ID
	}
	hasItsData := func(n *Node, m cluster.Member) bool { return n.Data == cluster.WholeData && v.DataOwner(n) == m.ID }
	isRecorded := func(n *Node, m cluster.Member) bool { return n.Entry != nil && n.Entry.MemberID == m.ID }
	// Founders, and learners that have not started, have no ID on record yet.
	hasItsPeerURL := func(n *Node, m cluster.Member) bool {
		if n.Entry == nil || !founding && m.Started() {
			return false
		}
		return n.Entry.Host.PeerURL() == m.PeerURL || n.Host.PeerURL() == m.PeerURL
	}
	return []clue{{true, answersAsIt}, {true, hasItsData}, {false, isRecorded}, {founding, hasItsPeerURL}}
}

func (v *View) matchMembersToNodes() {
	wantedFirst := slices.Clone(v.Nodes)
	slices.SortStableFunc(wantedFirst, func(a, b *Node) int { return lists.TrueFirst(a.Wanted, b.Wanted) })
	matched := map[cluster.ID]bool{}
	for _, clue := range v.clues() {
		for i, m := range v.Members {
			// A member of another tool counts as a node's only once that node has its data.
			// Otherwise it would pass for a member of ours that has lost its data, and be removed.
			if matched[m.ID] || !clue.showsData && v.Roster.Adoption.IsOld(m.ID) {
				continue
			}
			if n := wantedFirst.First(func(n *Node) bool { return n.Member == nil && clue.matches(n, m) }); n != nil {
				matched[m.ID], n.Member = true, &v.Members[i]
				n.hasUndamagedData = clue.showsData && n.Data == cluster.WholeData && !v.Damaged(m.ID)
			}
		}
	}
	v.Unmanaged = lists.Filter(v.Members, func(m cluster.Member) bool { return !matched[m.ID] })
}
