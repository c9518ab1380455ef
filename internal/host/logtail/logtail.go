// Package logtail picks the lines of a member's log that an error should quote.
package logtail

import (
	"regexp"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	logLines     = 10
	logLineWidth = 500
)

var (
	// Stack traces are left out, and so are routine messages once something worse has been said.
	stackLine  = regexp.MustCompile(`^(\s|goroutine \d+|created by |[\w./-]+\.[\w.()*\[\]{}-]+\(.*\)$|panic\(|r\w+\s+0x|$)`)
	stackField = regexp.MustCompile(`,"(stacktrace|caller)":"(\\.|[^"\\])*"`)
	routine    = regexp.MustCompile(`^\{"level":"(info|debug)"|"msg":"(Running http and grpc server on single port|simple token is not)`)
	hostFault  = regexp.MustCompile(`(?i)address already in use|cannot assign requested address|no space left|disk quota exceeded|permission denied|` +
		`operation not permitted|read-only file system|too many open files|cannot allocate memory|out of memory|oom-kill|status=9/KILL|` +
		`flag provided but not defined|failed to verify flags|invalid downgrade|file already locked|failed at step|exec format error`)
)

// Summarize keeps the last lines that matter, and says whether they blame the host rather than the data.
func Summarize(text string) cluster.Log {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, "\r\n"); !stackLine.MatchString(line) {
			lines = append(lines, stackField.ReplaceAllString(line, ""))
		}
	}
	if notable := slices.DeleteFunc(slices.Clone(lines), routine.MatchString); slices.ContainsFunc(notable, fromEtcd) {
		lines = notable
	}
	lines = lines[max(0, len(lines)-logLines):]
	// Silence proves nothing against the data.
	log := cluster.Log{BlamesHost: len(lines) == 0 || slices.ContainsFunc(lines, hostFault.MatchString)}
	for i, line := range lines {
		if len(line) > logLineWidth {
			line = strings.ToValidUTF8(line[:logLineWidth], "") + "..."
		}
		lines[i] = "  " + line // Terraform does not wrap an indented line
	}
	log.Tail = strings.Join(lines, "\n")
	return log
}

func fromEtcd(line string) bool {
	return strings.HasPrefix(line, "{") || strings.HasPrefix(line, "panic")
}
