package keyspace

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAPrefixRangeHoldsExactlyTheKeysWithThePrefix(t *testing.T) {
	text := func(least int) *rapid.Generator[[]byte] {
		return rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 'a', 'b', 0xfe, 0xff}), least, 3)
	}
	rapid.Check(t, func(t *rapid.T) {
		prefix, key := string(text(0).Draw(t, "prefix")), string(text(1).Draw(t, "key"))
		r := WithPrefix(prefix)
		if holds := key >= r.Start && (r.End == Unbounded || key < r.End); holds != strings.HasPrefix(key, prefix) {
			t.Fatalf("the range is from %q to %q", r.Start, r.End)
		}
		if back, is := r.Prefix(); !is || back != prefix {
			t.Fatalf("it reads back as %q, %t", back, is)
		}
	})
}
