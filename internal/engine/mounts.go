package engine

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// markMissingMounts counts a host whose mount is missing as unreachable, so that nothing is concluded from its folder, or written there.
func (s *survey) markMissingMounts(o *cluster.Observed) {
	known := s.lastSeen.KnownMounts(o.Roster)
	for i, status := range o.Hosts {
		missing, evidence := status.DeclaredMount, "is declared in /etc/fstab or a mount unit"
		last := known[status.Host.DiskKey()]
		if missing == "" && status.Lacks(last) {
			missing, evidence = last, "had the member's data"
		}
		switch {
		case missing == "" || !status.Reachable():
		case !s.servesInPlace(*o, status):
			o.Hosts[i] = cluster.HostStatus{
				Host: status.Host, Aliases: status.Aliases, Cloud: status.Cloud, MissingMount: missing, Gone: slices.Contains(s.GoneMachines, status.Host.Machine()),
				Unreachable: fmt.Sprintf("the mount %s, which %s, is not mounted", missing, evidence),
			}
		case status.Lacks(last) && s.mayServeOldCopy(*o, status):
			// It stays reachable, because the planner has to see what it serves.
			o.Hosts[i].MissingMount = missing
		}
	}
}

// servesInPlace reports a member that serves from the folder as it is now, which is how a mount that was given up on purpose looks.
func (s *survey) servesInPlace(o cluster.Observed, status cluster.HostStatus) bool {
	m := o.Member(status.AnswersAs)
	serves := status.Answer.HasQuorum || m != nil && m.Serving
	return serves && status.Data == cluster.WholeData && s.marked(status)
}

// mayServeOldCopy reports a serving member that no peer keeps current, or that is behind what the cluster was seen to have.
func (s *survey) mayServeOldCopy(o cluster.Observed, status cluster.HostStatus) bool {
	if !status.Answer.HasQuorum {
		return false // a learner, which has caught up
	}
	behind := status.Answer.ClusterID == s.lastSeen.ClusterID && status.Answer.Revision < s.lastSeen.Position.Revision
	return behind || o.Tally().Voters == 1
}
