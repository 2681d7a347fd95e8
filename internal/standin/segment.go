package standin

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// segment is System V shared memory that holds one T. It needs no file, descriptor or room in
// /dev/shm, and goes away with the last process that holds it. Untouched pages cost nothing.
type segment[T any] struct {
	id     int
	memory []byte
	value  *T
}

func newSegment[T any](owner *Credentials) (segment[T], error) {
	var s segment[T]
	var err error
	if s.id, err = unix.SysvShmGet(unix.IPC_PRIVATE, int(unsafe.Sizeof(*s.value)), unix.IPC_CREAT|0o600); err != nil {
		return s, fmt.Errorf("creating shared memory: %w; check the limits that ipcs -l shows", err)
	}
	if owner != nil {
		_, err = unix.SysvShmCtl(s.id, unix.IPC_SET, &unix.SysvShmDesc{Perm: unix.SysvIpcPerm{Uid: owner.UID, Gid: owner.GID, Mode: 0o600}})
	}
	if err == nil {
		s.memory, err = unix.SysvShmAttach(s.id, 0, 0)
	}
	// Linux lets processes attach a segment that is marked for removal.
	_, removeErr := unix.SysvShmCtl(s.id, unix.IPC_RMID, nil)
	if err = errors.Join(err, removeErr); err != nil {
		return s, errors.Join(fmt.Errorf("setting up shared memory: %w", err), s.detach())
	}
	s.value = (*T)(unsafe.Pointer(&s.memory[0]))
	return s, nil
}

// pageIn has the kernel allocate the memory now, so that the program's page faults are short.
func (s segment[T]) pageIn() {
	for offset := 0; offset < len(s.memory); offset += 4096 {
		atomic.LoadUint32((*uint32)(unsafe.Pointer(&s.memory[offset])))
	}
}

// deserted reports whether no other process is attached.
func (s segment[T]) deserted() bool {
	var status unix.SysvShmDesc
	_, err := unix.SysvShmCtl(s.id, unix.IPC_STAT, &status)
	return err == nil && status.Nattch <= 1
}

func (s segment[T]) detach() error {
	if s.memory == nil {
		return nil
	}
	return unix.SysvShmDetach(s.memory)
}
