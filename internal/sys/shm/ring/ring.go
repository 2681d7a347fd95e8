// Package ring is a queue of fixed-size values in shared memory, from one writer to one reader
// in another process. Neither side ever waits for the other, locks or allocates.
package ring

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"jetlag/internal/sys/shm"
)

// header precedes the values. Each side's counter has a cache line of its own.
// The counters wrap, which is why the capacity is a power of two.
type header struct {
	written atomic.Uint32
	_       [124]byte
	read    atomic.Uint32
	_       [124]byte
	stop    atomic.Uint32
	_       [124]byte
}

const headerSize = int(unsafe.Sizeof(header{}))

// ID names a ring to another process.
type ID struct{ Segment, Capacity int }

// Ring is one process's end of a queue. T must hold no pointers.
type Ring[T any] struct {
	segment shm.Segment
	header  *header
	values  []T
}

func size[T any](capacity int) int {
	var value T
	return headerSize + capacity*int(unsafe.Sizeof(value))
}

// Create makes a ring. Its memory goes away with the last process that holds it, even if that is killed.
func Create[T any](capacity int) (*Ring[T], error) {
	segment, err := shm.Create(size[T](capacity))
	if err != nil {
		return nil, err
	}
	return newRing[T](segment, capacity)
}

// Attach opens a ring that another process has created.
func Attach[T any](id ID) (*Ring[T], error) {
	segment, err := shm.Attach(id.Segment)
	if err != nil {
		return nil, err
	}
	return newRing[T](segment, id.Capacity)
}

// newRing lays a ring over the segment. If that fails, it detaches the segment.
func newRing[T any](segment shm.Segment, capacity int) (*Ring[T], error) {
	memory := segment.Memory
	isPowerOfTwo := capacity > 0 && capacity&(capacity-1) == 0
	if !isPowerOfTwo || len(memory) != size[T](capacity) {
		err := fmt.Errorf("%d bytes are no ring of %d values of %T", len(memory), capacity, *new(T))
		return nil, errors.Join(err, segment.Detach())
	}
	segment.PageIn()
	return &Ring[T]{
		segment: segment,
		header:  (*header)(unsafe.Pointer(&memory[0])),
		values:  unsafe.Slice((*T)(unsafe.Pointer(&memory[headerSize])), capacity),
	}, nil
}

// ID returns what [Attach] needs.
func (r *Ring[T]) ID() ID { return ID{r.segment.ID, len(r.values)} }

// Len returns how many values wait to be read.
func (r *Ring[T]) Len() int {
	return int(min(r.header.written.Load()-r.header.read.Load(), uint32(len(r.values))))
}

// Room returns how many values can be written.
func (r *Ring[T]) Room() int { return len(r.values) - r.Len() }

// Write adds all the values, or none if they do not fit.
func (r *Ring[T]) Write(values ...T) bool {
	if len(values) > r.Room() {
		return false
	}
	written := r.header.written.Load()
	n := copy(r.values[written%uint32(len(r.values)):], values)
	copy(r.values, values[n:])
	r.header.written.Store(written + uint32(len(values)))
	return true
}

// Read moves as many values as there are, or as fit, into buffer, and returns that part of it.
func (r *Ring[T]) Read(buffer []T) []T {
	buffer = buffer[:min(len(buffer), r.Len())]
	read := r.header.read.Load()
	n := copy(buffer, r.values[read%uint32(len(r.values)):])
	copy(buffer[n:], r.values)
	r.header.read.Store(read + uint32(len(buffer)))
	return buffer
}

// Stop asks the other side to end.
func (r *Ring[T]) Stop() { r.header.stop.Store(1) }

// Stopped reports whether either side has called Stop.
func (r *Ring[T]) Stopped() bool { return r.header.stop.Load() != 0 }

// Detach gives up this end. The ring must not be used afterwards.
func (r *Ring[T]) Detach() error { return r.segment.Detach() }
