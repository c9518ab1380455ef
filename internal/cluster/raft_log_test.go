package cluster

import (
	"strings"
	"testing"
	"unicode"
)

// logOf reads a letter as a write and a digit as housekeeping. What follows a space is not marked as committed.
func logOf(first uint64, text string) (log RaftLog) {
	committed, rest, _ := strings.Cut(text, " ")
	for _, letter := range committed + rest {
		log.Entries = append(log.Entries, LogEntry{Term: 1, Sum: uint32(letter), Write: unicode.IsLetter(letter)})
	}
	log.Committed, log.End = first-1+uint64(len(committed)), LogEnd{Term: 1, Index: first - 1 + uint64(len(log.Entries))}
	return log
}

func TestWhatOneLogLacksOfAnother(t *testing.T) {
	reelected := logOf(1, "0a1b")
	reelected.Entries[2].Term, reelected.Entries[3].Term = 2, 2
	for what, c := range map[string]struct {
		log, other  RaftLog
		lacks       Shortfall
		contradicts bool
	}{
		"it is ahead":                       {logOf(1, "0abc"), logOf(1, "0ab"), Shortfall{}, false},
		"it is behind":                      {logOf(1, "0a"), logOf(1, "0abc"), Shortfall{Committed: true, Writes: 2}, false},
		"only by housekeeping":              {logOf(1, "0a"), logOf(1, "0a12"), Shortfall{Committed: true}, false},
		"only by the last write":            {logOf(1, "0a"), logOf(1, "0a b"), Shortfall{LastWrites: true}, false},
		"it has more, but not committed":    {logOf(1, "0a bc"), logOf(1, "0abc"), Shortfall{}, false},
		"the same term was used twice":      {logOf(1, "0axyz"), logOf(1, "0ab1"), Shortfall{Committed: true, Writes: 1}, true},
		"its tail was never committed":      {logOf(1, "0a xy"), logOf(1, "0a1"), Shortfall{Committed: true}, false},
		"the gap cannot be seen":            {logOf(1, "0a"), logOf(9, "12"), Shortfall{Committed: true, Writes: 1}, false},
		"they part before its file":         {logOf(4, "34"), logOf(1, "0ab12"), Shortfall{Committed: true, Writes: 1}, true},
		"its file begins later":             {logOf(9, "xy"), logOf(1, "0ab"), Shortfall{Unseen: true}, false},
		"the last write of another history": {logOf(1, "0a1"), logOf(1, "0a2 x"), Shortfall{Committed: true, Writes: 1}, true},
		"a higher term at a lower index":    {logOf(9, "xy"), reelected, Shortfall{Committed: true, Writes: 1, Unseen: true}, true},
	} {
		if lacks, contradicts := c.log.Lacks(c.other), c.log.Contradicts(c.other); lacks != c.lacks || contradicts != c.contradicts {
			t.Errorf("%s: it lacks %+v, and contradicts the other: %t", what, lacks, contradicts)
		}
	}
}
