package progress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// heard runs work on a clock that costs no time, and returns what it reported.
func heard(t *testing.T, work func(context.Context)) (lines []string) {
	synctest.Test(t, func(t *testing.T) {
		work(To(t.Context(), func(line string) { lines = append(lines, line) }))
	})
	return lines
}

func TestOnlyALongWaitIsMentionedAndSeldomTwice(t *testing.T) {
	got := heard(t, func(ctx context.Context) {
		Waiting(ctx, errors.New("brief"))
		Say(ctx, "step 1")
		for range 20 {
			time.Sleep(time.Second)
			Waiting(ctx, errors.New("no quorum:\n  - advice"))
		}
	})
	if want := []string{"step 1", "  waiting: no quorum", "  waiting: no quorum"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongCopyGivesBytesAndPercent(t *testing.T) {
	for size, want := range map[int64][]string{
		4 << 20: {"  sending: 2 of 4 MiB (50%)", "  sending: 4 of 4 MiB (100%)"},
		0:       {"  sending: 2 MiB so far", "  sending: 4 MiB so far"},
	} {
		got := heard(t, func(ctx context.Context) {
			stream := Copy(ctx, "sending", size, bytes.NewReader(make([]byte, 4<<20)))
			for range 4 {
				time.Sleep(time.Second)
				if _, err := io.ReadFull(stream, make([]byte, 1<<20)); err != nil {
					t.Error(err)
				}
			}
		})
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFileIsAddedToWithPrintableText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "progress.log")
	for _, line := range []string{"first", "second \x1b[2J"} {
		file, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		file.WriteLine(line)
	}
	text, _ := os.ReadFile(path)
	if !regexp.MustCompile(`^\S+Z first\n\S+Z second  \[2J\n$`).Match(text) {
		t.Errorf("the file holds %q", text)
	}
	if _, err := Open("/dev/stderr"); err == nil {
		t.Error("/dev/stderr was accepted, though Terraform hides it")
	}
}
