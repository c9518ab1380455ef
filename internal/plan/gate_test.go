package plan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// inspectSources visits every node of the package's own code.
func inspectSources(t *testing.T, visit func(ast.Node)) {
	t.Helper()
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}

func isName(node ast.Node, name string) bool {
	ident, isIdent := node.(*ast.Ident)
	return isIdent && ident.Name == name
}

func TestEveryKindOfStepHasAnEffect(t *testing.T) {
	declared := 0
	inspectSources(t, func(node ast.Node) {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue || !isName(spec.Type, "Kind") {
			return
		}
		for i, value := range spec.Values {
			declared++
			kind, _ := strconv.Unquote(value.(*ast.BasicLit).Value)
			if _, listed := effects[Kind(kind)]; !listed {
				t.Errorf("%s is missing from effects, so the gate refuses it", spec.Names[i])
			}
		}
	})
	if declared != len(effects) {
		t.Errorf("%d kinds are declared, and %d have an effect", declared, len(effects))
	}
}

func TestNoEntryPointReturnsAnUngatedStep(t *testing.T) {
	entryPoints := 0
	inspectSources(t, func(node ast.Node) {
		function, isFunction := node.(*ast.FuncDecl)
		if !isFunction || !function.Name.IsExported() || function.Type.Results == nil || !isName(function.Type.Results.List[0].Type, "Decision") {
			return
		}
		entryPoints++
		gates := false
		ast.Inspect(function.Body, func(node ast.Node) bool {
			call, isCall := node.(*ast.CallExpr)
			if !isCall {
				return true
			}
			if method, isMethod := call.Fun.(*ast.SelectorExpr); isMethod && method.Sel.Name == "gated" {
				gates = true
				return false
			}
			if isName(call.Fun, "take") {
				t.Errorf("%s takes a step outside gated", function.Name)
			}
			return true
		})
		if !gates {
			t.Errorf("%s never calls gated", function.Name)
		}
	})
	if entryPoints == 0 {
		t.Error("no entry point was found")
	}
}

func TestGateRefusesWhatNoRuleShouldPropose(t *testing.T) {
	const oneDown = "have a b c\nbut c stopped\n"
	for _, c := range []struct {
		input   string
		kind    Kind
		hosts   string
		refusal string
	}{
		{"have a b c\n", "reboot", "a", "its effect on the quorum is not known"},
		{"have a b c\n", "", "a", "its effect on the quorum is not known"},
		{"have a b c\n", Found, "a", "the cluster exists already"},
		{"have a b c\n", Halt, "a b c", "no restore is asked for"},
		{"have a b c\nbut a,b,c stopped\n", InstallSeed, "a", "no restore is asked for"},
		{"have a b c\nwant a b c restore=/backups\n", InstallSeed, "a", "a member is still running"},
		{"have a b c\n", Clear, "a b", "no quorum without it"},
		{"have a b c\n", Stop, "a b", "no quorum without it"},
		{oneDown, Clear, "b", "short of a quorum"},
		{oneDown, Defragment, "b", "short of a quorum"},
		{oneDown, HandBack, "b", "short of a quorum"},
		{oneDown, RestartOnce, "b", "short of a quorum"},
		{oneDown, Start, "b", "short of a quorum"},
		{oneDown, Join, "b", "short of a quorum"},
		{oneDown, Start, "c", ""},
		{oneDown, Clear, "c", ""},
	} {
		s, step := parseScenario(t, c.input), Step{Kind: c.kind}
		for name := range strings.FieldsSeq(c.hosts) {
			// The target names no member: the gate has to see for itself which one runs there.
			step.Targets = append(step.Targets, Target{Name: name, Host: hostOf(name)})
		}
		switch refusal := newView(s.wanted, s.observed).gate(step); {
		case c.refusal == "" && refusal != nil:
			t.Errorf("%q was refused: %v", step, refusal)
		case c.refusal != "" && (refusal == nil || !strings.Contains(refusal.Message, c.refusal)):
			t.Errorf("%q: got %v, want %q", step, refusal, c.refusal)
		}
	}
}

func TestGateLetsADestroyClearEveryVoter(t *testing.T) {
	s := parseScenario(t, "have a b c\n")
	step := s.firstStep(t, func(o cluster.Observed) Decision { return Destroy(s.wanted, o) }, Clear)
	if len(step.Targets) != 3 {
		t.Errorf("got %q", step)
	}
}
