package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

func TestCheckQuorum(t *testing.T) {
	cases{
		{"two of three", "but c dead", allowed},
		{"one of three", "but b,c dead", "no-quorum"},
		{"a founding is not over", "cluster: founding", "no-quorum"},
	}.refusals(t, ofCluster(safety.CheckQuorum))
}

func TestCheckAllServing(t *testing.T) {
	cases{
		{"all serve", "", allowed},
		{"a learner is down", "have a b c x:learner; but x stopped", "quorum-at-risk: cannot go on"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckAllServing(g.View, "go on") })
}

func TestCheckAllVotersServing(t *testing.T) {
	cases{
		{"a learner is down", "have a b c x:learner; but x stopped", allowed},
		{"a voter is down", "have a b c d e; but e stopped", "quorum-at-risk"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckAllVotersServing(g.View, step.Compact{}) })
}

func TestCheckUnaskedPause(t *testing.T) {
	cases{
		{"three voters do not pause", "", allowed},
		{"two would, and no plan has warned", "have a b", "unsupported|allow_pause"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckUnaskedPause(g.View, restartOf(g.node), false) })
}

func TestCheckUnattendedStop(t *testing.T) {
	cases{
		{"no trouble", "", allowed},
		{"even a learner that is down is trouble",
			"have a b c x:learner; but x stopped", `quorum-at-risk: "x" is not serving`},
		{"the data is in doubt", "cluster: alarm=CORRUPT", "unsupported|CORRUPT"},
		{"the cluster would pause", "have a b", "unsupported|would pause"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckUnattendedStop(g.View, restartOf(g.node), false) })
}

func TestCheckUnattendedStopThatMayPause(t *testing.T) {
	cases{
		{"the user has allowed it", "have a b", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.CheckUnattendedStop(g.View, restartOf(g.node), true)
	})
}

func TestCheckFitForUpkeep(t *testing.T) {
	cases{
		{"a lack of space is what upkeep is for", "cluster: alarm=NOSPACE", allowed},
		{"a restore is halfway", "cluster: restoring", "middle of a restore"},
		{"corrupt data would be saved", "cluster: alarm=CORRUPT", "unsupported|CORRUPT"},
	}.refusals(t, ofCluster(safety.CheckFitForUpkeep))
}

func TestCheckComesBack(t *testing.T) {
	cases{
		{"all would", "", allowed},
		{"its data is gone", "but b wiped-live", `cannot restart "b"`},
		{"nothing says how to start it", "b: no-process", `cannot restart "b"`},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckComesBack(g.Nodes) })
}

func TestMajorityOfVoters(t *testing.T) {
	cases{
		{"two of three", "but c stopped", yes},
		{"two of four", "have a b c d; but c,d stopped", no},
		{"a learner does not count", "have a b c x:learner; but b,c stopped", no},
	}.answers(t, func(g given) bool {
		return safety.MajorityOfVoters(g.View, func(n *view.Node) bool { return n.Running })
	})
}
