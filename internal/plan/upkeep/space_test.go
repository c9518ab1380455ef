package upkeep_test

import (
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

func TestNoSpaceIsDisarmedOnlyWithRoom(t *testing.T) {
	noSpace := func(input string, inUseMiB int64) *scenario.Scenario {
		return scenario.Parse(t, input).Full(inUseMiB).Raise(cluster.NoSpaceAlarm)
	}
	roll := []string{`restart "b"`, `restart "c"`, `move leadership to "b"`, `restart "a"`}
	disarm := "disarm the NOSPACE alarm"

	stuck := noSpace("have a b c", 2000)
	stuck.RequireForecast(t, "nothing to do")
	stuck.RequireReport(t, "healthy=false", "has a NOSPACE alarm",
		`"b": its database is 2048.0 MiB, of which 2000.0 MiB is in use`, `quota-backend-bytes = "4294967296"`)

	noSpace("have a b c", 2000).Quota(4096*scenario.MiB).RequireForecast(t, append(roll, disarm)...)
	noSpace("have a b c", 2000).Quota(-1).RequireForecast(t, append(roll, disarm)...)
	noSpace("have a b c", 2000).Quota(2049*scenario.MiB).RequireForecast(t, roll...)
	noSpace("have a b c\nbut c no-ssh", 2000).Quota(4096*scenario.MiB).RequireForecast(t, `restart "b"`,
		`move leadership to "b"`, `restart "a"`)

	noSpace("have a b c", 500).RequireForecast(t, `defragment "b"`, `defragment "c"`, `move leadership to "b"`,
		`defragment "a"`, disarm)
	noSpace("have a b c", 500).RequireReport(t, "An apply defragments them")
	noSpace("have a", 500).RequireForecast(t, `defragment "a" to get below its quota [the cluster pauses,`, disarm)
	noSpace("have a b c d e\nbut e dead", 500).RequireForecast(t, "nothing to do")
	noSpace("have a b c x:learner", 500).RequireForecast(t, "nothing to do")

	scenario.Parse(t, "have a b c").Full(2000).RequireReport(t, "healthy=true", "is running out of space")
}

func TestTheDefragTimerFollowsTheConfiguration(t *testing.T) {
	s, schedule := scenario.Parse(t, "have a b c"), cluster.Defrag{Every: time.Hour}
	s.Wanted.Settings.Defrag = &schedule
	s.RequireForecast(t, `schedule defragmentation on "a", "b", "c"`)

	s.Observed = forecast.Assume(s.Wanted)
	s.RequireForecast(t, "nothing to do")
	state := func(name string) *cluster.DefragState { return s.Observed.StatusOf(scenario.HostOf(name)).Defrag }
	state("a").Failure = "the disk is full"
	state("b").Postponed, state("b").DueSince = "a member is down", s.Observed.At.Add(-3*scenario.Day)
	state("c").Postponed, state("c").DueSince = "the leader goes last", s.Observed.At.Add(-time.Hour)
	s.RequireReport(t, "is not being defragmented", `"a" failed at`, "the disk is full", `"b" has been waiting since`)
	if text := scenario.ShowReport(report.Of(s.Wanted, s.Observed)); strings.Contains(text, "the leader goes last") {
		t.Errorf("a short wait is no trouble:\n%s", text)
	}
	s.RequireForecast(t, "nothing to do")

	state("a").Broken, state("c").Schedule.AllowPause = true, true
	s.RequireForecast(t, `schedule defragmentation on "a", "c"`)
	s.Wanted.Settings.Defrag = nil
	s.RequireForecast(t, `end the scheduled defragmentation on "a", "b", "c"`)
}
