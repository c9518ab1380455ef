package hosts

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestStepsAreUnknownWhileAHostMayMoveWithinItsGroup(t *testing.T) {
	spec := func(arn, dir string) []cluster.MemberSpec {
		return []cluster.MemberSpec{
			{Name: "a", Host: cluster.Host{DataDir: dir, Placement: cloud.Placement{Group: cloud.GroupRef{ID: arn}}}},
		}
	}
	for _, c := range []struct {
		arn, dir string
		want     bool
	}{
		{"group", "", true},
		{NotYetKnown + " a", "/other", true},
		{NotYetKnown + " a", "/data", false},
		{"another group", "", false},
	} {
		s := MemberHosts{Specs: spec(c.arn, c.dir), pendingInGroup: []string{"a"}}
		if got := s.MayMoveWithinGroups(spec("group", "/data")); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
