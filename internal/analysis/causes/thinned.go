package causes

import "slices"

// A thinned sample keeps evenly spaced values from a run of any length. Whenever it is full, it drops every other
// value, and takes half as many from then on. The zero value is ready.
type thinned[T any] struct {
	kept []T
	seen int64
	skip int64 // how many values are passed over for each that is kept: one less than a power of two
}

// sampleSize returns how many values each of so many samples keeps, so that a large robot takes little more memory
// than a small one.
func sampleSize(sharers int) int { return min(max(4096/sharers, 64), 512) }

// wants counts a value, and reports whether to pass it to keep.
func (t *thinned[T]) wants() bool {
	t.seen++
	return t.seen&t.skip == 0
}

// unwanted returns how many values will be passed over before the next that is kept.
func (t *thinned[T]) unwanted() int64 { return t.skip - t.seen&t.skip }

func (t *thinned[T]) keep(value T, most int) {
	t.kept = append(t.kept, value)
	if len(t.kept) < most || len(t.kept)%2 == 1 {
		return
	}
	half := len(t.kept) / 2
	for i := range half {
		t.kept[i] = t.kept[2*i+1]
	}
	t.kept = slices.Delete(t.kept, half, len(t.kept))
	t.skip = 2*t.skip + 1
}
