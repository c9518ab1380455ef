package settings

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestAWSBlockIsCheckedButUnusedWithoutAWS(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.ProviderHCL = `aws {
  region   = "eu-west-1a"
  endpoint = "localhost:4566"
  assume_role {
    role_arn = "arn:aws:iam::123456789012:user/etcd"
    duration = "5m"
  }
}`
	fixture.RequireText(t, f.PlanError(), `"eu-west-1a" is not a region`, "must be a URL", "not the ARN of a role", "from 15m to 12h")
	f.ProviderHCL = "aws {\n assume_role {}\n}"
	fixture.RequireText(t, f.PlanError(), "role_arn is missing")

	// Any look-up would fail on this profile.
	f.ProviderHCL = `aws { profile = "absent" }`
	f.Apply()
	if warnings := f.RequireEmptyPlan().Warnings(); len(warnings) > 0 {
		t.Errorf("the plan warns: %q", warnings)
	}
}
