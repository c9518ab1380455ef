package membership

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

func TestCreateOneToNineVoters(t *testing.T) {
	t.Parallel()
	sizes := []int{4}
	if testbed.Soak() {
		sizes = []int{1, 2, 3, 4, 5, 6, 7, 8, 9}
	}
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		for _, size := range sizes {
			t.Run(fmt.Sprint(size), func(t *testing.T) {
				names := strings.Split("abcdefghi"[:size], "")
				f := fixture.New(t, machines.Local, names...)
				f.Version = version
				if warned := strings.Contains(f.StartCluster().Output, "An even number of voters"); warned != (size%2 == 0) {
					t.Errorf("with %d voters, the warning about an even number is %t", size, warned)
				}
				f.RequireVoters(names...)
				f.Finish()
			})
		}
	})
}

func TestGrowFromOneAndShrinkBack(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V37, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a")
		f.Version = version
		f.StartCluster()
		pids := f.LocalPIDs("a")

		f.SetImage("v1", "b", "c")
		plan := f.Plan()
		joining := []string{`add "b" as a learner`, `start the learner "b"`, `promote "b"`, `add "c" as a learner`, `start the learner "c"`, `promote "c"`}
		fixture.RequireSequence(t, f.Steps(plan), joining...)
		fixture.RequireSequence(t, f.Steps(plan), "[1 voter, tolerates 0 failures]", "[2 voters, tolerates 0 failures]", "[3 voters, tolerates 1 failure]")
		fixture.RequireText(t, plan.Output, "as a learner", "tolerates 1 failure")
		done := f.Apply(plan.File).Steps()
		fixture.RequireSequence(t, done, joining...)
		for _, step := range done {
			if !regexp.MustCompile(` \([\d.m]+m?s\)$`).MatchString(step) {
				t.Errorf("the log gives no time for the step %q", step)
			}
		}
		f.RequireVoters("a", "b", "c")
		f.RequireLocalPIDs(pids, "a")

		// The founder, who leads, is among those who leave.
		pids = f.LocalPIDs("c")
		f.Drop("a", "b")
		f.Apply()
		f.RequireVoters("c")
		f.RequireLocalPIDs(pids, "c")
		f.Finish()
	})
}

func TestReplaceOneThenAllBehindABalancer(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V35, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a", "b", "c")
		balancer := traffic.NewBalancer(t, "127.0.0.1:0")
		balancer.Follow(f.Machines.Backends(2379))
		f.Version, f.ClusterHCL = version, fmt.Sprintf("stable_endpoint = %q\nstable_endpoint_delay = \"1s\"", balancer.URL())
		f.Apply()
		balancer.CheckWith(f.Cluster())
		f.Writer = f.Cluster().At(balancer.URL()).StartWriter(t, traffic.WriterOptions{Pinned: true, Watch: true})
		ids, pids := f.RequireVoters("a", "b", "c"), f.LocalPIDs("b", "c")

		f.SetImage("v2", "a")
		fixture.RequireSequence(t, f.Apply().Steps(), `promote "a"`, `remove "a"`)
		ids = f.RequireRenewed(ids, "a")
		f.RequireLocalPIDs(pids, "b", "c")

		f.SetImage("v3", "a", "b", "c")
		plan := f.Plan()
		if len(plan.Warnings) > 0 {
			t.Errorf("the plan warns: %q", plan.Warnings)
		}
		if steps := f.Steps(plan); slices.ContainsFunc(steps, func(step string) bool { return strings.Contains(step, "tolerates 0") }) {
			t.Errorf("a step tolerates no failure: %q", steps)
		}
		fixture.RequireSequence(t, f.Apply(plan.File).Steps(), "promote", "wait until stable_endpoint reaches", "remove")
		f.RequireRenewed(ids, "a", "b", "c")
		f.FinishUnbroken()
	})
}

func TestDestroyKeepsTheDataAndFreesTheHosts(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Protected = true
	f.StartCluster()
	first, pids := f.OutputString("cluster_id"), f.LocalPIDs("a", "b", "c")
	fixture.RequireText(t, f.DestroyError(), "deletion_protection")
	f.RequireLocalPIDs(pids, "a", "b", "c")

	f.Protected = false
	f.Apply()
	f.Finish()
	f.Destroy("-target=" + fixture.ClusterAddress)
	for _, m := range f.Machines.Live() {
		if running, err := process.Members(m.Directory); err != nil || len(running) > 0 {
			t.Fatalf("%q still runs %v (%v)", m.Name, running, err)
		}
		files := strings.Join(fixture.FilesBelow(t, f.MemberPath(m.Name)), "\n")
		if !regexp.MustCompile(`/set-aside/.*/member/snap/db`).MatchString(files) || strings.Contains(files, ".pem") {
			t.Fatalf("want the data set aside and no keys, got:\n%s", files)
		}
	}

	earlier := f.Writer.Prefix
	f.StartCluster()
	if f.OutputString("cluster_id") == first {
		t.Error("the new cluster has the ID of the destroyed one")
	}
	if n := f.CountKeys(earlier); n != 0 {
		t.Errorf("the new cluster has %d keys of the destroyed one", n)
	}
	f.Finish()
}
