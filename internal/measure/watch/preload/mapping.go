package preload

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"
)

var errDamaged = errors.New("it is not what the preload library writes")

// versionError is the layout version of a file that cannot be read.
type versionError uint32

func (v versionError) Error() string {
	return fmt.Sprintf("its library has layout version %d, and this jetlag reads version %d", uint32(v), layoutVersion)
}

// openIn opens a file in a folder that the program can write to. It follows no link, and a pipe does not block it.
func openIn(dir *os.File, name string, flags int) (*os.File, error) {
	flags |= unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Openat(int(dir.Fd()), name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// mapFile maps a file that holds a T, which begins with a header. Only [survive] makes it safe to touch.
func mapFile[T any](file *os.File) (*T, error) {
	var status unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &status); err != nil {
		return nil, err
	}
	// With a second link, it might be a file that the program itself could not write to.
	if status.Mode&unix.S_IFMT != unix.S_IFREG || status.Nlink > 1 {
		return nil, errDamaged
	}
	var h header
	if _, err := file.ReadAt(bytesOf(&h), 0); err != nil || h.magic != magic {
		return nil, errDamaged
	}
	if h.version != layoutVersion {
		return nil, versionError(h.version)
	}
	var value *T
	size := int(unsafe.Sizeof(*value))
	if status.Size != int64(size) {
		return nil, errDamaged
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*T)(unsafe.Pointer(&memory[0])), nil
}

func unmap[T any](value *T) {
	_ = unix.Munmap(bytesOf(value)) // it fails only for memory that mapFile did not return
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// survive runs a function that touches mapped files. It returns false if one of them had been cut short.
func survive(touch func()) (whole bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		problem := recover()
		if _, isFault := problem.(interface{ Addr() uintptr }); problem != nil && !isFault {
			panic(problem)
		}
	}()
	touch()
	return true
}

// tryLock reports whether it got a lock on a file, which it then keeps until the file is closed.
func tryLock(file *os.File, how int) bool { return unix.Flock(int(file.Fd()), how|unix.LOCK_NB) == nil }
