package preload

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A line is a connection whose message has not come yet. The stand-in connects before it makes its file.
type line struct {
	fd    int
	since time.Duration
}

// An arrival is a message with its file, which may be nil, and with what the kernel says of its sender.
type arrival struct {
	handover

	file *os.File
	peer unix.Ucred
}

// A receiver takes the messages that come to a meeting's socket, and never waits for one.
type receiver struct {
	listener int
	lines    []line
}

// receive passes on each message that has come. Of one process, they come in the order in which they were sent.
func (r *receiver) receive(now time.Duration, take func(*arrival)) {
	const mostLines, mostAtOnce, longestSilence = 256, 4096, time.Minute
	r.lines = slices.DeleteFunc(r.lines, func(l line) bool { return l.read(take, now-l.since > longestSilence) })
	// An accept that finds nobody costs far more than this, since the kernel makes the socket first.
	if n, err := unix.Poll([]unix.PollFd{{Fd: int32(r.listener), Events: unix.POLLIN}}, 0); n == 0 && err == nil {
		return
	}
	for range mostAtOnce {
		fd, _, err := unix.Accept4(r.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			return
		}
		// A process that has connected again has sent on its earlier line since that was read.
		r.lines = append(r.lines, line{fd, now})
		excess := len(r.lines) - mostLines
		r.lines = slices.DeleteFunc(r.lines, func(l line) bool {
			excess--
			return l.read(take, excess >= 0)
		})
	}
}

// read reports whether the line is closed now. A stand-in whose line is closed too early sends its file again.
func (l line) read(take func(*arrival), lastChance bool) (closed bool) {
	var a arrival
	rights := make([]byte, unix.CmsgSpace(4))
	n, rightsSize, _, _, err := unix.Recvmsg(l.fd, bytesOf(&a.handover), rights, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EAGAIN) && !lastChance {
		return false
	}
	defer unix.Close(l.fd)
	if err != nil {
		return true
	}
	a.file = fileIn(rights[:rightsSize])
	peer, err := unix.GetsockoptUcred(l.fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && n > 0 && a.header.magic == magic {
		a.peer = *peer
		take(&a)
	}
	if a.file != nil {
		_ = a.file.Close() // it was not written to
	}
	return true
}

// fileIn returns the first descriptor of a message, if that is of a file in memory. Any other could make a reader wait.
func fileIn(rights []byte) (file *os.File) {
	messages, _ := unix.ParseSocketControlMessage(rights) // the kernel wrote them
	for _, m := range messages {
		fds, _ := unix.ParseUnixRights(&m)
		for _, fd := range fds {
			var fs unix.Statfs_t
			if file == nil && unix.Fstatfs(fd, &fs) == nil && fs.Type == unix.TMPFS_MAGIC {
				file = os.NewFile(uintptr(fd), "")
			} else {
				_ = unix.Close(fd) // it was not written to
			}
		}
	}
	return file
}

func (r *receiver) close() {
	for _, l := range r.lines {
		_ = unix.Close(l.fd) // nothing was sent
	}
	r.lines = nil
}
