package safety_test

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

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
