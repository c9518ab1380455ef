package plan_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const mib = 1 << 20

func (s *scenario) memberOn(name string) *cluster.Member {
	return s.observed.Member(s.observed.StatusOf(hostOf(name)).Marker.MemberID)
}

func (s *scenario) raise(alarm string) *scenario {
	for i, m := range s.observed.Members {
		if m.Version.Minor != 0 {
			s.observed.Members[i].Alarms = append(s.observed.Members[i].Alarms, alarm)
		}
	}
	return s
}

// corrupt raises the alarm. A word is a member's name and a digit for its hash, or "!" if the alarm names it.
func (s *scenario) corrupt(audits string) *scenario {
	for word := range strings.FieldsSeq(audits) {
		if audit := &s.memberOn(word[:1]).Audit; word[1] == '!' {
			audit.Accused = true
		} else {
			audit.Hash = cluster.Hash{Revision: 9, Sum: uint32(word[1] - '0')}
		}
	}
	return s.raise(cluster.CorruptAlarm)
}

// full gives every member a database at etcd's default quota.
func (s *scenario) full(inUseMiB int64) *scenario {
	for i, m := range s.observed.Members {
		if m.Version.Minor != 0 {
			s.observed.Members[i].Space = cluster.Space{Size: cluster.DefaultQuota, InUse: inUseMiB * mib}
		}
	}
	return s
}

func (s *scenario) quota(bytes int64) *scenario {
	s.wanted.Settings.Flags = cluster.Flags{cluster.QuotaFlag: strconv.FormatInt(bytes, 10)}
	return s
}

var stepTolerance = regexp.MustCompile(` \[\d.*\]`)

func requireLines(t *testing.T, got string, want ...string) {
	t.Helper()
	lines := strings.Split(stepTolerance.ReplaceAllString(got, ""), "\n")
	// A refusal takes several lines, of which the first is enough.
	if refused := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "refused") }); refused >= 0 {
		lines = lines[:refused+1]
	}
	if !slices.EqualFunc(lines, want, strings.HasPrefix) {
		t.Errorf("got:\n%s\nwant lines that begin:\n%s", got, strings.Join(want, "\n"))
	}
}

func (s *scenario) requireForecast(t *testing.T, want ...string) {
	t.Helper()
	s.checkQuorum(t, s.next)
	requireLines(t, showOutlook(forecast.Of(s.wanted, s.observed)), want...)
}

