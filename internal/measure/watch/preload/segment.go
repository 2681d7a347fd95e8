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
	s.Segment, err = shm.Create(int(unsafe.Sizeof(*s.value)), owner)
	if err != nil {
		return s, err
	}
	s.value = (*T)(unsafe.Pointer(&s.Memory[0]))
	return s, nil
}
