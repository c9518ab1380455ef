package command

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
)

// errNoReader is what happens when an SSH session with no terminal is cut.
var errNoReader = errors.New("nobody reads the output any more")

// untilInterrupted ends at a signal, or once nobody reads the log. The process lives on to clean up:
// a turn has to start its members again, also when its terminal or its reader goes away.
func untilInterrupted() (ctx context.Context, stop func()) {
	ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A connection that another member has closed raises SIGPIPE too, so the signal must not end the work.
	// It is caught and not ignored, since the programs that the agent starts would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, interrupt := context.WithCancelCause(ctx)
	log.SetOutput(watchedOutput{Writer: os.Stderr, interrupt: interrupt})
	return ctx, stop
}

// watchedOutput interrupts the work when its reader has gone.
type watchedOutput struct {
	io.Writer
	interrupt context.CancelCauseFunc
}

func (w watchedOutput) Write(line []byte) (int, error) {
	written, err := w.Writer.Write(line)
	if errors.Is(err, syscall.EPIPE) {
		w.interrupt(errNoReader)
	}
	return written, err
}
