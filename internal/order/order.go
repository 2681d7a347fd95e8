// Package order sorts by a comparison, stably, and finds percentiles. Package slices has a copy of its algorithms
// for each type that is sorted, and those came to half a megabyte of the binary.
package order

import (
	"iter"
	"slices"
	"sort"
)

// Sort is like [slices.SortStableFunc].
func Sort[T any](all []T, compare func(a, b T) int) {
	sort.SliceStable(all, func(i, j int) bool { return compare(all[i], all[j]) < 0 })
}

// Sorted is like [slices.SortedStableFunc].
func Sorted[T any](values iter.Seq[T], compare func(a, b T) int) []T {
	all := slices.Collect(values)
	Sort(all, compare)
	return all
}
