package quorum

import "testing"

func TestTolerated(t *testing.T) {
	for tally, want := range map[Tally]int{{1, 1}: 0, {2, 2}: 0, {2, 1}: -1, {3, 3}: 1, {3, 2}: 0, {4, 4}: 1, {4, 2}: -1, {5, 5}: 2, {9, 9}: 4} {
		if got := tally.Tolerated(); got != want {
			t.Errorf("%+v: got %d, want %d", tally, got, want)
		}
	}
}
