package stats

import (
	"cmp"
	"slices"
)

// Select returns the value that would be at an index, were the values sorted. It overwrites them, and is several times
// as fast as sorting. None may be NaN.
func Select[T cmp.Ordered](values []T, index int) T {
	for len(values) > 1 {
		pivot := values[len(values)/2]
		less, equal := partition(values, pivot)
		switch {
		case index < less:
			values = values[:less]
		case index < less+equal:
			return pivot
		default:
			values = slices.DeleteFunc(values[less:], func(value T) bool { return value == pivot })
			index -= less + equal
		}
	}
	return values[0]
}

// partition puts first the values that are less than the pivot. It counts those, and the ones that equal it.
// It swaps every value, since a branch on each would be guessed wrong half of the time.
func partition[T cmp.Ordered](values []T, pivot T) (less, equal int) {
	for i, value := range values {
		values[i] = values[less]
		values[less] = value
		if value < pivot {
			less++
		}
		if value == pivot {
			equal++
		}
	}
	return less, equal
}
