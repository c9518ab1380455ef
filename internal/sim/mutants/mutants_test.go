package mutants

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

func TestMutants(t *testing.T) {
	safety := load(t, "../../safety")
	binary, mutants := buildMutants(t, safety)
	tests := newSuite(t, binary, safety.listing)
	var killed, excused int
	for _, file := range safety.GoFiles {
		t.Run(file, func(t *testing.T) {
			ofFile := lists.Filter(mutants, func(m mutant) bool { return m.file == file })
			survivors := lists.Filter(ofFile, func(m mutant) bool { return !tests.kills(t, m) })
			killed += len(ofFile) - len(survivors)
			excuses := excusesIn(safety.sources[file])
			for _, m := range survivors {
				if slices.ContainsFunc(excuses, func(e excuse) bool { return e.covers(m) }) {
					excused++
				} else {
					t.Errorf("no test notices %s", m)
				}
			}
			for _, e := range excuses {
				if !slices.ContainsFunc(survivors, e.covers) {
					t.Errorf("%s:%d: no mutant of `%s` survives, so delete its excuse", file, e.line, e.expression)
				}
			}
		})
	}
	if t.Logf("%d mutants: %d killed, %d excused", len(mutants), killed, excused); len(mutants) == 0 {
		t.Error("no mutant was found")
	}
}

// suite is the test binary that has the mutants in it.
type suite struct {
	binary, dir string
	// reaching lists, by a mutant's id, the tests in which it gives another value than the original.
	reaching map[int][]test
}

type test struct{ name, file string }

var (
	testPattern    = regexp.MustCompile(`(?m)^func (Test\w+)\(t `)
	reachedPattern = regexp.MustCompile(`reached mutant (\d+)`)
)

// newSuite runs each test without a mutant. One that failed then would seem to kill them all.
func newSuite(t *testing.T, binary string, p listing) *suite {
	s := &suite{binary: binary, dir: p.Dir, reaching: map[int][]test{}}
	for _, file := range slices.Concat(p.TestGoFiles, p.XTestGoFiles) {
		for _, declared := range testPattern.FindAllStringSubmatch(readFile(t, filepath.Join(p.Dir, file)), -1) {
			found := test{declared[1], file}
			output, passed := s.run(t, 0, []test{found})
			if !passed {
				t.Fatalf("%s fails without a mutant:\n%s", found.name, reachedPattern.ReplaceAllString(output, ""))
			}
			for _, reached := range reachedPattern.FindAllStringSubmatch(output, -1) {
				id, err := strconv.Atoi(reached[1])
				must(t, err)
				s.reaching[id] = append(s.reaching[id], found)
			}
		}
	}
	return s
}

// kills tries the tests of the mutant's own file first, since they kill nearly all.
func (s *suite) kills(t *testing.T, m mutant) bool {
	ownFile := strings.TrimSuffix(m.file, ".go") + "_test.go"
	own := lists.Filter(s.reaching[m.id], func(candidate test) bool { return candidate.file == ownFile })
	for _, tests := range [][]test{own, lists.Without(s.reaching[m.id], own)} {
		if len(tests) == 0 {
			continue
		}
		if _, passed := s.run(t, m.id, tests); !passed {
			return true
		}
	}
	return false
}

// run counts a panic and a timeout as failures, like any other.
func (s *suite) run(t *testing.T, mutantID int, tests []test) (output string, passed bool) {
	names := strings.Join(lists.Map(tests, func(chosen test) string { return chosen.name }), "|")
	command := exec.CommandContext(t.Context(), s.binary, "-test.failfast", "-test.timeout=1m", "-test.run=^("+names+")$")
	// The runs are so short that threads and garbage collection would be much of their cost.
	command.Env = append(os.Environ(), "ETCD_MUTANT="+strconv.Itoa(mutantID), "GOMAXPROCS=1", "GOGC=400")
	command.Dir = s.dir
	printed, err := command.CombinedOutput()
	if failure := new(exec.ExitError); err != nil && !errors.As(err, &failure) {
		t.Fatal(err)
	}
	return string(printed), err == nil
}
