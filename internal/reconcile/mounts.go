package reconcile

import (
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// markMissingMounts counts a host whose mount is missing as unreachable, so that nothing is concluded from its folder, or written there.
func (s *survey) markMissingMounts(o *cluster.Observed) {
	known := s.lastSeen.KnownMounts(o.Roster)
	for i, site := range o.Sites {
		missing, evidence := site.DeclaredMount, "is declared in /etc/fstab or a mount unit"
		last := known[site.Host.DiskKey()]
		if missing == "" && site.Lacks(last) {
			missing, evidence = last, "had the member's data"
		}
		switch {
		case missing == "" || !site.Reachable():
		case !s.servesInPlace(*o, site):
			o.Sites[i] = cluster.Site{
				Host: site.Host, Aliases: site.Aliases, Cloud: site.Cloud, MissingMount: missing, Gone: slices.Contains(s.GoneMachines, site.Host.Machine()),
				Unreachable: fmt.Sprintf("the mount %s, which %s, is not mounted", missing, evidence),
			}
		case site.Lacks(last) && s.mayServeOldCopy(*o, site):
			// It stays reachable, because the planner has to see what it serves.
			o.Sites[i].MissingMount = missing
		}
	}
}

// servesInPlace reports a member that serves from the folder as it is now, which is how a mount that was given up on purpose looks.
func (s *survey) servesInPlace(o cluster.Observed, site cluster.Site) bool {
	m := o.Member(site.AnswersAs)
	serves := site.Answer.HasQuorum || m != nil && m.Serving
	return serves && site.Data == cluster.WholeData && s.marked(site)
}

// mayServeOldCopy reports a serving member that no peer keeps current, or that is behind what the cluster was seen to have.
func (s *survey) mayServeOldCopy(o cluster.Observed, site cluster.Site) bool {
	if !site.Answer.HasQuorum {
		return false // a learner, which has caught up
	}
	behind := site.Answer.ClusterID == s.lastSeen.ClusterID && site.Answer.Revision < s.lastSeen.Position.Revision
	return behind || o.Tally().Voters == 1
}
