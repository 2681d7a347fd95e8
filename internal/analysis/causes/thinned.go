package causes

// A thinned sample keeps evenly spaced values from a run of any length. Whenever it is full, it drops every other
// value, and takes half as many from then on. The zero value is ready.
type thinned[T any] struct {
	kept []T
	seen int64
	skip int64 // how many values are passed over for each that is kept: one less than a power of two
}

const mostKept = 512

// wants counts a value, and reports whether to pass it to keep.
func (t *thinned[T]) wants() bool {
	t.seen++
	return t.seen&t.skip == 0
}

func (t *thinned[T]) keep(value T) {
	t.kept = append(t.kept, value)
	if len(t.kept) < mostKept {
		return
	}
	for i := range mostKept / 2 {
		t.kept[i] = t.kept[2*i+1]
	}
	t.kept = t.kept[:mostKept/2]
	t.skip = 2*t.skip + 1
}
