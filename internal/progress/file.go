package progress

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"
)

// writePatience keeps a stopped terminal or a full pipe from holding up a step.
const writePatience = 200 * time.Millisecond

// File is a file or a terminal that gets progress. It stays open until the process ends.
type File struct{ file *os.File }

// Open adds to the file, so that the runs of one pipeline can share it.
func Open(path string) (File, error) {
	if slices.Contains([]string{"/dev/stdout", "/dev/stderr", "-"}, filepath.ToSlash(path)) {
		return File{}, errors.New("a provider's own output is hidden by Terraform: name /dev/tty or a file")
	}
	// Without O_NONBLOCK, a named pipe that nobody reads would block here for ever.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	return File{file}, err
}

// WriteLine writes a line with the time. One that cannot be written is dropped, since no step depends on it.
func (f File) WriteLine(line string) {
	// A line may quote a host's log, which must not be able to steer a terminal.
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || r == '\n' {
			return r
		}
		return ' '
	}, line)
	now := time.Now()
	_ = f.file.SetWriteDeadline(now.Add(writePatience)) // an ordinary file has no deadline, and needs none
	_, _ = f.file.WriteString(now.UTC().Format(time.RFC3339) + " " + strings.ReplaceAll(printable, "\n", "\n  ") + "\n")
}
