package records_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

func TestANewDefaultLifetimeNeedsNoApply(t *testing.T) {
	s := scenario.Parse(t, "have a b c validity_days=365\nbut a,b,c no-list-flags unrecorded\nwant a b c validity_days=0\n")
	if outlook := forecast.Of(s.Wanted, s.Observed); outlook.Work || len(outlook.Steps) != 1 {
		t.Errorf("got %+v, want new certificates in any apply, but no apply for them", outlook)
	}
	s.Observed.At = s.Observed.At.Add(250 * scenario.Day)
	if outlook := forecast.Of(s.Wanted, s.Observed); !outlook.Work || len(outlook.Steps) != 1 {
		t.Errorf("got %+v, want a renewal and no restart", outlook)
	}
}
