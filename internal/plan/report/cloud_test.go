package report_test

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

func TestAnInstanceThatIsKeptIsReported(t *testing.T) {
	s := scenario.Parse(t, "on group\nhave a\nbut a shared\nwant a template=2")
	p := s.Surveyed()
	forecast.From(p, s.Wanted)
	text := scenario.ShowReport(report.Of(s.Wanted, p.Observed))
	if !strings.Contains(text, "another cluster's member in /events") {
		t.Fatal(text)
	}
}
