package mutants

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// listing is what go list says of a package.
type listing struct {
	ImportPath, Dir, Export            string
	GoFiles, TestGoFiles, XTestGoFiles []string
}

// sourcePackage is a package that is parsed and type-checked. Its files go by their base names.
type sourcePackage struct {
	listing
	positions *token.FileSet
	sources   map[string]string
	files     []*ast.File
	info      *types.Info
}

func load(t *testing.T, dir string) *sourcePackage {
	p := &sourcePackage{positions: token.NewFileSet(), sources: map[string]string{}}
	compiled := map[string]string{}
	// The package itself comes after all that it depends on.
	listings := json.NewDecoder(bytes.NewReader(goTool(t, "list", "-json", "-export", "-deps", dir)))
	for listings.More() {
		p.listing = listing{}
		must(t, listings.Decode(&p.listing))
		compiled[p.ImportPath] = p.Export
	}
	for _, name := range p.GoFiles {
		p.sources[name] = readFile(t, filepath.Join(p.Dir, name))
		file, err := parser.ParseFile(p.positions, name, p.sources[name], 0)
		must(t, err)
		p.files = append(p.files, file)
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) }
	checker := types.Config{Importer: importer.ForCompiler(p.positions, "gc", open)}
	p.info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	_, err := checker.Check(p.ImportPath, p.positions, p.files, p.info)
	must(t, err)
	return p
}

func (p *sourcePackage) text(from, to token.Pos) string {
	file := p.positions.File(from)
	return p.sources[file.Name()][file.Offset(from):file.Offset(to)]
}

// buildMutants compiles the package's tests once, with every mutant in them.
func buildMutants(t *testing.T, p *sourcePackage) (binary string, mutants []mutant) {
	m, dir, replacements := mutator{sourcePackage: p, conditions: map[ast.Expr]bool{}}, t.TempDir(), map[string]string{}
	write := func(name, content string) string {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	for i, name := range p.GoFiles {
		replacements[filepath.Join(p.Dir, name)] = write(name, m.rewrite(p.files[i]))
	}
	replacements[filepath.Join(p.Dir, "switches.go")] = write("switches.go", readFile(t, "testdata/switches.go"))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	must(t, err)
	binary = filepath.Join(dir, "mutants.test")
	goTool(t, "test", "-c", "-vet=off", "-overlay", write("overlay.json", string(overlay)), "-o", binary, p.Dir)
	return binary, m.mutants
}

// excuse is a comment which says that the mutants of an expression cannot change any outcome.
type excuse struct {
	line       int
	expression string
}

var excusePattern = regexp.MustCompile("// Equivalent mutant `(.+)`: \\S")

func excusesIn(source string) (excuses []excuse) {
	for i, line := range strings.Split(source, "\n") {
		if match := excusePattern.FindStringSubmatch(line); match != nil {
			found := excuse{line: i + 1, expression: match[1]}
			if standsAlone := strings.HasPrefix(strings.TrimSpace(line), "//"); standsAlone {
				found.line++
			}
			excuses = append(excuses, found)
		}
	}
	return excuses
}

func (e excuse) covers(m mutant) bool {
	return e.line == m.line && strings.Contains(e.expression, m.expression)
}

func goTool(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaints strings.Builder
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, &complaints)
	}
	return output
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
