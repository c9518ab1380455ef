package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// streams are our ends of a started shell, local or remote.
type streams struct {
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	// stderrDone, if set, is closed once the command's error output has all been read.
	stderrDone chan struct{}
}

// notStartedError reports a shell that ended without reaching the script.
type notStartedError struct{ stdout, stderr string }

func (e *notStartedError) Error() string {
	said := strings.TrimSpace(e.stdout + "\n" + e.stderr)
	if said == "" {
		return "the session ended before the command started; " +
			"if the connection is sound, check the login shell, its rc files and any forced command"
	}
	return "the session ended before the command started, saying: " + said
}

// exchange feeds a shell the prelude and the command's input, and collects its
// framed output. The caller closes the streams afterwards.
func exchange(ctx context.Context, shell streams, f frame, prelude string, command Command) ([]byte, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	var collected boundedOutput
	output := &detachableWriter{to: command.Stdout, turn: make(chan struct{}, 1), detached: make(chan struct{})}
	if command.Stdout == nil {
		output.to = &collected
	}
	defer output.detach()

	go func() {
		if err := feed(shell.stdin, prelude, command.Stdin); err != nil {
			abort(fmt.Errorf("reading the command's input: %w", err))
		}
	}()
	stdoutNoise, stderrNoise := &noise{abort: abort}, &noise{abort: abort}
	result := make(chan error, 1)
	go func() { result <- collect(shell, f, output, stdoutNoise, stderrNoise) }()

	select {
	case err := <-result:
		if cause := context.Cause(ctx); err != nil && errors.Is(cause, errOtherUser) {
			return nil, cause
		}
		return collected.data, err
	case <-ctx.Done():
		said := strings.TrimSpace(stdoutNoise.String() + "\n" + stderrNoise.String())
		return nil, &cutShortError{context.Cause(ctx), said}
	}
}

// maxOutputSize bounds the output that is kept in memory. What may be larger goes to Command.Stdout.
const maxOutputSize = 32 << 20

type boundedOutput struct{ data []byte }

func (b *boundedOutput) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxOutputSize {
		return 0, fmt.Errorf("it is larger than %d bytes", maxOutputSize)
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// feed reports only the input's errors: a command may exit without reading it all.
func feed(stdin io.WriteCloser, prelude string, input io.Reader) error {
	if input == nil {
		input = strings.NewReader("")
	}
	source := io.MultiReader(strings.NewReader(prelude), input)
	buffer := make([]byte, 64<<10)
	for open := true; open; {
		n, err := source.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		_, writeErr := stdin.Write(buffer[:n])
		open = err == nil && writeErr == nil
	}
	_ = stdin.Close()
	return nil
}

func collect(shell streams, f frame, output io.Writer, stdoutNoise, stderrNoise *noise) error {
	var stderr tail
	stderrDone := shell.stderrDone
	if stderrDone == nil {
		stderrDone = make(chan struct{})
	}
	go func() {
		defer close(stderrDone)
		// Both streams carry the status; the one on stdout counts.
		_, _ = f.unwrap(shell.stderr, stderrNoise, &stderr)
	}()
	status, err := f.unwrap(shell.stdout, stdoutNoise, output)
	switch {
	case errors.Is(err, errNeverOpened):
		<-stderrDone
		return &notStartedError{stdout: stdoutNoise.String(), stderr: stderrNoise.String()}
	case err != nil:
		return err
	case status != 0:
		<-stderrDone
		return &ExitError{Status: status, Stderr: stderr.String()}
	}
	return nil
}

// detachableWriter keeps a cancelled Run from writing after it has returned.
type detachableWriter struct {
	to       io.Writer
	turn     chan struct{}
	detached chan struct{}
}

func (w *detachableWriter) Write(p []byte) (int, error) {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	select {
	case <-w.detached:
		return 0, io.ErrClosedPipe
	default:
		return w.to.Write(p)
	}
}

// detach lets a write in progress finish, unless it is stuck, as on a pipe that nobody reads.
func (w *detachableWriter) detach() {
	close(w.detached)
	select {
	case w.turn <- struct{}{}:
		<-w.turn
	case <-time.After(250 * time.Millisecond):
	}
}
