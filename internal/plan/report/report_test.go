package report_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
)

func TestAMemberThatWasNotObservedCountsAsOutOfReach(t *testing.T) {
	wanted := cluster.Wanted{
		UID: "u", Members: []cluster.MemberSpec{{Name: "a", Host: cluster.Host{ID: "a", Address: "a.test"}}},
	}
	report := report.Of(wanted, cluster.Observed{})
	if report.Healthy || report.Members[0].Condition != cluster.HostDown {
		t.Errorf("got %+v", report)
	}
}
