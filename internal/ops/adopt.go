package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// PreviewAdoption says what a Create with an adopt block would do to the cluster as it is now, or why it would be refused.
// Only the members named in existing are looked at. Of several authorities, it goes by the first that is not turned down.
func (op *Operator) PreviewAdoption(ctx context.Context, wanted cluster.Wanted, existing []string, inState []cluster.Host, authorities []*pki.Authority) (preview Preview) {
	wanted.MayFound, wanted.Members = true, slices.Clone(wanted.Members)
	var specs []cluster.MemberSpec
	for i, spec := range wanted.Members {
		if slices.Contains(existing, spec.Name) {
			if spec.Host.ID == "" {
				wanted.Members[i].Host.ID = "planned-" + spec.Name
			}
			specs = append(specs, wanted.Members[i])
		}
	}
	for _, authority := range authorities {
		wanted.Trust = TrustOf(authority.Public())
		looked := wanted
		looked.Members = specs
		s := op.begin(ctx, authority)
		uid, observed := s.engine.ProbeAdoption(ctx, looked)
		s.Close()
		wanted.UID, looked.UID = uid, uid
		preview = describeAdoption(wanted, looked, observed)
		if preview.Refusal = cmp.Or(preview.Refusal, plan.CheckFormerHosts(wanted, observed, inState)); observed.ClusterID != 0 {
			break
		}
	}
	return preview
}

func describeAdoption(wanted, looked cluster.Wanted, observed cluster.Observed) (preview Preview) {
	outlook := plan.Forecast(wanted, observed)
	members := plan.DescribeAdoption(looked, observed)
	switch refusal := outlook.Refusal; {
	case refusal != nil && !refusal.MayPass():
		preview.Refusal = refusal
	case refusal != nil:
		preview.warn("The adoption will be refused unless this clears up first", refusal.Message)
	case members != "":
		preview.warn(fmt.Sprintf("Cluster %q adopts a running cluster", wanted.Name), members+"\nAs things stand, the steps are:\n  "+strings.Join(outlook.Steps, "\n  "))
		if outlook.Pauses {
			preview.warnOfPause(wanted.Name)
		}
	}
	return preview
}
