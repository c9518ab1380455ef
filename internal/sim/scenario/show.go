package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/plantext"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// Show prints the steps of a walk, and its refusal.
func (s *Scenario) Show(decide func(cluster.Observed) plan.Decision) string {
	var outlook forecast.Outlook
	outlook.Refusal = s.Walk(decide, func(next step.Step, _ cluster.Observed) {
		outlook.Steps = append(outlook.Steps, next.String())
	})
	return ShowOutlook(outlook)
}

// ShowOutlook prints a forecast as the scenario files have it.
func ShowOutlook(outlook forecast.Outlook) string {
	lines := outlook.Steps
	switch {
	case outlook.Refusal != nil:
		lines = append(lines, fmt.Sprintf("refused (%s): %s", outlook.Refusal.Reason, outlook.Refusal.Message))
	case len(lines) == 0 && outlook.Work:
		return "only bookkeeping"
	case len(lines) == 0:
		return "nothing to do"
	}
	return withoutBlankLines(lines)
}

// ShowReport prints a report as the scenario files have it.
func ShowReport(found cluster.Report) string {
	line := fmt.Sprintf("healthy=%t", found.Healthy)
	for _, status := range found.Members {
		line += fmt.Sprintf(" %s=%s", status.Spec.Name, status.Condition)
	}
	lines := []string{line}
	for _, finding := range found.Findings {
		lines = append(lines, finding.Summary+":", finding.Detail)
	}
	return withoutBlankLines(lines)
}

// A blank line would end the expected output.
func withoutBlankLines(lines []string) string {
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n\n", "\n")
}

var stepTolerance = regexp.MustCompile(` \[\d.*\]`)

// RequireLines compares the beginning of each line.
func RequireLines(t *testing.T, got string, want ...string) {
	t.Helper()
	lines := strings.Split(stepTolerance.ReplaceAllString(plantext.Brief(got), ""), "\n")
	// A refusal takes several lines, of which the first is enough.
	refused := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "refused") })
	if refused >= 0 {
		lines = lines[:refused+1]
	}
	if !slices.EqualFunc(lines, want, strings.HasPrefix) {
		t.Errorf("got:\n%s\nwant lines that begin:\n%s", got, strings.Join(want, "\n"))
	}
}

// RequireForecast compares the beginning of each step, and checks that all keep the quorum.
func (s *Scenario) RequireForecast(t *testing.T, want ...string) {
	t.Helper()
	s.CheckQuorum(t, s.Next)
	RequireLines(t, ShowOutlook(forecast.Of(s.Wanted, s.Observed)), want...)
}

// RequireReport looks for each part in the report.
func (s *Scenario) RequireReport(t *testing.T, parts ...string) {
	t.Helper()
	text := ShowReport(report.Of(s.Wanted, s.Observed))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
