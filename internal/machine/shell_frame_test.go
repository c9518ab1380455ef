package machine

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

func TestUnwrapWhereverTheStreamBreaks(t *testing.T) {
	f := newFrame()
	almostMark := f.mark()[:len(f.mark())-1]
	output := slices.Concat([]byte("a\x00\n"), almostMark, []byte("?"), almostMark)
	stream := slices.Concat([]byte("motd"), almostMark, f.mark(), output, f.mark(), []byte("42\n"))

	for cut := range len(stream) {
		var got bytes.Buffer
		split := io.MultiReader(bytes.NewReader(stream[:cut]), bytes.NewReader(stream[cut:]), bytes.NewReader([]byte("logout")))
		if status, err := f.unwrap(split, io.Discard, &got); err != nil || status != 42 || !bytes.Equal(got.Bytes(), output) {
			t.Errorf("split at %d: got %q, %d, %v", cut, &got, status, err)
		}
		_, err := f.unwrap(iotest.OneByteReader(bytes.NewReader(stream[:cut])), io.Discard, io.Discard)
		if !errors.Is(err, errNeverOpened) && !errors.Is(err, errNeverClosed) {
			t.Errorf("ended at %d: got %v", cut, err)
		}
	}
}

// FuzzFrame checks that a command's output comes through whole, whatever surrounds it and wherever reads end.
func FuzzFrame(f *testing.F) {
	framed := frame{token: "TOKEN"}
	f.Add([]byte("motd\x1eTOK"), []byte("a\x00\n\x1eTOKE\x1e"), uint8(42), uint8(3))
	f.Fuzz(func(t *testing.T, noise, output []byte, status, readSize uint8) {
		if bytes.Contains(noise, framed.mark()) || bytes.Contains(output, framed.mark()) {
			t.Skip("a real token is random")
		}
		var reads []io.Reader
		for part := range slices.Chunk(slices.Concat(noise, framed.mark(), output, framed.mark(), []byte{'0' + status%10, '\n'}, noise), int(readSize)+1) {
			reads = append(reads, bytes.NewReader(part))
		}
		var got bytes.Buffer
		if code, err := framed.unwrap(io.MultiReader(reads...), io.Discard, &got); err != nil || code != int(status%10) || !bytes.Equal(got.Bytes(), output) {
			t.Fatalf("got %q, %d, %v", &got, code, err)
		}
	})
}
