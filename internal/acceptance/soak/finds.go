package soak

import (
	"os"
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

// Terraform applies the cluster before its etcd_members. A change that needed every voter was refused for good,
// because only the later resource would have rebuilt the member.
func TestAChangeOfTheClusterGetsPastAnEtcdMemberThatLostItsData(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b")
	f.ExtraHCL = fixture.ExtraMembersHCL(machines.Local, "etcd_cluster.main.ref")
	f.Set("extras", fixture.ExtraMembers{"x": {Image: "v1"}})
	f.StartCluster()
	ids := f.RequireVoters("a", "b", "x")
	f.CrashLocal("x")
	f.Succeed(os.RemoveAll(f.MemberPath("x", "data")))

	f.ClusterHCL = `flags = { snapshot-count = "5000" }`
	f.Apply()
	f.RequireRenewed(ids, "x")
	f.Finish()
}

// The etcd_member's plan was refused for a stopped voter, and took with it the cluster's plan to start that voter.
func TestAChangeOfAnEtcdMemberLetsTheClusterBeRepairedFirst(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = fixture.ExtraMembersHCL(machines.Local, "etcd_cluster.main.ref")
	f.Set("extras", fixture.ExtraMembers{"x": {Image: "v1", Learner: true}})
	f.StartCluster()
	f.CrashLocal("c")

	f.Set("extras", fixture.ExtraMembers{"x": {Image: "v2"}})
	result := f.Apply()
	fixture.RequireText(t, result.Output, "The apply will be refused unless this clears up first")
	fixture.RequireSequence(t, result.Steps(), `start "c"`, `add "x" as a learner`, `promote "x"`)
	f.RequireVoters("a", "b", "c", "x")
	f.Finish()
}
