package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Result is what a finished command left.
type Result struct {
	// ExitCode is -1 if a signal ended the CLI.
	ExitCode int
	// Output is standard output and then standard error, with the wrapping of diagnostics undone.
	Output string
	// Stdout is as the CLI wrote it.
	Stdout string
	// Log is the providers' log.
	Log string
}

var stepDone = regexp.MustCompile(`step done: (.*?)(?:: [\w@]+=.*)?\n`)

// Steps returns the text of each step that the provider logged as done.
func (r Result) Steps() []string {
	var steps []string
	for _, match := range stepDone.FindAllStringSubmatch(r.Log, -1) {
		steps = append(steps, match[1])
	}
	return steps
}

// LogLine is what the provider logged at a moment.
type LogLine struct {
	At   time.Time
	Text string
}

var stepLine = regexp.MustCompile(`(?m)^(\S+) .*?((?:step started|step done|waiting): .*?)(?:: [\w@]+=.*)?$`)

// Timeline returns the start and the end of each step, and what the provider waited for.
func (r Result) Timeline() []LogLine {
	var lines []LogLine
	for _, match := range stepLine.FindAllStringSubmatch(r.Log, -1) {
		if at, err := time.Parse("2006-01-02T15:04:05.000Z0700", match[1]); err == nil {
			lines = append(lines, LogLine{at, match[2]})
		}
	}
	return lines
}

// Command is a running or finished CLI, in a process group of its own.
type Command struct {
	// Args are the arguments after the program.
	Args []string

	cmd      *exec.Cmd
	logFile  string
	done     chan struct{}
	result   Result
	orphaned atomic.Bool
}

// Start starts a command. When ctx ends, its whole process group is killed.
func (r *Runner) Start(ctx context.Context, args ...string) (*Command, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &Command{
		Args:    args,
		cmd:     exec.CommandContext(ctx, r.program, args...),
		logFile: filepath.Join(r.support, fmt.Sprintf("command-%d.txt", len(r.commands))),
		done:    make(chan struct{}),
	}
	if err := os.WriteFile(c.logFile, nil, 0o600); err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	c.cmd.Dir = r.Dir
	c.cmd.Env = append(r.environment(), "TF_LOG_PATH="+c.logFile)
	c.cmd.Stdout, c.cmd.Stderr = &stdout, &stderr
	c.cmd.SysProcAttr = ownGroup()
	c.cmd.Cancel = func() error { return c.SignalGroup(syscall.SIGKILL) }
	c.cmd.WaitDelay = 10 * time.Second
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	r.commands = append(r.commands, c)
	go func() {
		defer close(c.done)
		if err := c.cmd.Wait(); err != nil && ctx.Err() != nil {
			fmt.Fprintf(&stderr, "\nkilled: %v\n", context.Cause(ctx))
		}
		log, _ := os.ReadFile(c.logFile)
		c.result = Result{
			ExitCode: c.cmd.ProcessState.ExitCode(),
			Output:   Unwrap(stdout.String()) + Unwrap(stderr.String()),
			Stdout:   stdout.String(),
			Log:      string(log),
		}
	}()
	return c, nil
}

func (c *Command) String() string {
	return filepath.Base(c.cmd.Path) + " " + strings.Join(c.Args, " ")
}

// Wait waits for the CLI to exit.
func (c *Command) Wait() Result {
	<-c.done
	return c.result
}

// Done reports whether the CLI has exited.
func (c *Command) Done() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// AwaitLog waits for the nth line of the providers' log that matches a regular expression,
// counting from 1. It returns false if the CLI exits without logging that many.
// A line in which one of the exceptions follows the match does not count.
func (c *Command) AwaitLog(pattern string, n int, exceptions ...string) bool {
	matcher := regexp.MustCompile(pattern)
	counts := func(line []byte) bool {
		match := matcher.FindIndex(line)
		return match != nil && !slices.ContainsFunc(exceptions, func(exception string) bool {
			return bytes.HasPrefix(line[match[1]:], []byte(exception))
		})
	}
	log, err := os.Open(c.logFile)
	if err != nil {
		return false
	}
	defer func() { _ = log.Close() }()
	var unread []byte
	for {
		exited := c.Done()
		more, _ := io.ReadAll(log)
		unread = append(unread, more...)
		for {
			line, rest, complete := bytes.Cut(unread, []byte("\n"))
			if !complete {
				break
			}
			unread = rest
			if counts(line) {
				if n--; n <= 0 {
					return true
				}
			}
		}
		if exited {
			return false
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// Signal sends a signal to the CLI alone; after SIGKILL its providers run on as orphans.
// It does nothing if the CLI has exited.
func (c *Command) Signal(signal syscall.Signal) error {
	c.orphaned.Store(c.orphaned.Load() || signal == syscall.SIGKILL)
	if err := c.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// SignalGroup sends a signal to the CLI and its providers, as a terminal or a CI runner does.
func (c *Command) SignalGroup(signal syscall.Signal) error {
	// The ID of an empty group may be given to a stranger.
	if c.Done() && !c.orphaned.Load() {
		return nil
	}
	if signal == syscall.SIGKILL {
		c.orphaned.Store(false)
	}
	return signalGroup(c.cmd.Process, signal)
}

func (c *Command) abort() {
	_ = c.SignalGroup(syscall.SIGKILL)
	<-c.done
}
