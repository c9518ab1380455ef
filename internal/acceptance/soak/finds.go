package soak

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// The soak found rolls that succeeded without the member whose connection was dropped during an inspection.
func TestRollOutlastsADroppedConnection(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Apply()
	last := f.HostOf(f.Cluster().Leader(t).Name)
	f.ClusterHCL = `flags = { snapshot-count = "5000" }`
	apply := f.StartApply()
	if apply.AwaitLog("step started: restart", 2) {
		// Every inspection runs ss. This one takes its place once.
		last.WriteFile(t, "/root/ss", "#!/bin/sh\nrm \"$0\"\n"+dropSessions, 0o755)
		last.Run(t, "mv /root/ss /usr/local/sbin/")
	}
	if result := apply.Wait(); result.ExitCode != 0 {
		t.Fatalf("the apply failed:\n%s", result.Output)
	}
	f.RequireCalmPlan()
}
