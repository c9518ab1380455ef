package mutants

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// mutant is one change to one expression.
type mutant struct {
	// id selects it in the test binary. Zero selects none.
	id         int
	file       string
	line       int
	expression string
	becomes    string
}

func (m mutant) String() string {
	return fmt.Sprintf("%s:%d: `%s` -> %s", m.file, m.line, m.expression, m.becomes)
}

// neighbours differ from each other only where both sides are equal.
var neighbours = map[token.Token]token.Token{
	token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR,
}

// mutator rewrites source so that each mutant sits behind one of the switches in testdata/switches.go.
type mutator struct {
	*sourcePackage
	mutants []mutant
	// conditions are the expressions that are to become true, and false.
	conditions map[ast.Expr]bool
}

// rewrite gives the source of a node, with the switches in it and around it.
func (m *mutator) rewrite(node ast.Node) string {
	m.noteConditionsOf(node)
	var rewritten strings.Builder
	copied := node.Pos()
	for _, child := range childrenOf(node) {
		if child.Pos() < copied {
			continue // the type of a declared function begins before its name
		}
		rewritten.WriteString(m.text(copied, child.Pos()) + m.rewrite(child))
		copied = child.End()
	}
	code := rewritten.String() + m.text(copied, node.End())
	if expression, is := node.(ast.Expr); is {
		return m.withSwitches(expression, code)
	}
	return code
}

func childrenOf(parent ast.Node) (children []ast.Node) {
	ast.Inspect(parent, func(node ast.Node) bool {
		if _, isComment := node.(*ast.CommentGroup); node != nil && node != parent && !isComment {
			children = append(children, node)
		}
		return node == parent
	})
	return children
}

func (m *mutator) noteConditionsOf(node ast.Node) {
	var candidates []ast.Expr
	switch node := node.(type) {
	case *ast.IfStmt:
		candidates = []ast.Expr{node.Cond}
	case *ast.CaseClause:
		candidates = node.List
	case *ast.ReturnStmt:
		candidates = node.Results
	case *ast.AssignStmt:
		candidates = node.Rhs
	case *ast.ValueSpec:
		candidates = node.Values
	case *ast.BinaryExpr:
		for _, operand := range []ast.Expr{node.X, node.Y} {
			// In a && b && c, the operands are a, b and c. That a && b is one too is an accident of parsing.
			inner, isBinary := operand.(*ast.BinaryExpr)
			continuesChain := isBinary && inner.Op == node.Op
			if (node.Op == token.LAND || node.Op == token.LOR) && !continuesChain {
				candidates = append(candidates, operand)
			}
		}
	}
	for _, candidate := range candidates {
		basic, isBasic := m.info.TypeOf(candidate).(*types.Basic)
		m.conditions[candidate] = isBasic && basic.Info()&types.IsBoolean != 0 && m.info.Types[candidate].IsValue()
	}
}

func (m *mutator) withSwitches(e ast.Expr, code string) string {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		if neighbour, orders := neighbours[e.Op]; orders {
			changed := m.text(e.X.Pos(), e.X.End()) + " " + neighbour.String() + " " + m.text(e.Y.Pos(), e.Y.End())
			code = fmt.Sprintf("mutateBoundary(%d, %s, %s)", m.add(e, neighbour.String()), code, changed)
		}
	case *ast.CallExpr:
		if types.TypeString(m.info.TypeOf(e), (*types.Package).Name) == "*cluster.Refusal" {
			code = fmt.Sprintf("mutateRefusal(%d, func() *mutatedRefusal { return %s })", m.add(e, "nil"), code)
		}
	}
	if m.conditions[e] {
		toTrue, toFalse := m.add(e, "true"), m.add(e, "false")
		code = fmt.Sprintf("mutateCondition(%d, %d, func() bool { return %s })", toTrue, toFalse, code)
	}
	return code
}

// add gives the id of a new mutant, or -1 for a constant that would become itself.
func (m *mutator) add(e ast.Expr, becomes string) int {
	if constant := m.info.Types[e].Value; constant != nil && constant.String() == becomes {
		return -1
	}
	at := m.positions.Position(e.Pos())
	id, expression := len(m.mutants)+1, strings.Join(strings.Fields(m.text(e.Pos(), e.End())), " ")
	m.mutants = append(m.mutants, mutant{id, at.Filename, at.Line, expression, becomes})
	return id
}
