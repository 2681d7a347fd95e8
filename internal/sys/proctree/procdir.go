package proctree

import (
	"bytes"
	"encoding/binary"
	"iter"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/procstat"
)

// procDir is where procfs is mounted.
type procDir string

func (d procDir) path(pid int, file string) string {
	return string(d) + "/" + strconv.Itoa(pid) + "/" + file
}

// read reports false if the process has gone. It takes three system calls, where os.ReadFile takes ten.
func (d procDir) read(pid int) (Process, bool) {
	fd, err := unix.Open(d.path(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Process{}, false
	}
	defer unix.Close(fd)
	var text [2048]byte
	n, err := unix.Read(fd, text[:])
	if err != nil {
		return Process{}, false
	}
	stat := procstat.Parse(text[:n])
	const dead = 'X' // its parent is taking its exit status
	return newProcess(pid, stat), stat.State != 0 && stat.State != dead
}

// environment returns nothing if it cannot be read.
func (d procDir) environment(pid int) []byte {
	text, _ := os.ReadFile(d.path(pid, "environ"))
	return text
}

// list yields each pid with the inode number of its folder, for which package os would need a system call each.
func (d procDir) list() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		fd, err := unix.Open(string(d), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return
		}
		defer unix.Close(fd)
		var buffer [8192]byte
		for {
			n, err := unix.Getdents(fd, buffer[:])
			if err != nil || n == 0 {
				return
			}
			for entries := buffer[:n]; len(entries) > 0; {
				name, inode, rest := cutEntry(entries)
				entries = rest
				if pid, err := strconv.Atoi(string(name)); err == nil && !yield(pid, inode) {
					return
				}
			}
		}
	}
}

// cutEntry splits off the first of the entries that getdents64(2) returned.
func cutEntry(entries []byte) (name []byte, inode uint64, rest []byte) {
	const (
		lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
		nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
	)
	length := binary.NativeEndian.Uint16(entries[lengthAt:])
	name, _, _ = bytes.Cut(entries[nameAt:length], []byte{0})
	return name, binary.NativeEndian.Uint64(entries), entries[length:]
}
