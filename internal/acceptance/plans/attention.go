package plans

import (
	"os"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

const check = `
check "etcd" {
  assert {
    condition     = length(etcd_cluster.main.problems) == 0
    error_message = "PAGE: ${join("; ", etcd_cluster.main.problems)}"
  }
}
`

func TestAutomationSeesALostQuorumAndNothingIsBlocked(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = check
	f.Apply()
	if output := f.RequireEmptyPlan().Output; strings.Contains(output, "Warning") {
		t.Fatalf("a sound cluster gives a warning:\n%s", output)
	}

	for _, name := range []string{"b", "c"} {
		f.CrashLocal(name)
		fixture.NoError(t, os.RemoveAll(f.MemberPath(name, "data")))
	}
	fixture.RequireText(t, f.RequireAttention().Output, "Cluster main has no quorum", `PAGE: Cluster "main" has no quorum`)
	fixture.RequireText(t, f.Try("plan", "-refresh-only").Output, "PAGE: ")

	t.Log("what depends on the cluster can still be changed, and the plan stays red")
	f.ExtraHCL += `resource "terraform_data" "firewall_rule" { input = etcd_cluster.main.endpoints }`
	fixture.RequireText(t, f.Apply().Output, "The apply did not repair this", "1 added")
	f.RequireAttention()
	f.Destroy()
}