func (s *scenario) requireReport(t *testing.T, parts ...string) {
	t.Helper()
	text := showReport(report.Of(s.wanted, s.observed))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func rejoining(name string) []string {
	return []string{`add "` + name + `" as a learner`, `start the learner "` + name, `promote "` + name}
}

func removing(name string) []string {
	return []string{`remove "` + name + `" (its data differs`, `clear the host of "` + name + `" and set its data aside`, `issue certificates to "` + name}
}

func TestCorruptionIsDecidedByHashes(t *testing.T) {
	disarm := []string{"disarm the CORRUPT alarm"}
	for name, c := range map[string]struct {
		input, audits string
		want          []string
	}{
		"a follower differs":                   {"have a b c", "a1 b2 c1 b!", slices.Concat(removing("b"), disarm, rejoining("b"))},
		"the leader differs, and accuses":      {"have a b c", "a2 b1 c1 b!", slices.Concat([]string{`move leadership to "b"`}, removing("a"), disarm, rejoining("a"))},
		"two of five differ, and agree":        {"have a b c d e", "a2 b2 c1 d1 e1", slices.Concat(removing("b"), []string{`move leadership to "c"`}, removing("a"), disarm, rejoining("a"), rejoining("b"))},
		"all agree":                            {"have a b c", "a1 b1 c1 b!", disarm},
		"all differ":                           {"have a b c", "a1 b2 c3", []string{"refused (unsupported): no majority"}},
		"two against two":                      {"have a b c d", "a1 b1 c2 d2", []string{"refused (unsupported): no majority"}},
		"two voters differ":                    {"have a b", "a1 b2 b!", []string{"refused (unsupported): no majority"}},
		"a sole voter":                         {"have a", "a1 a!", []string{"refused (unsupported): no majority"}},
		"the deciding voter is dead":           {"have a b c\nbut c dead", "a1 b2", []string{"refused (unreachable): too few"}},
		"and is not replaced meanwhile":        {"have a b c\nbut c dead\nwant a b", "a1 b2", []string{"refused (unreachable): too few"}},
		"a dead voter may be the corrupt one":  {"have a b c\nbut c dead", "a1 b1", []string{"refused (unreachable): the CORRUPT alarm stays"}},
		"unless it leaves":                     {"have a b c\nbut c dead\nwant a b", "a1 b1", slices.Concat([]string{`remove "c"`}, disarm)},
		"a silent voter is restarted":          {"have a b c\nbut c hung", "a1 b1", []string{`restart "c"`, "refused (unreachable)"}},
		"killed after the removal":             {"have a b c\nbut c removed", "a1 b1", slices.Concat(removing("c")[1:], disarm, rejoining("c"))},
		"no newcomer copies a doubtful leader": {"have a b\nwant a b c", "a1 b2", []string{"prepare", "issue", "refused (unsupported): no majority"}},
		"a learner of a corrupt leader":        {"have a b c x:learner", "a2 b1 c1", slices.Concat([]string{`remove "x" (a learner`}, removing("x")[1:], []string{`move leadership to "b"`}, removing("a"), disarm, rejoining("a"))},
		"an accused learner":                   {"have a b c x:learner", "a1 b1 c1 x!", slices.Concat([]string{`remove "x" (a learner`}, removing("x")[1:], disarm)},
		"an etcd_member rebuilds its own":      {"have a b x:voter\nwant x:voter", "a1 b1 x2", slices.Concat(removing("x"), disarm, rejoining("x"))},
		"and leaves the rest to the cluster":   {"have a b x:voter\nwant x:voter", "a1 b2 x1", []string{"nothing to do"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := parseScenario(t, c.input).corrupt(c.audits)
			s.requireForecast(t, c.want...)
			_ = s.walk(s.next, func(next step.Step, _ cluster.Observed) {
				clearing, _ := next.(step.Clear)
				if slices.ContainsFunc(clearing.Targets, func(t step.Clearing) bool { return t.Erase }) {
					t.Errorf("%q erases data", next)
				}
			})
		})
	}
}

func TestACorruptStrangerIsLeftToTheUser(t *testing.T) {
	s := parseScenario(t, "have a b\nbut s stranger").corrupt("a1 b1")
	s.observed.Member(0xff).Audit.Hash = cluster.Hash{Revision: 8, Sum: 1}
	s.requireForecast(t, `refused (unsupported): the data of "s" differs`)
	s.requireReport(t, "healthy=false", "has a CORRUPT alarm", "etcdctl member remove ff, and apply again")
}

func TestBothAlarmsAtOnce(t *testing.T) {
	both := func(version string) *scenario {
		return parseScenario(t, "have a b c version="+version).corrupt("a1 b1 c1").full(2048).raise(cluster.NoSpaceAlarm)
	}
	both("3.5.37").requireForecast(t, "disarm the NOSPACE alarm first", "disarm the CORRUPT alarm")
	both("3.6.18").requireForecast(t, "disarm the CORRUPT alarm")
}

func TestNoSpaceIsDisarmedOnlyWithRoom(t *testing.T) {
	noSpace := func(input string, inUseMiB int64) *scenario {
		return parseScenario(t, input).full(inUseMiB).raise(cluster.NoSpaceAlarm)
	}
	roll := []string{`restart "b"`, `restart "c"`, `move leadership to "b"`, `restart "a"`}
	disarm := "disarm the NOSPACE alarm"

	stuck := noSpace("have a b c", 2000)
	stuck.requireForecast(t, "nothing to do")
	stuck.requireReport(t, "healthy=false", "has a NOSPACE alarm", `"b": its database is 2048.0 MiB, of which 2000.0 MiB is in use`, `quota-backend-bytes = "4294967296"`)

	noSpace("have a b c", 2000).quota(4096*mib).requireForecast(t, append(roll, disarm)...)
	noSpace("have a b c", 2000).quota(-1).requireForecast(t, append(roll, disarm)...)
	noSpace("have a b c", 2000).quota(2049*mib).requireForecast(t, roll...)
	noSpace("have a b c\nbut c no-ssh", 2000).quota(4096*mib).requireForecast(t, `restart "b"`, `move leadership to "b"`, `restart "a"`)

	noSpace("have a b c", 500).requireForecast(t, `defragment "b"`, `defragment "c"`, `move leadership to "b"`, `defragment "a"`, disarm)
	noSpace("have a b c", 500).requireReport(t, "An apply defragments them")
	noSpace("have a", 500).requireForecast(t, `defragment "a" to get below its quota [the cluster pauses]`, disarm)
	noSpace("have a b c d e\nbut e dead", 500).requireForecast(t, "nothing to do")
	noSpace("have a b c x:learner", 500).requireForecast(t, "nothing to do")

	parseScenario(t, "have a b c").full(2000).requireReport(t, "healthy=true", "is running out of space")
}

func TestTheDefragTimerFollowsTheConfiguration(t *testing.T) {
	s, schedule := parseScenario(t, "have a b c"), cluster.Defrag{Every: time.Hour}
	s.wanted.Settings.Defrag = &schedule
	s.requireForecast(t, `schedule defragmentation on "a", "b", "c"`)

	s.observed = forecast.Assume(s.wanted)
	s.requireForecast(t, "nothing to do")
	state := func(name string) *cluster.DefragState { return s.observed.StatusOf(hostOf(name)).Defrag }
	state("a").Failure = "the disk is full"
	state("b").Postponed, state("b").DueSince = "a member is down", s.observed.At.Add(-3*day)
	state("c").Postponed, state("c").DueSince = "the leader goes last", s.observed.At.Add(-time.Hour)
	s.requireReport(t, "is not being defragmented", `"a" failed at`, "the disk is full", `"b" has been waiting since`)
	if text := showReport(report.Of(s.wanted, s.observed)); strings.Contains(text, "the leader goes last") {
		t.Errorf("a short wait is no trouble:\n%s", text)
	}
	s.requireForecast(t, "nothing to do")

	state("a").Broken, state("c").Schedule.AllowPause = true, true
	s.requireForecast(t, `schedule defragmentation on "a", "c"`)
	s.wanted.Settings.Defrag = nil
	s.requireForecast(t, `end the scheduled defragmentation on "a", "b", "c"`)
}

func TestActions(t *testing.T) {
	restart, defragment := cluster.Action{Restart: true}, cluster.Action{Defragment: true, Compact: true}
	for name, c := range map[string]struct {
		input  string
		action cluster.Action
		want   []string
	}{
		"a restart":                         {"have a b c x:learner", restart, []string{`restart "b"`, `restart "c"`, `restart "x"`, `move leadership to "b"`, `restart "a"`}},
		"the silent go first":               {"have a b c\nbut c hung", restart, []string{`restart "c"`, `restart "b"`, `move leadership to "b"`, `restart "a"`}},
		"the gate holds":                    {"have a b c\nbut c stopped", restart, []string{`refused (quorum-at-risk): cannot restart "b"`}},
		"the stopped stay so":               {"have a b c d e\nbut e stopped", restart, []string{`restart "b"`, `restart "c"`, `restart "d"`, "move leadership", `restart "a"`}},
		"a host out of reach":               {"have a b c\nbut c no-ssh", restart, []string{"refused (unreachable): cannot restart every member"}},
		"it would not come back":            {"have a b c\nbut c wiped-live", restart, []string{`refused (unsupported): cannot restart "c": its data`}},
		"no pause unasked":                  {"have a b", restart, []string{`refused (unsupported): cannot restart "b": a cluster of 2 voters serves nobody`}},
		"a pause":                           {"have a b", cluster.Action{Restart: true, AllowPause: true}, []string{`restart "b"`, `restart "a"`}},
		"a defragmentation":                 {"have a b c x:learner", defragment, []string{"compact", `defragment "b"`, `defragment "c"`, `move leadership to "b"`, `defragment "a"`}},
		"none while a voter is down":        {"have a b c d e\nbut e stopped", defragment, []string{"refused (quorum-at-risk)"}},
		"a refusal comes before compaction": {"have a", defragment, []string{"refused (unsupported)"}},
		"no compaction":                     {"have a", cluster.Action{Defragment: true, AllowPause: true}, []string{`defragment "a"`}},
		"a snapshot":                        {"have a b c\nbut c dead", cluster.Action{Snapshot: true}, []string{"take a snapshot"}},
		"no quorum":                         {"have a b c\nbut b,c dead", cluster.Action{Snapshot: true}, []string{"refused (no-quorum)"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := parseScenario(t, c.input)
			requireLines(t, s.show(func(o cluster.Observed) plan.Decision { return plan.Act(c.action, s.wanted, o) }), c.want...)
		})
	}
	s := parseScenario(t, "have a b c").corrupt("a1 b1 c2")
	requireLines(t, s.show(func(o cluster.Observed) plan.Decision { return plan.Act(defragment, s.wanted, o) }), `refused (unsupported): cluster "main" has a CORRUPT alarm`)
}

func TestARestartThatLostItsConnectionStartsTheMemberAgain(t *testing.T) {
	s := parseScenario(t, "have a b c\nbut b stopped")
	s.observed.ThisRun.Action.Restarting = s.memberOn("b").ID
	got := s.show(func(o cluster.Observed) plan.Decision { return plan.Act(cluster.Action{Restart: true}, s.wanted, o) })
	requireLines(t, got, `restart "b"`, `restart "c"`, "move leadership", `restart "a"`)
}
