package forecast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// OutlineAdoption gives the steps of an adoption as far as the configuration tells them.
// Only a look at a host shows which way it goes.
func OutlineAdoption(wanted cluster.Wanted) []string {
	steps := []string{"check that the endpoints lead to one healthy cluster, and that it would lose no setting"}
	for _, spec := range wanted.Members {
		steps = append(steps, fmt.Sprintf(
			"take over member %s in place if its data_dir holds a member, so that its clients must reconnect; "+
				"otherwise add it as a learner and promote it",
			spec.Name))
	}
	const closePorts = "restart the members one at a time to close their peer ports"
	if !wanted.Adopt.Retire {
		return append(steps, "keep any other old member until retire = true", "once none is left, "+closePorts)
	}
	return append(steps, "remove any other old member, one at a time, the leader last", closePorts)
}

// DescribeAdoption names each old member and what becomes of it. It is empty if none was found.
func DescribeAdoption(wanted cluster.Wanted, observed cluster.Observed) string {
	v := safety.Examine(wanted, observed)
	old := v.OldMembers()
	if len(old) == 0 {
		return ""
	}
	lines := []string{
		fmt.Sprintf("The cluster with ID %s keeps its ID and data. Its old members are:", v.ClusterID),
		words.Bullets(lists.Map(old, func(m cluster.Member) string {
			return v.DescribeMember(m) + "; it " + fateOf(v, m)
		})),
		"The provider's members check their data for corruption when they start and after each compaction, " +
			"unless flags turn that off.",
	}
	if len(v.ToTakeOver()) < len(old) {
		lines = append(lines, "The flags of a member that is not on these hosts cannot be read: "+
			"copy any that matter, such as its quota and timers, into flags.")
	}
	if slices.ContainsFunc(old, func(m cluster.Member) bool { return m.Version.Minor == cluster.OldestAdoptedMinor }) {
		lines = append(lines,
			"While etcd 3.4 and 3.5 are mixed, add no user and change no password: the two record them differently.")
	}
	return strings.Join(lines, "\n")
}

func fateOf(v *view.View, old cluster.Member) string {
	switch n := v.First(func(n *view.Node) bool { return n.Wanted && v.FutureMember(n) == old.ID }); {
	case n != nil:
		return fmt.Sprintf("is taken over in place as %q", n.Name)
	case v.RetiresOldMembers():
		return "is removed"
	}
	return "stays until retire = true"
}
