package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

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
				return showOutlook(forecast.Of(s.wanted, s.observed))
			case "assess":
				return showReport(report.Of(s.wanted, s.observed))
			case "destroy":
				return s.show(func(o cluster.Observed) plan.Decision { return plan.Destroy(s.wanted, o) })
			case "release":
				var name string
				d.ScanArgs(t, "host", &name)
				release := func(o cluster.Observed) plan.Decision { return plan.ReleaseHost(hostOf(name), o) }
				s.checkQuorum(t, release)
				return s.show(release)
			}
			t.Fatalf("unknown command %q", d.Cmd)
			return ""
		})
	})
}

func (s *scenario) next(o cluster.Observed) plan.Decision { return plan.Next(s.wanted, o) }

func is[Kind step.Step](s step.Step) bool {
	_, is := s.(Kind)
	return is
}

// firstStep fails the test unless the walk has a step of that type.
func firstStep[Kind step.Step](t *testing.T, s *scenario, decide func(cluster.Observed) plan.Decision) Kind {
	t.Helper()
	var steps []step.Step
	refusal := s.walk(decide, func(next step.Step, _ cluster.Observed) { steps = append(steps, next) })
	i := slices.IndexFunc(steps, is[Kind])
	if i < 0 {
		t.Fatalf("there is no %T in %q (%v)", *new(Kind), steps, refusal)
	}
	return steps[i].(Kind)
}

func (s *scenario) walk(decide func(cluster.Observed) plan.Decision, see func(next step.Step, before cluster.Observed)) *cluster.Refusal {
	p := step.Predict(s.observed)
	for _, spec := range s.wanted.Members {
		if spec.Host.InGroup() {
			p.UpdateGroup(spec.Host)
		} else if p.StatusOf(spec.Host) == nil {
			p.AddBlankHost(spec.Host, "")
		}
	}
	for range forecast.MaxSteps {
		decision := decide(p.Observed)
		if decision.Step == nil {
			return decision.Refusal
		}
		see(decision.Step, p.Observed)
		p.Apply(decision.Step, s.wanted.Trust)
	}
	return cluster.Refuse(cluster.Unsupported, "no end")
}

// checkQuorum counts for itself, and does not ask the steps whom they disrupt.
// So neither a wrong answer of theirs nor a rewritten expected output can make an unsafe step pass.
func (s *scenario) checkQuorum(t *testing.T, decide func(cluster.Observed) plan.Decision) {
	_ = s.walk(decide, func(next step.Step, before cluster.Observed) {
		var stops, brief bool
		switch next.(type) {
		case step.Restart, step.TakeOver, step.Defragment, step.MoveData, step.Unmount:
			stops, brief = true, true
		case step.Remove, step.Stop, step.Clear, step.Terminate:
			stops = true
		}
		voters, up, wasUp := 0, 0, 0
		for _, m := range before.Members {
			hit := slices.ContainsFunc(next.On(), func(t step.Target) bool { return t.Member == m.ID })
			if m.Learner && (!hit || !is[step.Promote](next)) {
				continue
			}
			if !hit || !is[step.Remove](next) {
				voters++
			}
			if m.Serving {
				wasUp++
			}
			if m.Serving && (!hit || !stops) {
				up++
			}
		}
		pause := brief && voters <= 2 && wasUp == voters
		losesQuorum := wasUp > 0 && 2*up <= voters
		if before.Roster.Phase == cluster.Running && losesQuorum && !pause {
			t.Errorf("%q leaves %d of %d voters", next, up, voters)
		}
	})
}

func (s *scenario) show(decide func(cluster.Observed) plan.Decision) string {
	var outlook forecast.Outlook
	outlook.Refusal = s.walk(decide, func(next step.Step, _ cluster.Observed) {
		outlook.Steps = append(outlook.Steps, next.String())
	})
	return showOutlook(outlook)
}

func showOutlook(outlook forecast.Outlook) string {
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

func showReport(found cluster.Report) string {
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
