package ops

import (
	"context"
	"reflect"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// CheckState refuses a plan that would undo a change of CAs which Terraform's state does not know of.
func CheckState(wanted cluster.Wanted, observed cluster.Observed) *cluster.Refusal {
	return plan.CheckState(wanted, observed)
}

// recordTrust ends a cluster's successful apply, after which clients may depend on its CAs. It is no step of the loop:
// an apply that is killed at any step must stay one that the state it began with can resume. A failure is only logged.
func (s *session) recordTrust(ctx context.Context, wanted cluster.Wanted, observed cluster.Observed) {
	if wanted.Owner != cluster.ClusterOwner {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	applied := wanted.Trust.Applied()
	var writing sync.WaitGroup
	for i, status := range observed.Hosts {
		if !holds(status, observed.Roster) || reflect.DeepEqual(status.AppliedTrust, &applied) {
			continue
		}
		writing.Go(func() {
			if err := s.at(ctx, status.Host, func(p *host.Place) error { return p.RecordTrust(ctx, applied) }); err != nil {
				s.engine.Progress("the CAs of this apply were not recorded on " + status.Host.Address + ": " + err.Error())
				return
			}
			observed.Hosts[i].AppliedTrust = &applied
		})
	}
	writing.Wait()
}
