package plan_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Only decide calls the gate, so a function of this package that returned a rule's decision as it is would skip it.
func TestEveryDecisionPassesTheGate(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	entryPoint, found := regexp.MustCompile(`(?ms)^func ([A-Z]\w*)\([^\n]*\) Decision \{$(.*?)^\}`), 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range entryPoint.FindAllStringSubmatch(string(source), -1) {
			if found++; !strings.Contains(match[2], "decide(") {
				t.Errorf("%s does not go through decide", match[1])
			}
		}
	}
	if found == 0 {
		t.Error("no entry point was found")
	}
}
