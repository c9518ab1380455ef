package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// State says in a sentence whether a cluster serves, and then gives a line for each of its members.
func State(wanted cluster.Wanted, observed cluster.Observed) string {
	v := safety.Examine(wanted, observed)
	tally := v.Tally()
	state := "it has no quorum, and serves no client."
	if v.HasQuorum() {
		state = fmt.Sprintf("it has quorum, with %d of %s serving, and tolerates %s.",
			tally.Serving, words.Count(tally.Voters, "voter"), words.Count(max(0, tally.Tolerated()), "failure"))
	}
	lines := lists.Map(v.Members, func(m cluster.Member) string {
		if m.Learner {
			return v.DescribeMember(m) + " (a learner)"
		}
		return v.DescribeMember(m)
	})
	return strings.TrimSpace(state + "\n" + words.Bullets(slices.Sorted(slices.Values(lines))))
}
