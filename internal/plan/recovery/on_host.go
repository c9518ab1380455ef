package recovery

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// These give the rosters of a recovery that a person makes on the hosts. No host can write another's marker,
// so each works out its own. That of the restored host has the highest epoch, and the next apply spreads it.

// RestoredOnHost is the roster of the host that has the seed, which is the entry with that host's ID.
func RestoredOnHost(v *view.View, restoring cluster.Restoring, seed cluster.Host) cluster.Roster {
	roster := beginHistory(v, restoring)
	// The cluster is whole as it is. Nothing may wait for machines that might never rejoin, least of all its backups.
	roster.Restoring, roster.RegrownByHand = nil, true
	return withEntriesFor(roster, []cluster.Member{{ID: restoring.Seed.MemberID, PeerURL: seed.PeerURL()}})
}

// Rejoined is the roster of a host that has seen the cluster as a member with a quorum describes it.
func Rejoined(roster cluster.Roster, seen cluster.Probe) cluster.Roster {
	next := withEntriesFor(roster, seen.Members)
	if seen.ClusterID != roster.ClusterID {
		id := cluster.HostRestoreID(seen.ClusterID)
		next.FormerIDs = append(lists.Without(roster.FormerIDs, []cluster.ID{seen.ClusterID}), roster.ClusterID)
		next.Restored = cluster.JoinRestoreIDs(roster.Restored, []string{id})
		next.LastRestore = cluster.RestoreRecord{ID: id, StartRevision: seen.Revision, Floor: roster.HighestRevision()}
		next.ClusterID, next.RevisionFloor, next.Restoring, next.RegrownByHand = seen.ClusterID, seen.Revision, nil, true
	}
	if !next.Equal(roster) {
		next.Epoch++
	}
	return next
}

// withEntriesFor records which host has which member.
func withEntriesFor(roster cluster.Roster, members []cluster.Member) cluster.Roster {
	roster.Entries = lists.Map(roster.Entries, func(entry cluster.Entry) cluster.Entry {
		entry.MemberID, entry.Voter = 0, false
		if m := lists.Find(members, func(m cluster.Member) bool { return m.PeerURL == entry.Host.PeerURL() }); m != nil {
			entry.MemberID, entry.Voter = m.ID, !m.Learner
		}
		return entry
	})
	return roster
}
