package safety_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// cases are the specification of a rule. Package sim/mutants checks that they leave no condition of it untested.
type cases []struct {
	// name is the failure that the rule prevents, or the work that it must not hinder.
	name string
	// input has statements, separated by semicolons:
	//
	//	but c stopped       a line for scenario.Parse or ParseAdoption; "have a b c" goes without saying
	//	b,c: disabled       facts about hosts (see hostFact); b/other is the folder /other of b's host
	//	cluster: founding   facts about the whole (see clusterFact)
	//	of c                the host that the rule is asked about, if it is not b
	input string
	// want has the parts that the outcome must contain, separated by "|". A part after "!" must not be in it.
	want string
}

// The outcomes other than a refusal, which is printed as "reason: message".
const allowed, yes, no = "(allowed)", "(yes)", "(no)"

// Beginnings of inputs.
const (
	allStopped = "but a,b,c stopped; "
	// In rolledBack, b and c lack a committed write, and could elect a leader between them.
	rolledBack = allStopped + "logs a=0xy b=0x c=0x; "
	// In twoHistories, a and b each have a committed write that the other lacks.
	twoHistories = allStopped + "logs a=0xy b=0xz c=0xy; "
	fromSnapshot = "want a b c restore=file.db; "
	fromSurvivor = "want a b c restore=survivor; "
	inGroups     = "on group fixed; have a b c; "
	onVolumes    = "on volume; have a b c; "
	equipped     = "on volume protected; have a b c; "
	// In asMember, the resource being planned is the etcd_member x.
	asMember = "have a b x:voter; want x:voter; "
	// In inPlace and onNewHosts, another tool's cluster is to be adopted.
	inPlace    = "old 3.6.18 a b c; want a b c; "
	onNewHosts = "old 3.6.18 a b c; want a' b' c'; "
)

// given is what a rule is asked about.
type given struct {
	*view.View
	scenario *scenario.Scenario
	// host and node are empty if the scenario has no such host.
	host cluster.Host
	node *view.Node
}

func parse(t *testing.T, input string) given {
	var lines, facts []string
	subject := "b"
	for statement := range strings.SplitSeq(input, ";") {
		switch words := strings.Fields(statement); {
		case len(words) == 0:
		case words[0] == "of":
			subject = words[1]
		case strings.HasSuffix(words[0], ":"):
			facts = append(facts, statement)
		default:
			lines = append(lines, statement)
		}
	}
	var s *scenario.Scenario
	switch text := strings.Join(lines, "\n"); {
	case strings.HasPrefix(text, "old "):
		s = scenario.ParseAdoption(t, text)
	case strings.Contains(text, "have "):
		s = scenario.Parse(t, text)
	default:
		s = scenario.Parse(t, "have a b c\n"+text)
	}
	s.AddWantedHosts()
	// A fact may give the host another ID, so the subject is remembered by its place.
	var place cluster.Host
	for _, statement := range append(facts, "cluster:") {
		if status := statusCalled(s, subject); status != nil {
			place = status.Host
		}
		applyFacts(t, s, statement)
	}
	g := given{View: safety.Examine(s.Wanted, s.Observed), scenario: s}
	if status := s.Observed.StatusOf(place); status != nil {
		g.host, g.node = status.Host, g.NodeAt(status.Host)
	}
	return g
}

func (all cases) outcomes(t *testing.T, rule func(given) string) {
	for _, c := range all {
		t.Run(c.name, func(t *testing.T) {
			got := rule(parse(t, c.input))
			for part := range strings.SplitSeq(c.want, "|") {
				if text, unwanted := strings.CutPrefix(part, "!"); strings.Contains(got, text) == unwanted {
					t.Errorf("given %s\nwant  %s\ngot   %s", c.input, part, got)
				}
			}
		})
	}
}

func (all cases) refusals(t *testing.T, rule func(given) *cluster.Refusal) {
	all.outcomes(t, func(g given) string { return describe(rule(g)) })
}

func (all cases) answers(t *testing.T, rule func(given) bool) {
	all.outcomes(t, func(g given) string { return map[bool]string{true: yes, false: no}[rule(g)] })
}

func describe(refusal *cluster.Refusal) string {
	if refusal == nil {
		return allowed
	}
	return string(refusal.Reason) + ": " + refusal.Message
}

func names(nodes view.Nodes) string {
	return "[" + strings.ReplaceAll(nodes.Names(), `"`, "") + "]"
}

func ofCluster[Outcome bool | *cluster.Refusal](rule func(*view.View) Outcome) func(given) Outcome {
	return func(g given) Outcome { return rule(g.View) }
}

func ofNode[Outcome bool | *cluster.Refusal](rule func(*view.View, *view.Node) Outcome) func(given) Outcome {
	return func(g given) Outcome { return rule(g.View, g.node) }
}

// statusCalled finds "b" by its host's ID, and "b/other" by its folder too.
func statusCalled(s *scenario.Scenario, name string) *cluster.HostStatus {
	host, folder, _ := strings.Cut(name, "/")
	i := slices.IndexFunc(s.Observed.Hosts, func(status cluster.HostStatus) bool {
		return status.Host.ID == scenario.HostOf(host).ID && status.Host.DataDir == "/"+cmp.Or(folder, "data")
	})
	if i < 0 {
		return nil
	}
	return &s.Observed.Hosts[i]
}
