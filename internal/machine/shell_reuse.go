package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"
)

const (
	// briefInput is what may travel inside a command's text.
	briefInput = 64 << 10
	idleShells = 2
	// stderrLag is how long the end of a command's error output may follow that of its output.
	stderrLag = 200 * time.Millisecond
)

// servePrograms runs each program that follows a line with its size,
// since `read` would take a system call for every byte of it.
// One that was cut short is never run. The next is not sent before the reply, so head cannot read too far.
const servePrograms = `LC_ALL=C; while read -r label size && [ "$label" = ` + rootLabel +
	` ] && program=$(head -c "$size") && [ "${#program}" = "$size" ]; do (eval "$program"); done`

// request is what makes servePrograms run a program on an input.
func request(program string, input []byte) string {
	text := "{\n" + program + "\n}"
	if len(input) == 0 {
		text += " </dev/null" // a pipe would take two more processes
	} else {
		text = "printf %b " + shellescape.Quote(strings.TrimSuffix(escapeLine(string(input)), "\n")) + " | " + text
	}
	return fmt.Sprintf("%s %d\n%s", rootLabel, len(text), text)
}

// shells are root shells that wait for their next command. One saves a round trip, a login shell and a sudo.
type shells struct {
	mu   sync.Mutex
	idle []ssh.Channel
}

func (s *shells) take() ssh.Channel {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return nil
	}
	channel := s.idle[0]
	s.idle = s.idle[1:]
	return channel
}

func (s *shells) keep(channel ssh.Channel) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == idleShells {
		return false
	}
	s.idle = append(s.idle, channel)
	return true
}

// inlineInput gives the input of a command that can share a shell, and leaves it unread.
func inlineInput(command Command) (input []byte, shareable bool) {
	switch source := command.Stdin.(type) {
	case nil:
	case *bytes.Buffer:
		input = source.Bytes()
	case *strings.Reader:
		unread := *source
		input, _ = io.ReadAll(&unread) // it reads from memory
	default:
		return nil, false
	}
	return input, command.Tidy && command.Stdout == nil && len(input) <= briefInput
}

func (s *SSH) runShared(ctx context.Context, f frame, program string, input []byte, withTerminal bool) ([]byte, error) {
	text := request(program, input)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if channel := s.shells.take(); channel != nil {
		output, err := s.runIn(ctx, channel, f, text)
		// A shell that ended while it waited has run nothing.
		if _, ended := errors.AsType[*notStartedError](err); !ended {
			return output, err
		}
	}
	channel, err := s.login(ctx)
	if err != nil {
		return nil, err
	}
	return s.runIn(ctx, channel, f, rootPrelude(servePrograms, withTerminal)+text)
}

func (s *SSH) runIn(ctx context.Context, channel ssh.Channel, f frame, lines string) ([]byte, error) {
	shell := streams{stdin: keptOpen{channel}, stdout: channel, stderr: channel.Stderr(), stderrDone: make(chan struct{})}
	output, err := exchange(ctx, shell, f, lines, Command{})
	if _, exited := errors.AsType[*ExitError](err); err == nil || exited {
		select {
		case <-shell.stderrDone:
			if s.shells.keep(channel) {
				return output, err
			}
		case <-time.After(stderrLag):
		}
	}
	hangUp(channel)
	return output, err
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
