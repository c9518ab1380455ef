package upkeep_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

func TestActions(t *testing.T) {
	restart, defragment := cluster.Action{Restart: true}, cluster.Action{Defragment: true, Compact: true}
	for name, c := range map[string]struct {
		input  string
		action cluster.Action
		want   []string
	}{
		"a restart": {
			"have a b c x:learner", restart, []string{
				`restart "b"`, `restart "c"`, `restart "x"`, `move leadership to "b"`, `restart "a"`,
			},
		},
		"the silent go first": {
			"have a b c\nbut c hung", restart, []string{
				`restart "c"`, `restart "b"`, `move leadership to "b"`, `restart "a"`,
			},
		},
		"the gate holds": {
			"have a b c\nbut c stopped", restart, []string{`refused (quorum-at-risk): cannot restart "b"`},
		},
		"the stopped stay so": {
			"have a b c d e\nbut e stopped", restart, []string{
				`restart "b"`, `restart "c"`, `restart "d"`, "move leadership", `restart "a"`,
			},
		},
		"a host out of reach": {
			"have a b c\nbut c no-ssh", restart, []string{"refused (unreachable): cannot restart every member"},
		},
		"it would not come back": {
			"have a b c\nbut c wiped-live", restart, []string{`refused (unsupported): cannot restart "c": its data`},
		},
		"no pause unasked": {
			"have a b", restart, []string{`refused (unsupported): cannot restart "b": a cluster of 2 voters serves nobody`},
		},
		"a pause": {
			"have a b", cluster.Action{Restart: true, AllowPause: true}, []string{`restart "b"`, `restart "a"`},
		},
		"a defragmentation": {
			"have a b c x:learner", defragment, []string{
				"compact", `defragment "b"`, `defragment "c"`, `move leadership to "b"`, `defragment "a"`,
			},
		},
		"none while a voter is down": {
			"have a b c d e\nbut e stopped", defragment, []string{"refused (quorum-at-risk)"},
		},
		"a refusal comes before compaction": {"have a", defragment, []string{"refused (unsupported)"}},
		"no compaction": {
			"have a", cluster.Action{Defragment: true, AllowPause: true}, []string{`defragment "a"`},
		},
		"a snapshot": {
			"have a b c\nbut c dead", cluster.Action{Snapshot: true}, []string{"take a snapshot"},
		},
		"keys come back through a follower": {
			"have a b c\nbut b no-ssh", cluster.Action{RestoreKeys: true}, []string{`bring keys back through "c"`},
		},
		"no quorum": {
			"have a b c\nbut b,c dead", cluster.Action{Snapshot: true}, []string{"refused (no-quorum)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario.Parse(t, c.input)
			scenario.RequireLines(t, s.Show(func(o cluster.Observed) plan.Decision {
				return plan.Act(c.action, s.Wanted,
					o)
			}), c.want...)
		})
	}
	s := scenario.Parse(t, "have a b c").Corrupt("a1 b1 c2")
	scenario.RequireLines(t, s.Show(func(o cluster.Observed) plan.Decision {
		return plan.Act(defragment, s.Wanted,
			o)
	}), `refused (unsupported): cluster "main" has a CORRUPT alarm`)
}

func TestARestartThatLostItsConnectionStartsTheMemberAgain(t *testing.T) {
	s := scenario.Parse(t, "have a b c\nbut b stopped")
	s.Observed.ThisRun.Action.Restarting = s.MemberOn("b").ID
	got := s.Show(func(o cluster.Observed) plan.Decision { return plan.Act(cluster.Action{Restart: true}, s.Wanted, o) })
	scenario.RequireLines(t, got, `restart "b"`, `restart "c"`, "move leadership", `restart "a"`)
}
