package preload

import (
	"unsafe"

	"jetlag/internal/sys/shm"
)

// segment is shared memory that holds one T.
type segment[T any] struct {
	shm.Segment
	value *T
}

func newSegment[T any](owner *shm.Owner) (s segment[T], err error) {
	if s.Segment, err = shm.Create(int(unsafe.Sizeof(*s.value)), owner); err == nil {
		s.value = (*T)(unsafe.Pointer(&s.Memory[0]))
	}
	return s, err
}
