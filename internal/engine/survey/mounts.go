package survey

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

// markMissingMounts counts a host whose mount is missing as unreachable, so that nothing is concluded from its folder,
// or written there.
func (s *Survey) markMissingMounts(o *cluster.Observed) {
	for i, status := range o.Hosts {
		missing, evidence := safety.MissingMount(*o, status, s.seen)
		if missing == "" || !status.Reachable() {
			continue
		}
		// A member that serves stays reachable, because the planner has to see what it serves.
		if !safety.ServesInPlace(*o, status) {
			o.Hosts[i] = unreachable(status, fmt.Sprintf("the mount %s, which %s, is not mounted", missing, evidence))
			o.Hosts[i].Gone = slices.Contains(s.GoneMachines, status.Host.Machine())
		}
		o.Hosts[i].MissingMount = missing
	}
}
