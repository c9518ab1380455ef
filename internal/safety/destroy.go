package safety

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety/advice"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// OwnsCluster reports that the etcd_cluster being destroyed is the one that has the cluster.
// Under create_before_destroy a newer one may have taken it over, and the older must then leave it running.
func OwnsCluster(v *view.View) bool { return !v.Roster.Exists() || v.Roster.Token == v.Wanted.Token }

// CheckDestroy refuses a destroy that would report success while members may go on running.
func CheckDestroy(v *view.View) *cluster.Refusal {
	if refusal := checkMarkersAreReadable(v); refusal != nil {
		return refusal
	}
	if n := v.First(func(n *view.Node) bool { return n.Unaccounted() && n.Running }); n != nil && !v.Roster.Exists() {
		return cluster.Refuse(cluster.Occupied,
			"cannot tell whose member runs in data_dir %s on %s: its marker.json is missing or damaged. "+
				"Put that file back, or stop the member, and destroy again.", n.Host.DataDir, n.Host.Address)
	}
	if n := v.Where((*view.Node).OutOfReach).First(answersFromAfar); n != nil {
		return cluster.Refuse(cluster.Unreachable,
			"cannot stop %q: it is running, but its host cannot be reached: %s", n.Name, n.Unreachable)
	}
	missing := v.Where(func(n *view.Node) bool { return n.OutOfReach() && (n.Entry != nil || !v.Roster.Exists()) })
	// From a member's host the missing members were asked too, and found silent.
	anyHostToAskFrom := v.Any(func(n *view.Node) bool { return n.Entry != nil && n.Marked })
	if len(missing) > 0 && !anyHostToAskFrom {
		return cluster.Refuse(cluster.Unreachable,
			"cannot tell whether cluster %q is still running, "+
				"because none of its members' hosts can be reached:\n%s\n%s",
			v.Wanted.Name, v.Describe(missing), advice.DeclareAllGone(missing))
	}
	return nil
}

// answersFromAfar reports a member that is known to run, and that cannot be stopped because its host is out of reach.
func answersFromAfar(n *view.Node) bool { return n.MemberOutOfReach() && n.Member.Answered() }

const stopAllTheSame = "To stop the provider's members all the same, first apply retire = true, or a restore."

// CheckWithdrawal is for the destroy of a cluster that still has old members.
// It is theirs too, and has to keep its quorum.
func CheckWithdrawal(v *view.View) *cluster.Refusal {
	old := cluster.Observed{Members: v.OldMembers()}
	anyToRemove := v.Any(func(n *view.Node) bool { return n.Member != nil })
	switch {
	case !v.HasQuorum():
		return cluster.Refuse(cluster.NoQuorum,
			"cluster %q has old members, which keep their quorum only if the provider's leave one at a time, "+
				"and that takes a quorum now. Bring its members back. %s", v.Wanted.Name, stopAllTheSame)
	case anyToRemove && len(old.Members) > 0 && !old.Tally().HasMajority():
		return cluster.Refuse(cluster.QuorumAtRisk,
			"the old members of cluster %q would have no quorum by themselves:\n%s\nBring them back. %s",
			v.Wanted.Name, v.DescribeMembers(old.Members), stopAllTheSame)
	}
	return nil
}
