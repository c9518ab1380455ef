package machine

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A frame tells a command's output from whatever rc files and wrappers print
// around it. Each stream carries: noise, mark, output, mark, status, newline.
// The closing mark also ends a Run whose streams a background process holds open.
type frame struct{ token string }

func newFrame() frame { return frame{token: rand.Text()} }

// mark starts with a byte that text lacks, so that lines are never held back
// as its possible beginning, and that a shell's trace of the program lacks too.
func (f frame) mark() []byte { return []byte("\x1e" + f.token) }

// program is the sh source that runs command in the frame.
func (f frame) program(command Command, path string) (string, error) {
	words := append([]string{"/bin/sh", "-c", command.Script, "sh"}, command.Args...)
	if strings.ContainsRune(strings.Join(words, ""), 0) {
		return "", errors.New("a script and its arguments cannot hold a NUL byte; send such data through Stdin")
	}
	return fmt.Sprintf(`export PATH=%[1]s LC_ALL=C; unset CDPATH; umask 022; cd / || exit
printf '\036%[2]s'; printf '\036%[2]s' >&2
%[3]s
set -- $?; printf '\036%[2]s%%d\n' "$1" >&2; printf '\036%[2]s%%d\n' "$1"`,
		shellescape.Quote(path), f.token, shellescape.QuoteCommand(words)), nil
}

var (
	errNeverOpened = errors.New("the stream ended before the command started")
	errNeverClosed = errors.New("the connection was lost while the command ran, so its outcome is unknown")
)

// unwrap splits one stream into noise and output, and returns the exit status.
func (f frame) unwrap(stream io.Reader, noise, output io.Writer) (int, error) {
	scanner := markScanner{source: stream, buffer: make([]byte, 64<<10)}
	var trailer tail
	for _, part := range []struct {
		to      io.Writer
		until   []byte
		missing error
	}{
		{noise, f.mark(), errNeverOpened},
		{output, f.mark(), errNeverClosed},
		{&trailer, []byte("\n"), errNeverClosed},
	} {
		found, err := scanner.copyUntil(part.to, part.until)
		if err != nil {
			return 0, fmt.Errorf("writing the command's output: %w", err)
		}
		if !found {
			return 0, part.missing
		}
	}
	status, err := strconv.Atoi(trailer.String())
	if err != nil {
		return 0, errors.New("the command's output is garbled; " +
			"see that no rc file or forced command merges stderr into stdout")
	}
	return status, nil
}

type markScanner struct {
	source  io.Reader
	buffer  []byte
	pending []byte
	ended   bool
}

// copyUntil copies up to the next mark and skips it. Its errors are the writer's.
func (s *markScanner) copyUntil(to io.Writer, mark []byte) (bool, error) {
	for {
		ready, rest, found := bytes.Cut(s.pending, mark)
		if !found && !s.ended {
			cut := len(ready) - overlap(ready, mark)
			ready, rest = ready[:cut], ready[cut:]
		}
		if len(ready) > 0 {
			if _, err := to.Write(ready); err != nil {
				return false, err
			}
		}
		s.pending = rest
		if found || s.ended {
			return found, nil
		}
		kept := copy(s.buffer, rest)
		n, err := s.source.Read(s.buffer[kept:])
		s.pending, s.ended = s.buffer[:kept+n], err != nil
	}
}

// overlap is the length of the longest end of data that begins mark.
func overlap(data, mark []byte) int {
	n := min(len(data), len(mark))
	for !bytes.HasSuffix(data, mark[:n]) {
		n--
	}
	return n
}

const tailSize = 16 << 10

// tail keeps the end of what is written to it, for error messages.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), "?"))
}
