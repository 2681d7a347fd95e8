package notify

import (
	"errors"
	"iter"
	"os"

	"golang.org/x/sys/unix"
)

const (
	longestText     = 4096 // systemd drops a longer message
	mostDescriptors = 253  // the kernel passes no more at once
)

// A message is one datagram.
type message struct {
	text        string
	descriptors []int       // for systemd to keep, or to close as a sign that it has caught up
	sender      *unix.Ucred // nil if the socket does not tell
}

// receive yields a socket's messages until that is shut down. Each one's descriptors are closed after its turn.
func receive(socket int) iter.Seq[message] {
	return func(yield func(message) bool) {
		text := make([]byte, longestText+1)
		control := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4*mostDescriptors))
		for more := true; more; {
			n, controlSize, _, _, err := unix.Recvmsg(socket, text, control, unix.MSG_CMSG_CLOEXEC)
			if errors.Is(err, unix.EINTR) {
				continue
			}
			if err != nil || n+controlSize == 0 {
				return
			}
			m := message{text: string(text[:n])}
			m.readControl(control[:controlSize])
			if n > 0 && n <= longestText {
				more = yield(m)
			}
			for _, fd := range m.descriptors {
				_ = unix.Close(fd) // it is a copy
			}
		}
	}
}

func (m *message) readControl(control []byte) {
	parts, _ := unix.ParseSocketControlMessage(control) // the kernel has written it
	for _, part := range parts {
		if sender, err := unix.ParseUnixCredentials(&part); err == nil {
			m.sender = sender
		}
		if descriptors, err := unix.ParseUnixRights(&part); err == nil {
			m.descriptors = append(m.descriptors, descriptors...)
		}
	}
}

// send drops a message that cannot be sent, since there is no way to tell its sender.
func (m message) send(socket int, to unix.Sockaddr) {
	var control []byte
	if len(m.descriptors) > 0 {
		control = unix.UnixRights(m.descriptors...)
	}
	for errors.Is(unix.Sendmsg(socket, []byte(m.text), control, to, unix.MSG_NOSIGNAL), unix.EINTR) {
		continue
	}
}

// sendToSystemd looks the address up each time, so it outlasts a restart of systemd.
func (m message) sendToSystemd() {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(socket)
	m.send(socket, &unix.SockaddrUnix{Name: os.Getenv(socketVariable)})
}
