// Package ring is a queue of fixed-size values in shared memory, from one writer to one reader
// in another process. Neither side ever waits for the other, locks or allocates.
package ring

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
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
	id     ID
	memory []byte
	header *header
	values []T
}

// Create makes a ring. Its memory goes away with the last process that holds it, even if that is killed.
//
// The memory is a System V segment: a TK1 has no memfd, and a container may have no room in /dev/shm.
func Create[T any](capacity int) (*Ring[T], error) {
	var value T
	segment, err := unix.SysvShmGet(unix.IPC_PRIVATE, headerSize+capacity*int(unsafe.Sizeof(value)), unix.IPC_CREAT|0o600)
	if err != nil {
		return nil, fmt.Errorf("creating shared memory: %w; check the limits that ipcs -l shows", err)
	}
	r, err := Attach[T](ID{segment, capacity})
	// Linux lets processes attach a segment that is marked for removal.
	if _, removeErr := unix.SysvShmCtl(segment, unix.IPC_RMID, nil); err == nil && removeErr != nil {
		return nil, errors.Join(removeErr, r.Detach())
	}
	return r, err
}

// Attach opens a ring that another process has created.
func Attach[T any](id ID) (*Ring[T], error) {
	memory, err := unix.SysvShmAttach(id.Segment, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("attaching shared memory: %w", err)
	}
	r := &Ring[T]{id: id, memory: memory}
	var value T
	if id.Capacity < 1 || id.Capacity&(id.Capacity-1) != 0 || len(memory) != headerSize+id.Capacity*int(unsafe.Sizeof(value)) {
		return nil, errors.Join(fmt.Errorf("%d bytes are no ring of %d values of %T", len(memory), id.Capacity, value), r.Detach())
	}
	r.header = (*header)(unsafe.Pointer(&memory[0]))
	r.values = unsafe.Slice((*T)(unsafe.Pointer(&memory[headerSize])), id.Capacity)
	// Touch every page now, so that none faults while frames are timed.
	for offset := 0; offset < len(memory)-4; offset += 4096 {
		atomic.LoadUint32((*uint32)(unsafe.Pointer(&memory[offset])))
	}
	return r, nil
}

// ID returns what [Attach] needs.
func (r *Ring[T]) ID() ID { return r.id }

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
func (r *Ring[T]) Detach() error { return unix.SysvShmDetach(r.memory) }
