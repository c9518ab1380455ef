// Package progress owns what an operator is told while a change runs: the steps, what a step waits for,
// and how far a long copy has come. The listener travels in the context, so that any layer can report to it.
package progress

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// quietFor is how long nothing has to be said before a wait or a copy is worth a line.
	quietFor = 2 * time.Second
	// repeatAfter is when a wait whose reason has not changed is mentioned again.
	repeatAfter = 15 * time.Second
)

type listener struct {
	hear func(line string)

	mu       sync.Mutex
	lastLine string
	lastAt   time.Time
}

type listenerKey struct{}

// To returns a context whose progress goes to hear. Without one, progress goes nowhere.
func To(ctx context.Context, hear func(line string)) context.Context {
	return context.WithValue(ctx, listenerKey{}, &listener{hear: hear, lastAt: time.Now()})
}

// Say reports a line at once.
func Say(ctx context.Context, line string) { report(ctx, 0, 0, func() string { return line }) }

// Waiting reports why the work stands still. It may be called at every look: a short wait is never mentioned.
func Waiting(ctx context.Context, reason error) {
	report(ctx, quietFor, repeatAfter, func() string {
		// A refusal goes on with advice, which belongs in the error if the wait ends in one.
		firstLine, _, _ := strings.Cut(reason.Error(), "\n")
		return "  waiting: " + strings.TrimSuffix(firstLine, ":")
	})
}

// report says a line if it has been quiet for long enough. The same line again needs the longer pause.
func report(ctx context.Context, pause, pauseIfSame time.Duration, line func() string) {
	l, listening := ctx.Value(listenerKey{}).(*listener)
	if !listening {
		return
	}
	l.mu.Lock()
	quiet, text := time.Since(l.lastAt), ""
	if quiet >= pause {
		text = line()
	}
	due := text != "" && (text != l.lastLine || quiet >= pauseIfSame)
	if due {
		l.lastLine, l.lastAt = text, time.Now()
	}
	l.mu.Unlock()
	if due {
		l.hear(text)
	}
}

// Copy reports how much of a stream has been read. what is such as "sending the snapshot to 10.0.0.1".
// A size that is not known is zero or less.
func Copy(ctx context.Context, what string, size int64, stream io.Reader) io.Reader {
	var copied int64
	return readerFunc(func(p []byte) (int, error) {
		n, err := stream.Read(p)
		copied += int64(n)
		report(ctx, quietFor, repeatAfter, func() string {
			if size <= 0 {
				return fmt.Sprintf("  %s: %d MiB so far", what, copied>>20)
			}
			return fmt.Sprintf("  %s: %d of %d MiB (%d%%)", what, copied>>20, size>>20, min(100, 100*copied/size))
		})
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
