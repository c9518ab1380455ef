package upkeep

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
)

// idlePlanOutput plans, and allows no change but to outputs such as healthy.
func idlePlanOutput(f *fixture.Fixture) string {
	f.T.Helper()
	plan := f.Plan()
	if changed := plan.Changed(); len(changed) > 0 {
		f.T.Fatalf("the plan changes %q:\n%s", changed, plan.Output)
	}
	return plan.Output
}
