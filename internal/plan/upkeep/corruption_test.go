package upkeep_test

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func rejoining(name string) []string {
	return []string{`add "` + name + `" as a learner`, `start the learner "` + name, `promote "` + name}
}

func removing(name string) []string {
	return []string{
		`remove "` + name + `" (its data differs`, `clear the host of "` + name + `" after its removal`,
		`issue certificates to "` + name,
	}
}

func TestCorruptionIsDecidedByHashes(t *testing.T) {
	disarm := []string{"disarm the CORRUPT alarm"}
	for name, c := range map[string]struct {
		input, audits string
		want          []string
	}{
		"a follower differs": {
			"have a b c", "a1 b2 c1 b!", slices.Concat(removing("b"), disarm, rejoining("b")),
		},
		"the leader differs, and accuses": {
			"have a b c", "a2 b1 c1 b!", slices.Concat([]string{`move leadership to "b"`}, removing("a"), disarm,
				rejoining("a")),
		},
		"two of five differ, and agree": {
			"have a b c d e", "a2 b2 c1 d1 e1", slices.Concat(removing("b"), []string{`move leadership to "c"`},
				removing("a"), disarm, rejoining("a"), rejoining("b")),
		},
		"all agree": {"have a b c", "a1 b1 c1 b!", disarm},
		"all differ": {
			"have a b c", "a1 b2 c3", []string{"refused (unsupported): no majority"},
		},
		"two against two": {
			"have a b c d", "a1 b1 c2 d2", []string{"refused (unsupported): no majority"},
		},
		"two voters differ": {"have a b", "a1 b2 b!", []string{"refused (unsupported): no majority"}},
		"a sole voter":      {"have a", "a1 a!", []string{"refused (unsupported): no majority"}},
		"the deciding voter is dead": {
			"have a b c\nbut c dead", "a1 b2", []string{"refused (unreachable): too few"},
		},
		"and is not replaced meanwhile": {
			"have a b c\nbut c dead\nwant a b", "a1 b2", []string{"refused (unreachable): too few"},
		},
		"a dead voter may be the corrupt one": {
			"have a b c\nbut c dead", "a1 b1", []string{"refused (unreachable): the CORRUPT alarm stays"},
		},
		"unless it leaves": {
			"have a b c\nbut c dead\nwant a b", "a1 b1", slices.Concat([]string{`remove "c"`}, disarm),
		},
		"a silent voter is restarted": {
			"have a b c\nbut c hung", "a1 b1", []string{`restart "c"`, "refused (unreachable)"},
		},
		"killed after the removal": {
			"have a b c\nbut c removed", "a1 b1", slices.Concat(removing("c")[1:], disarm, rejoining("c")),
		},
		"no newcomer copies a doubtful leader": {
			"have a b\nwant a b c", "a1 b2", []string{"prepare", "issue", "refused (unsupported): no majority"},
		},
		"a learner of a corrupt leader": {
			"have a b c x:learner", "a2 b1 c1", slices.Concat([]string{`remove "x" (a learner`}, removing("x")[1:],
				[]string{`move leadership to "b"`}, removing("a"), disarm, rejoining("a")),
		},
		"an accused learner": {
			"have a b c x:learner", "a1 b1 c1 x!",
			slices.Concat([]string{`remove "x" (a learner`}, removing("x")[1:], disarm),
		},
		"an etcd_member rebuilds its own": {
			"have a b x:voter\nwant x:voter", "a1 b1 x2", slices.Concat(removing("x"), disarm, rejoining("x")),
		},
		"and leaves the rest to the cluster": {"have a b x:voter\nwant x:voter", "a1 b2 x1", []string{"nothing to do"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario.Parse(t, c.input).Corrupt(c.audits)
			s.RequireForecast(t, c.want...)
			_ = s.Walk(s.Next, func(next step.Step, _ cluster.Observed) {
				clearing, _ := next.(step.Clear)
				if slices.ContainsFunc(clearing.Targets, func(t step.Clearing) bool { return t.Erase }) {
					t.Errorf("%q erases data", next)
				}
			})
		})
	}
}

func TestACorruptStrangerIsLeftToTheUser(t *testing.T) {
	s := scenario.Parse(t, "have a b\nbut s stranger").Corrupt("a1 b1")
	s.Observed.Member(0xff).Audit.Hash = cluster.Hash{Revision: 8, Sum: 1}
	s.RequireForecast(t, `refused (unsupported): the data of "s" differs`)
	s.RequireReport(t, "healthy=false", "has a CORRUPT alarm", "etcdctl member remove ff, and apply again")
}

func TestBothAlarmsAtOnce(t *testing.T) {
	both := func(version string) *scenario.Scenario {
		return scenario.Parse(t, "have a b c version="+version).Corrupt("a1 b1 c1").Full(2048).Raise(cluster.NoSpaceAlarm)
	}
	both("3.5.37").RequireForecast(t, "disarm the NOSPACE alarm first", "disarm the CORRUPT alarm")
	both("3.6.18").RequireForecast(t, "disarm the CORRUPT alarm")
}
