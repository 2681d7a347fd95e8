package evidence

import (
	"bytes"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/procstat"
)

// A procFile stays open, which makes each reading one system call.
// gopsutil would open and parse much more, fifty times a second.
type procFile int

const absent procFile = -1

func openProc(path string) procFile {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return absent
	}
	return procFile(fd)
}

// read returns nothing if the file is absent, or its thread has gone.
func (f procFile) read(buffer []byte) []byte {
	n, _ := unix.Pread(int(f), buffer, 0)
	return buffer[:max(n, 0)]
}

func closeProc(files ...procFile) {
	for _, f := range files {
		if f != absent {
			_ = unix.Close(int(f))
		}
	}
}

// numberAfter returns the number that follows a label, or -1.
func numberAfter(text []byte, label string) int64 {
	_, rest, found := bytes.Cut(text, []byte(label))
	if !found {
		return -1
	}
	return procstat.Word(rest, 0)
}

// microseconds keeps an unknown time negative.
func microseconds(nanoseconds int64) int64 {
	if nanoseconds < 0 {
		return -1
	}
	return nanoseconds / 1000
}
