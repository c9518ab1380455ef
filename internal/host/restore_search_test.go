package host

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheSearchEndsAtTheRequestThatMakesTheRevision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// made[i] is the revision after i requests.
		made := []int64{0}
		for range rapid.IntRange(1, 8).Draw(t, "stretches") {
			oneIn := rapid.SampledFrom([]int{1, 2, 3, 20, 5000}).Draw(t, "one in")
			for i := range rapid.IntRange(1, 10_000).Draw(t, "requests") {
				made = append(made, made[len(made)-1])
				if i%oneIn == 0 {
					made[len(made)-1]++
				}
			}
		}
		wanted := rapid.Int64Range(1, made[len(made)-1]).Draw(t, "revision")
		search, at, rounds := revisionSearch{missing: wanted}, int64(0), 0
		for ; search.missing > 0; rounds++ {
			applied := min(search.step(), int64(len(made))-1-at)
			if search.keeps(applied, made[at+applied]-made[at]) {
				at += applied
			}
		}
		if first := int64(slices.Index(made, wanted)); at != first || rounds > 100 {
			t.Fatalf("it stops after request %d in %d rounds, and request %d makes the revision", at, rounds, first)
		}
	})
}
