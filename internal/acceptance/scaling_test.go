package acceptance_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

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
	onMinors(t, mirror.V36, func(t *testing.T, version string) {
		for _, size := range sizes {
			t.Run(fmt.Sprint(size), func(t *testing.T) {
				names := strings.Split("abcdefghi"[:size], "")
				f := newFixture(t, machines.Local, names...)
				f.Version = version
				if warned := strings.Contains(f.start().Output, "An even number of voters"); warned != (size%2 == 0) {
					t.Errorf("with %d voters, the warning about an even number is %t", size, warned)
				}
				f.requireVoters(names...)
				f.finish()
			})
		}
	})
}

func TestGrowFromOneAndShrinkBack(t *testing.T) {
	t.Parallel()
	onMinors(t, mirror.V37, func(t *testing.T, version string) {
		f := newFixture(t, machines.Local, "a")
		f.Version = version
		f.start()
		pids := f.localPIDs("a")

		f.setImage("v1", "b", "c")
		plan := f.Plan()
		joining := []string{`add "b" as a learner`, `start the learner "b"`, `promote "b"`, `add "c" as a learner`, `start the learner "c"`, `promote "c"`}
		requireSequence(t, f.steps(plan), joining...)
		requireSequence(t, f.steps(plan), "[1 voter, tolerates 0 failures]", "[2 voters, tolerates 0 failures]", "[3 voters, tolerates 1 failure]")
		requireText(t, plan.Output, "as a learner", "tolerates 1 failure")
		done := f.Apply(plan.File).Steps()
		requireSequence(t, done, joining...)
		for _, step := range done {
			if !regexp.MustCompile(` \([\d.m]+m?s\)$`).MatchString(step) {
				t.Errorf("the log gives no time for the step %q", step)
			}
		}
		f.requireVoters("a", "b", "c")
		f.requireLocalPIDs(pids, "a")

		// The founder, who leads, is among those who leave.
		pids = f.localPIDs("c")
		f.drop("a", "b")
		f.Apply()
		f.requireVoters("c")
		f.requireLocalPIDs(pids, "c")
		f.finish()
	})
}

func TestReplaceOneThenAllBehindABalancer(t *testing.T) {
	t.Parallel()
	onMinors(t, mirror.V35, func(t *testing.T, version string) {
		f := newFixture(t, machines.Local, "a", "b", "c")
		balancer := traffic.NewBalancer(t, "127.0.0.1:0")
		balancer.Follow(f.Machines.Backends(2379))
		f.Version, f.ClusterHCL = version, fmt.Sprintf("stable_endpoint = %q", balancer.URL())
		f.Apply()
		balancer.CheckWith(f.Cluster())
		f.writer = f.Cluster().At(balancer.URL()).StartWriter(t, traffic.WriterOptions{Pinned: true, Watch: true})
		ids, pids := f.requireVoters("a", "b", "c"), f.localPIDs("b", "c")

		f.setImage("v2", "a")
		requireSequence(t, f.Apply().Steps(), `promote "a"`, `remove "a"`)
		ids = f.requireRenewed(ids, "a")
		f.requireLocalPIDs(pids, "b", "c")

		f.setImage("v3", "a", "b", "c")
		plan := f.Plan()
		if len(plan.Warnings) > 0 {
			t.Errorf("the plan warns: %q", plan.Warnings)
		}
		if steps := f.steps(plan); slices.ContainsFunc(steps, func(step string) bool { return strings.Contains(step, "tolerates 0") }) {
			t.Errorf("a step tolerates no failure: %q", steps)
		}
		requireSequence(t, f.Apply(plan.File).Steps(), "promote", "wait until stable_endpoint reaches", "remove")
		f.requireRenewed(ids, "a", "b", "c")
		f.finishUnbroken()
	})
}

func TestDestroyKeepsTheDataAndFreesTheHosts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Protected = true
	f.start()
	first, pids := f.OutputString("cluster_id"), f.localPIDs("a", "b", "c")
	requireText(t, f.DestroyError(), "deletion_protection")
	f.requireLocalPIDs(pids, "a", "b", "c")

	f.Protected = false
	f.Apply()
	f.finish()
	f.Destroy("-target=" + clusterAddress)
	for _, m := range f.Machines.Live() {
		if running, err := process.Members(m.Directory); err != nil || len(running) > 0 {
			t.Fatalf("%q still runs %v (%v)", m.Name, running, err)
		}
		files := strings.Join(filesBelow(t, f.memberPath(m.Name)), "\n")
		if !regexp.MustCompile(`/set-aside/.*/member/snap/db`).MatchString(files) || strings.Contains(files, ".pem") {
			t.Fatalf("want the data set aside and no keys, got:\n%s", files)
		}
	}

	earlier := f.writer.Prefix
	f.start()
	if f.OutputString("cluster_id") == first {
		t.Error("the new cluster has the ID of the destroyed one")
	}
	if n := f.countKeys(earlier); n != 0 {
		t.Errorf("the new cluster has %d keys of the destroyed one", n)
	}
	f.finish()
}
