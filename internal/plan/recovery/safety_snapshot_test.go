package recovery_test

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestTheSafetySnapshotGoesToAHostThatStays(t *testing.T) {
	for _, mishap := range []string{"", "but a,b,c stopped\n"} {
		s := scenario.Parse(t, "have a b c\n"+mishap+"want a' b' c' restore=s3://backups")
		next := scenario.FirstStep[step.SafetySnapshot](t, s, s.Next)
		want := []cluster.Host{scenario.HostOf("a'"), scenario.HostOf("b'"), scenario.HostOf("c'")}
		if !slices.Equal(next.Keepers, want) || next.BestEffort {
			t.Errorf("%q: the keepers are %v, and BestEffort is %t", mishap, next.Keepers, next.BestEffort)
		}
	}
}
