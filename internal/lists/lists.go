// Package lists has the few operations on slices that the standard library lacks. None changes its argument.
package lists

import (
	"cmp"
	"slices"
	"sync"
)

// Filter gives the items that keep accepts.
func Filter[Item any](items []Item, keep func(Item) bool) (kept []Item) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map converts each item.
func Map[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Find points to the first item that matches, or is nil.
func Find[Item any](items []Item, matches func(Item) bool) *Item {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return &items[i]
	}
	return nil
}

// All reports whether every item matches, which holds for an empty list.
func All[Item any](items []Item, matches func(Item) bool) bool {
	return !slices.ContainsFunc(items, func(item Item) bool { return !matches(item) })
}

// Without gives the items that are not among the others.
func Without[Item comparable](items, others []Item) []Item {
	return Filter(items, func(item Item) bool { return !slices.Contains(others, item) })
}

// Common gives the items that are also among the others.
func Common[Item comparable](items, others []Item) []Item {
	return Without(items, Without(items, others))
}

// Union gives each item of the lists once, sorted.
func Union[Item cmp.Ordered](lists ...[]Item) []Item {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// TrueFirst compares two conditions for sorting, so that an item for which it holds comes first.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// InParallel is Map with every item converted at once. It keeps the order.
func InParallel[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	var converting sync.WaitGroup
	for i, item := range items {
		converting.Go(func() { converted[i] = convert(item) })
	}
	converting.Wait()
	return converted
}
