package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/quorumkeep/terraform-provider-etcd/internal/textfile"
)

// EnvironmentFile is the user's own file, for credentials and proxies. The agent reads it,
// because systemd copies each line that it does not understand to the journal, secrets included.
const EnvironmentFile = "/etc/default/etcd-agent"

const maxEnvironmentSize = 64 << 10

var (
	// systemd's files may have these besides #.
	semicolonComment = regexp.MustCompile(`(?m)^[ \t]*;.*$`)
	variableName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	lineEnds         = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// LoadEnvironment adds a file's variables to this process, if the file exists. Its errors quote nothing of the file.
func LoadEnvironment(path string) error {
	stored, err := textfile.Read(path, maxEnvironmentSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text := semicolonComment.ReplaceAllString(lineEnds.Replace(stored), "")
	variables, ok := parseEnvironment(text)
	if !ok {
		return fmt.Errorf("line %d of %s is not NAME=value, or has a quote that is not closed. "+
			"It is not shown, since it may hold a secret", firstBadLine(text), path)
	}
	for name, value := range variables {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// parseEnvironment drops the library's error, which quotes the file.
func parseEnvironment(text string) (variables map[string]string, ok bool) {
	variables, err := godotenv.Unmarshal(text + "\n")
	for name, value := range variables {
		if !variableName.MatchString(name) || strings.ContainsRune(value, 0) {
			return nil, false
		}
	}
	return variables, err == nil
}

// firstBadLine is the line after the longest beginning that parses.
// A quoted value may span lines, so they cannot be tried one by one.
func firstBadLine(text string) int {
	lines := strings.Split(text, "\n")
	for good := len(lines) - 1; good > 0; good-- {
		if _, ok := parseEnvironment(strings.Join(lines[:good], "\n")); ok {
			return good + 1
		}
	}
	return 1
}
