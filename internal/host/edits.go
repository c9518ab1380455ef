package host

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// The limits keep a step readable, however much was edited.
const (
	mostEditsShown   = 8
	longestEditShown = 120
)

// secretValue matches a setting whose value must not reach a plan or a state file.
var secretValue = regexp.MustCompile(`(?i)((?:password|secret|token|key)[\w-]*[= ]).*|(://)[^/ ]*@`)

// undoing says what the next start would undo of the changes that were made to a service by hand.
// Each phrase completes "it ...". written is the definition that the provider gave the service.
func (s serviceState) undoing(started record.StartedProcess, written string) []string {
	var added, removed []string
	compare := func(present, original []string) {
		added = append(added, lists.Without(present, original)...)
		removed = append(removed, lists.Without(original, present)...)
	}
	if s.running {
		compare(arguments(s.commandLine), arguments(strings.Join(started.Argv, " ")))
	}
	if s.definition != "" && digest(s.definition) != started.DefinitionSHA256 {
		compare(settings(s.definition), settings(written))
	}
	phrases := slices.Concat(phrase("drops ", added), phrase("puts back ", removed),
		phrase("sets aside the drop-in ", settings(s.overrides)))
	if len(phrases) > mostEditsShown {
		phrases = append(phrases[:mostEditsShown], "undoes "+words.Count(len(phrases)-mostEditsShown, "more change"))
	}
	if s.running && !s.enabled {
		phrases = append(phrases, "enables the service again")
	}
	return phrases
}

// arguments parts a command line before each flag, so that a flag stays with its value.
func arguments(commandLine string) []string {
	return strings.Split(strings.ReplaceAll(commandLine, " --", "\n--"), "\n")
}

// settings gives the lines of a unit file as they would look on a command line. Comments change nothing.
func settings(definition string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(definition, `"`, "")) {
		line = strings.TrimPrefix(strings.Trim(line, " \t\r\n\\"), "ExecStart=")
		if line != "" && !strings.ContainsAny(line[:1], "#;") {
			lines = append(lines, arguments(line)...)
		}
	}
	return lines
}

// phrase gives each setting once, in a form that is safe to show.
func phrase(verb string, settings []string) []string {
	return lists.Map(slices.Compact(slices.Sorted(slices.Values(settings))), func(setting string) string {
		shown := []rune(secretValue.ReplaceAllString(setting, "$1$2(hidden)"))
		shown = slices.DeleteFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) })
		if len(shown) > longestEditShown {
			return verb + string(shown[:longestEditShown]) + "..."
		}
		return verb + string(shown)
	})
}
