package sshkey

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ExpandHome replaces a leading ~ or ~name with that user's home directory on this machine.
func ExpandHome(path string) (string, error) {
	if !strings.HasPrefix(path, "~") {
		return path, nil
	}
	name, rest, _ := strings.Cut(filepath.ToSlash(path[1:]), "/")
	home, err := homeOf(name)
	if err != nil {
		return "", fmt.Errorf("cannot expand %q: %w; write the full path instead", path, err)
	}
	return filepath.Join(home, rest), nil
}

func homeOf(name string) (string, error) {
	if name == "" {
		return os.UserHomeDir()
	}
	account, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return account.HomeDir, nil
}

var invisibles = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ", "\x1a", "")

// cleanLines undoes what editors, shells and heredocs do to keys: UTF-16, byte
// order marks, line endings and indentation. Blank lines are dropped.
func cleanLines(text string) []string {
	if decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), text); err == nil {
		text = decoded
	}
	var lines []string
	for line := range strings.Lines(invisibles.Replace(text)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// looksLikePath spots a file's name given in place of its content.
func looksLikePath(lines []string) bool {
	if len(lines) != 1 || len(lines[0]) > 255 || strings.Contains(lines[0], "AAAA") {
		return false
	}
	return strings.ContainsAny(lines[0], `/\~.`) || strings.HasPrefix(lines[0], "id_")
}
