package upkeep_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

// Only a lack of quorum that lasts lets a reboot go without a turn, so every state that may pass must be a refusal.
func TestARebootSkipsItsTurnOnlyWhereWaitingCannotHelp(t *testing.T) {
	for input, want := range map[string]string{
		"have a b c":             `stop "b"`,
		"have a b c\nbut b hung": "no-quorum",
		"have a b c\nbut c dead": "quorum-at-risk",
		"have a b":               "nothing",
		"have a c d b:learner":   "nothing",
	} {
		s := scenario.Parse(t, input)
		decision := plan.TakeTurn(upkeep.Turn{Members: []cluster.ID{s.MemberOn("b").ID}, Unavoidable: true}, s.Observed)
		got := "nothing"
		if decision.Refusal != nil {
			got = string(decision.Refusal.Reason)
		} else if decision.Step != nil {
			got = decision.Step.String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", input, got, want)
		}
	}
}
