package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// TestScenarios runs testdata/*.txt. Rewrite the expected output with: go test ./internal/plan -run Scenarios -rewrite
//
// A command is forecast, assess, destroy or "release host=NAME". Its input is:
//
//	on volume group              what hosts have on AWS from here on (see equip)
//	have a b c version=3.5.37    the last successful apply; "a" leads; "x:learner" and "x:voter" are etcd_members
//	but c stopped                what has happened since, any number of times (see mishaps)
//	logs a=0x b=0xy c=0xy        the members' raft logs (see readLogs); a line "state" has the state remember index 9
//	want a' b c maintenance=b    the configuration, if it changed; a' is "a" on a new host; settings carry over
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s := parseScenario(t, d.Input)
			switch d.Cmd {
			case "forecast":
				s.checkQuorum(t, s.next)
				return showOutlook(Forecast(s.wanted, s.observed))
			case "assess":
				return showReport(Assess(s.wanted, s.observed))
			case "destroy":
				return s.show(func(o cluster.Observed) Decision { return Destroy(s.wanted, o) })
			case "release":
				var name string
				d.ScanArgs(t, "host", &name)
				release := func(o cluster.Observed) Decision { return Release(hostOf(name), o) }
				s.checkQuorum(t, release)
				return s.show(release)
			}
			t.Fatalf("unknown command %q", d.Cmd)
			return ""
		})
	})
}

func (s *scenario) next(o cluster.Observed) Decision { return Next(s.wanted, o) }

// firstStep fails the test unless the walk has a step of that kind.
func (s *scenario) firstStep(t *testing.T, decide func(cluster.Observed) Decision, kind Kind) Step {
	t.Helper()
	var steps []Step
	refusal := s.walk(decide, func(step Step, _ cluster.Observed) { steps = append(steps, step) })
	i := slices.IndexFunc(steps, func(step Step) bool { return step.Kind == kind })
	if i < 0 {
		t.Fatalf("there is no step %q in %q (%v)", kind, steps, refusal)
	}
	return steps[i]
}

func (s *scenario) walk(decide func(cluster.Observed) Decision, see func(step Step, before cluster.Observed)) *cluster.Refusal {
	p := newPrediction(s.observed)
	for _, spec := range s.wanted.Members {
		if spec.Host.InGroup() {
			p.seatGroup(spec.Host)
		} else if p.StatusOf(spec.Host) == nil {
			p.addBlank(spec.Host, "")
		}
	}
	for range forecastLimit {
		decision := decide(p.Observed)
		if decision.Step == nil {
			return decision.Refusal
		}
		see(*decision.Step, p.Observed)
		p.apply(*decision.Step, s.wanted)
	}
	return cluster.Refuse(cluster.Unsupported, "no end")
}

// checkQuorum counts for itself, so that rewriting the expected output cannot make an unsafe step pass.
func (s *scenario) checkQuorum(t *testing.T, decide func(cluster.Observed) Decision) {
	_ = s.walk(decide, func(step Step, before cluster.Observed) {
		voters, up, wasUp := 0, 0, 0
		for _, m := range before.Members {
			hit := slices.ContainsFunc(step.Targets, func(t Target) bool { return t.Member == m.ID })
			if m.Learner && (!hit || step.Kind != Promote) {
				continue
			}
			if !hit || step.Kind != Remove {
				voters++
			}
			if m.Serving {
				wasUp++
			}
			if m.Serving && (!hit || !slices.Contains([]Kind{Remove, Restart, TakeOver, Defragment, Stop, MoveData, Clear, Unmount, Terminate}, step.Kind)) {
				up++
			}
		}
		pause := slices.Contains([]Kind{Restart, TakeOver, Defragment, MoveData, Unmount}, step.Kind) && voters <= 2 && wasUp == voters
		if before.Roster.Phase == cluster.Running && wasUp > 0 && 2*up <= voters && !pause {
			t.Errorf("%q leaves %d of %d voters", step, up, voters)
		}
	})
}

func (s *scenario) show(decide func(cluster.Observed) Decision) string {
	var outlook Outlook
	outlook.Refusal = s.walk(decide, func(step Step, _ cluster.Observed) {
		outlook.Steps = append(outlook.Steps, step.String())
	})
	return showOutlook(outlook)
}

func showOutlook(outlook Outlook) string {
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

func showReport(report cluster.Report) string {
	line := fmt.Sprintf("healthy=%t", report.Healthy)
	for _, status := range report.Members {
		line += fmt.Sprintf(" %s=%s", status.Spec.Name, status.Condition)
	}
	lines := []string{line}
	for _, finding := range report.Findings {
		lines = append(lines, finding.Summary+":", finding.Detail)
	}
	return withoutBlankLines(lines)
}

// A blank line would end the expected output.
func withoutBlankLines(lines []string) string {
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n\n", "\n")
}
