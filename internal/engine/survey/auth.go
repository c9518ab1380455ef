package survey

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// addAuth asks only where logins are used, since each of its requests goes through the raft log.
// An agent has no use for the answer.
// Without an answer, the planner takes auth for disabled and the users for missing, and sets them up again.
func (s *Survey) addAuth(ctx context.Context, o *cluster.Observed) {
	isToUseLogins := s.adopting != nil && s.adopting.Settings.PasswordClients
	voter := lists.Find(o.Members, cluster.Member.ServingVoter)
	if s.Auth == nil || voter == nil || !o.UsesLogins() && !isToUseLogins {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	mayHave34 := o.Roster.Adoption.HasOld() || !o.Roster.Exists()
	if auth, err := s.Auth.Auth(ctx, s.EndpointOf(*o, voter.ID), mayHave34); err == nil {
		o.Auth = auth
	}
}
