package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func stopForTurn(g given) step.Step { return step.StopForTurn{Targets: []step.Target{g.node.Target()}} }

func TestCheckTurn(t *testing.T) {
	const five = "have a b c d e; "
	cases{
		{"all serve", "", allowed},
		{"its own member need not serve", "but b stopped", allowed},
		{"another is down, though a quorum would remain", five + "but c dead", `quorum-at-risk|while "c" is not serving`},
		{"so is one that the provider does not run", five + "but s stranger; cluster: strangers-down", `quorum-at-risk|is not serving`},
		{"another is in maintenance", five + "want a b c d e maintenance=c; but c stopped", allowed},
		{"no quorum remains without that one", "want a b c maintenance=c; but c stopped", "quorum-at-risk|short of a quorum"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckTurn(g.View, stopForTurn(g)) })
}

func TestWaitingCanSaveQuorum(t *testing.T) {
	cases{
		{"three voters", "", "waits"},
		{"the one that is down may come back", "but c dead", "waits"},
		{"two voters have none to spare", "have a b", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		if safety.WaitingCanSaveQuorum(g.View, stopForTurn(g)) {
			return cluster.Refuse(cluster.QuorumAtRisk, "waits")
		}
		return nil
	})
}
