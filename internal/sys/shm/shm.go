// Package shm is memory that processes share. It is System V's, which needs no file, descriptor or room in /dev/shm:
// a TK1 has no memfd, and a container may have no such room.
package shm

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Segment is one process's view of the memory. Untouched pages cost nothing.
type Segment struct {
	ID     int
	Memory []byte
}

// Create makes a segment for this user.
// It goes away with the last process that holds it, even if that is killed.
func Create(size int) (s Segment, err error) {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|0o600)
	if err != nil {
		return s, fmt.Errorf("creating shared memory: %w; check the limits that ipcs -l shows", err)
	}
	s, err = Attach(id)
	// The segment is marked for removal whatever happened. Linux still lets other processes attach it.
	_, removeErr := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	if err = errors.Join(err, removeErr); err != nil {
		return Segment{}, errors.Join(fmt.Errorf("setting up shared memory: %w", err), s.Detach())
	}
	return s, nil
}

// Attach opens a segment that another process has created.
func Attach(id int) (Segment, error) {
	memory, err := unix.SysvShmAttach(id, 0, 0)
	if err != nil {
		return Segment{}, fmt.Errorf("attaching shared memory: %w", err)
	}
	return Segment{id, memory}, nil
}

// PageIn has the kernel allocate the memory now, so that frames do not pay for it.
func (s Segment) PageIn() {
	for offset := 0; offset+4 <= len(s.Memory); offset += 4096 {
		atomic.LoadUint32((*uint32)(unsafe.Pointer(&s.Memory[offset])))
	}
}

// Detach gives up this view, which must not be used afterwards.
func (s Segment) Detach() error {
	if s.Memory == nil {
		return nil
	}
	return unix.SysvShmDetach(s.Memory)
}
