package logtail

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSummarize(t *testing.T) {
	const (
		info  = `{"level":"info","msg":"starting"}`
		fatal = `{"level":"fatal","msg":"walpb: crc mismatch"}`
		full  = `{"level":"fatal","error":"no space left on device"}`
	)
	for name, c := range map[string]struct {
		log, want  string
		blamesHost bool
	}{
		"silence":                  {"", "", true},
		"only routine":             {info + "\n", "  " + info, false},
		"routine after a fault":    {full + "\n" + strings.Repeat(info+"\n", 20), "  " + full, true},
		"a warning at every start": {`{"level":"warn","msg":"simple token is not cryptographically signed"}` + "\n" + fatal, "  " + fatal, false},
		"callers and stack trace":  {`{"level":"fatal","caller":"a.go:1","msg":"walpb: crc mismatch","stacktrace":"a\n\t\"b\""}`, "  " + fatal, false},
		"a panic": {
			info + "\npanic: bad page\n\ngoroutine 1 [running]:\ngo.etcd.io/bbolt.(*DB).open(0xc0, {0x1, 0x2})\n\t/src/db.go:1 +0x1\ncreated by main.main\n",
			"  panic: bad page", false,
		},
		"systemd": {"x.service: Failed at step EXEC spawning /opt/etcd\n", "  x.service: Failed at step EXEC spawning /opt/etcd", true},
	} {
		if got := Summarize(c.log); got.Tail != c.want || got.BlamesHost != c.blamesHost {
			t.Errorf("%s: got %+v, want %q and %t", name, got, c.want, c.blamesHost)
		}
	}
}

func TestSummaryIsBounded(t *testing.T) {
	tail := Summarize(strings.Repeat("x"+strings.Repeat("é", 1000)+"\n", 100) + "the end\n").Tail
	if len(tail) > logLines*(logLineWidth+10) || !utf8.ValidString(tail) || !strings.HasSuffix(tail, "the end") {
		t.Errorf("got %d bytes:\n%s", len(tail), tail)
	}
}

// FuzzLog checks that what an error quotes of a log is short and is indented.
func FuzzLog(f *testing.F) {
	f.Add(`{"level":"info","msg":"x"}` + "\n" + `{"level":"fatal","caller":"a.go","msg":"no space left"}` + "\npanic: x\n\ngoroutine 1\n" + strings.Repeat("é", logLineWidth))
	f.Fuzz(func(t *testing.T, text string) {
		log := Summarize(text)
		lines := slices.Collect(strings.Lines(log.Tail))
		unfit := func(line string) bool {
			return len(line) > logLineWidth+len("  ...\n") || !strings.HasPrefix(line, "  ")
		}
		if len(lines) > logLines || slices.ContainsFunc(lines, unfit) || len(lines) == 0 && !log.BlamesHost {
			t.Fatalf("got %+v", log)
		}
	})
}
