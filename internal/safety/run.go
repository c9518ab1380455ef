package safety

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// The rules in this file are about a run of the engine as a whole, and not about one step's effect on the members.

// CheckLockMajority keeps two applies from interleaving. Each needs the locks of a majority of the voters' hosts,
// and any two majorities share a host.
func CheckLockMajority(o cluster.Observed, isLocked func(cluster.HostStatus) bool) *cluster.Refusal {
	voters := lists.Filter(o.Roster.Entries, func(entry cluster.Entry) bool {
		if m := o.Member(entry.MemberID); o.HasQuorum() {
			return m != nil && !m.Learner
		}
		return entry.Voter
	})
	unlocked := lists.Filter(voters, func(entry cluster.Entry) bool {
		return !slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool {
			// The data is no longer at the entry's host once it has moved to another data_dir.
			return (status.Is(entry.Host) || showsMember(o, status, entry.MemberID)) && isLocked(status)
		})
	})
	locked := len(voters) - len(unlocked)
	// Voters that the provider does not run can keep the quorum when most of its own are gone. Nobody can lock those.
	hasAllThatAreLeft := o.HasQuorum() && lists.All(unlocked, func(entry cluster.Entry) bool {
		return o.StatusOf(entry.Host).Gone
	})
	if !o.Roster.InService() || len(voters) == 0 || locked >= quorum.Majority(len(voters)) || hasAllThatAreLeft {
		return nil
	}
	reasons := lists.Map(unlocked, func(entry cluster.Entry) string {
		return fmt.Sprintf(
			"%q: %s", entry.Name, cmp.Or(o.StatusOf(entry.Host).Unreachable, "its host no longer knows the cluster"))
	})
	return cluster.Refuse(cluster.Unreachable,
		"only %d of %d voters' hosts can be locked, and it takes a majority to keep two applies apart. "+
			"Restore access to:\n%s", locked, len(voters), words.Bullets(reasons))
}

// showsMember reports a folder that has a member's data. If its marker is lost, its process or its log still tells.
func showsMember(o cluster.Observed, status cluster.HostStatus, id cluster.ID) bool {
	marked := status.Marker != nil && status.Marker.Roster.UID == o.Roster.UID
	byMarker := marked && status.Marker.MemberID == id
	byProcess := status.AnswersAs != 0 && status.AnswersAs == id
	byLog := status.Log != nil && status.Log.ClusterID == o.ClusterID && status.Log.MemberID == id
	return byMarker || byProcess || byLog
}

// NeedsFreshLogs reports a step that must not go by an earlier reading of the raft logs.
// A stopped member's data may have been swapped for an older copy since.
func NeedsFreshLogs(s step.Step) bool {
	_, starts := s.(step.Start)
	return starts
}

// RemovesServingMember reports the one case in which a member's data may be erased afterwards: only a member that
// serves is known to hold nothing that the others lack. The members' hashes are compared first, since two histories can
// follow one leader.
func RemovesServingMember(s step.Step, o cluster.Observed) bool {
	removal, removes := s.(step.Remove)
	m := o.Member(removal.Member)
	return removes && m != nil && m.Serving // Equivalent mutant `removes`: no member has the ID zero.
}

// The planner works around a host that it cannot use, so that the other members are still repaired.
// The next two rules keep such an apply from then reporting success.

// CheckNoMemberIsLeftStopped is for a start or a restart that failed halfway.
func CheckNoMemberIsLeftStopped(o cluster.Observed, cutShort step.Step) *cluster.Refusal {
	for _, t := range cutShort.On() {
		status := o.StatusOf(t.Host)
		outOfReach := status != nil && !status.Reachable() && !status.Gone
		if outOfReach && o.Member(t.Member) != nil {
			return cluster.Refuse(cluster.Unreachable,
				"could not %s: the host of %q went out of reach halfway, so the member may be stopped (%s). "+
					"Bring it back and apply again.", cutShort, t.Name, status.Unreachable)
		}
	}
	return nil
}

// CheckNoHostWasSkipped takes the IDs of the hosts for which the plan listed steps that were not taken,
// and tells the wanted hosts whose disks could not be written.
func CheckNoHostWasSkipped(
	o cluster.Observed, skipped []string, unwritable func(cluster.HostStatus) bool,
) *cluster.Refusal {
	for _, entry := range o.Roster.Entries {
		switch status := o.StatusOf(entry.Host); {
		case status == nil, status.Reachable(), status.Gone, entry.Leaving:
		case unwritable(*status):
			return cluster.Refuse(cluster.Unsupported,
				"could not look after %q at %s: %s\nThe other members were dealt with. "+
					"Free or repair that disk, or replace the host, and apply again.",
				entry.Name, status.Host.Address, status.Unreachable)
		case slices.Contains(skipped, entry.Host.ID):
			return cluster.Refuse(cluster.Unreachable,
				"the plan's steps for %q were not taken, because its host has gone out of reach (%s). "+
					"Bring it back or replace it, and apply again.", entry.Name, status.Unreachable)
		}
	}
	return nil
}
