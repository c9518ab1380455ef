package bench_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const (
	// settled outlasts etcd's rule that voters be connected for 5 s before the membership changes.
	settled  = 6 * time.Second
	distance = 80 * time.Millisecond
	// plansInARound is more than one, because a plan is brief and so varies most.
	plansInARound = 5
	// pauseLimit leaves room for one write that a handover drops, and none for an election, which takes a second.
	pauseLimit = 400 * time.Millisecond
)

// underLoad times a change while two writers, which have been at it for a while, note what it does to them.
func underLoad(t testing.TB, f figures, at traffic.Cluster, change func() float64) {
	impatient, patient := at.MeterPauses(t, 200*time.Millisecond), at.MeterPauses(t, 10*time.Second)
	time.Sleep(settled)
	f.add("replace-s", change())
	pauses := impatient()
	f.add("pause-200ms-s", pauses.Longest.Seconds())
	f.add("elections", float64(pauses.Elections))
	f.add("pause-10s-s", patient().Longest.Seconds())
}

// BenchmarkCommands times whole commands on blank hosts with systemd and sshd, with TLS and etcd's default timers.
// The same is done with the last release, and with the etcdadm that ETCDADM names.
func BenchmarkCommands(b *testing.B) {
	rounds := []round{
		func(t testing.TB, f figures) { createAndReplace(newBenchConfig(t), f, nil) },
		func(t testing.TB, f figures) { createAndReplace(newBenchConfigOf(t, cli.LastRelease), f, nil) },
	}
	hasEtcdadm := os.Getenv("ETCDADM") != ""
	if hasEtcdadm {
		rounds = append(rounds, etcdadmRound)
	}
	results := inTurns(b, rounds...)
	ours := results[0]
	ours.report(b, "")
	if slices.Max(ours["pause-200ms-s"]) > pauseLimit.Seconds() || slices.Max(ours["elections"]) > 1 {
		b.Errorf("want writes to pause for at most %s, and one handover", pauseLimit)
	}
	compare := func(other figures, name string, metrics ...string) {
		other.report(b, name+"-")
		for _, metric := range metrics {
			b.ReportMetric(ours.median(metric)/other.median(metric), metric+"/"+name)
		}
	}
	compare(results[1], "last-release", "plan-s")
	if hasEtcdadm {
		compare(results[2], "etcdadm", "create-s", "replace-s", "pause-200ms-s")
	}
}

// BenchmarkBastion counts the round trips of the same commands, with a bastion at a distance.
func BenchmarkBastion(b *testing.B) {
	medians(b, func(t testing.TB, f figures) {
		c, detour := newBenchConfig(t), traffic.Distant(t, testbed.NewHost(t).Address+":22", distance)
		c.bastion = fmt.Sprintf("bastion {\naddress = \"127.0.0.1\"\nport = %d\n}", detour.Port)
		createAndReplace(c, f, func(command string) { f.add(command+"-round-trips", float64(detour.RoundTrips())) })
	})
}

// createAndReplace calls after, unless it is nil, with the name of each command that has ended.
func createAndReplace(c *benchConfig, f figures, after func(command string)) {
	if after == nil {
		after = func(string) {}
	}
	hosts := testbed.NewHosts(c.t, 6)
	c.place(hosts[:3])
	f.add("create-s", c.timedApply())
	after("create")
	for range plansInARound {
		f.add("plan-s", timed(func() { c.RequireEmptyPlan() }))
		after("plan")
	}
	at := c.Cluster()
	c.place(hosts[3:])
	underLoad(c.t, f, at, c.timedApply)
	after("replace")
}

// BenchmarkPlans shows how a plan with no changes grows with the members and the clusters.
func BenchmarkPlans(b *testing.B) {
	hosts, empty := testbed.NewHosts(b, 9), newBenchConfig(b)
	empty.WriteFile("main.tf", "")
	empty.Run("validate")
	plans := figures{}
	measure := func(metric string, c *benchConfig) {
		for range plansInARound {
			plans.add(metric, timed(func() { c.RequireEmptyPlan() }))
		}
	}
	measure("empty-s", empty)
	c := newBenchConfig(b)
	for _, size := range []struct{ members, clusters int }{{1, 1}, {3, 1}, {9, 1}, {3, 10}} {
		c.clusters = size.clusters
		c.place(hosts[:size.members])
		c.Apply("-parallelism=3")
		measure(fmt.Sprintf("%dx%d-members-s", size.clusters, size.members), c)
	}
	plans.report(b, "")
}
