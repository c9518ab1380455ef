package safety_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

func TestExamineFindsDisksThatWentBackInTime(t *testing.T) {
	cases{
		{"no log was read", "", "rolled-back=[] conflict=false"},
		{"a member that merely lags", allStopped + "logs a=0xy b=0x c=0xy", "rolled-back=[] conflict=false newest=a"},
		{"two that lag could elect a leader and serve the past",
			rolledBack, "rolled-back=[b, c] conflict=false newest=a"},
		{"either of them could, whichever is longer", allStopped + "logs a=0xyz b=0xy c=0x", "rolled-back=[b, c]"},
		{"a log from when it was alone needs nobody's vote",
			allStopped + "logs a=0xy b=0x/alone c=0xy", "rolled-back=[b]"},
		{"one that it does not know cannot vote for it",
			"have a b c d e; but a,b,c,d,e stopped; logs a=0xy b=0x/alone c=0x", "rolled-back=[b]"},
		{"a member that is no voter in its own log cannot lead",
			allStopped + "logs a=0xyz b=0xy c=0x; b: log-voters=3; c: log-voters=13", "rolled-back=[]"},
		{"a longer log does not vote for a shorter one",
			allStopped + "logs a=0xyz b=0xy c=0x; b: log-voters=12", "rolled-back=[]"},
		{"nothing says whom an unmarked log takes for voters",
			allStopped + "logs a=0xy b=0x c=0xy; b: no-marker", "rolled-back=[]"},
		{"a member that serves what lacks a committed entry",
			"logs a=0xy b=0x c=0xy; b: answers", "rolled-back=[b] conflict=false"},
		{"its log cannot be compared, so it may have writes of its own",
			"logs a=0xy b=0x c=0xy; b: answers; a: compacted-past=b", "conflict=true"},
		{"a stopped member behind a compaction only lags",
			"logs a=0xy b=0x c=0xy; a: compacted-past=b", "conflict=false"},
		{"a serving member that lacks nothing",
			"logs a=0xy b=0xy; a,b: answers; a: compacted-past=b", "conflict=false"},
		{"each side has a write of its own", twoHistories, "rolled-back=[b] conflict=true"},
		{"a high term does not make up for a lost write",
			allStopped + "logs a=0x1 b=0xy; a: log-term=9", "rolled-back=[a] conflict=false newest=b"},
		{"nor for lost housekeeping", allStopped + "logs a=0x b=0x1; a: log-term=9", "newest=b"},
		{"the side with the newer roster is the newer", twoHistories + "b: marker-epoch=1", "newest=b"},
		{"a log without a marker has the oldest roster", twoHistories + "a,c: no-marker", "newest=b"},
		{"then the side that serves", twoHistories + "b: answers", "newest=b"},
		{"a majority lacks what the state has seen",
			allStopped + "logs a=0x b=0x c=0x; state", "rolled-back=[a, b, c]"},
		{"they end just where the state has seen them",
			allStopped + "logs a=012345678 b=012345678; state", "rolled-back=[]"},
		{"the state is of another cluster ID",
			allStopped + "logs a=0x b=0x; state; cluster: state-has-other-id", "rolled-back=[]"},
		{"a member that serves is judged by its answer", "logs a=0x b=0x; state; a,b: answers", "rolled-back=[]"},
		{"they are from before a voter joined",
			allStopped + "logs a=0x b=0x; cluster: state-has-another-voter state-epoch=2", "rolled-back=[a, b]"},
		{"the last roster was written on only some hosts",
			allStopped + "logs a=0x b=0x; cluster: state-has-another-voter state-epoch=1", "rolled-back=[]"},
		{"an old roster with the same voters", allStopped + "logs a=0x b=0x; cluster: state-epoch=2", "rolled-back=[]"},
		{"without a marker its age is not known", allStopped + "logs a=0x/alone; a: no-marker", "rolled-back=[]"},
	}.outcomes(t, func(g given) string {
		found := fmt.Sprintf("rolled-back=%s conflict=%t",
			names(g.Where(func(n *view.Node) bool { return n.RolledBack })), g.History.Conflict)
		if g.History.Newest != nil {
			found += " newest=" + g.History.Newest.Name
		}
		return found
	})
}

func TestMustStartLate(t *testing.T) {
	cases{
		{"two would elect a leader without the last write", allStopped + "logs a=0x b=0x c=0x.y", "[a]"},
		{"one cannot", allStopped + "logs a=0x b=0x.y c=0x.y", "[]"},
		{"housekeeping is no loss", allStopped + "logs a=0x b=0x c=0x.1", "[]"},
		{"no log was read", allStopped, "[]"},
		{"one log was not read", allStopped + "logs a=0x c=0x.y", "[]"},
		{"the fullest log runs already", "but a,b stopped; logs a=0x b=0x c=0x.y", "[a]"},
		{"the fullest log will not start", allStopped + "want a b c maintenance=c; logs a=0x b=0x c=0x.y", "[]"},
		{"a log that went its own way is not waited for",
			"but a,b stopped; logs a=0x b=0x c=0x.y/alone; cluster: state-epoch=2", "[]"},
		{"there is a leader already", "have a b c d e; but a,b stopped; logs a=0x/alone b=0x c=0x.y", "[]"},
	}.outcomes(t, func(g given) string {
		stopped := g.Where(func(n *view.Node) bool { return !n.Running && !n.Host.Maintenance })
		return names(safety.MustStartLate(g.View, stopped))
	})
}

func TestMayRewriteMarker(t *testing.T) {
	cases{
		{"a sound member", "", yes},
		{"the evidence of a rollback would be lost", rolledBack, no},
		{"there is no marker to keep", rolledBack + "b: no-marker", yes},
	}.answers(t, func(g given) bool { return safety.MayRewriteMarker(g.node) })
}

// A step's description does not say in which order its members start.
func TestTheFullestLogWinsTheFirstElection(t *testing.T) {
	for logs, want := range map[string][]string{
		"a=0x b=0x c=0x.y":   {"a"},
		"a=0x b=0x.y c=0x.y": nil,
		"a=0x b=0x c=0x.1":   nil,
	} {
		s := scenario.Parse(t, "have a b c\nbut a,b,c stopped\nlogs "+logs)
		var late []string
		for _, target := range scenario.FirstStep[step.Start](t, s, s.Next).Targets {
			if target.StartsLate {
				late = append(late, target.Name)
			}
		}
		if !slices.Equal(late, want) {
			t.Errorf("with the logs %s, %q start late, want %q", logs, late, want)
		}
	}
}
