// Package agentsock is the link to the agent on the same board, over a Unix socket.
//
// Each message is a kind, a length of four bytes with the high one first, and that many bytes.
// The client sends batches or a request, and gets a reply to each, in order.
package agentsock

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"jetlag/internal/link"
)

// defaultSocket is where the agent listens, below the board's root.
const defaultSocket = "/run/jetlag/agent.sock"

// The kinds of message.
const (
	kindBatch   = 'B'
	kindRequest = 'Q'
	kindDone    = 'D' // the batch is on the disk; or with the reply to a request
	kindRefused = 'R' // the batch will never be taken; with the reason
	kindLater   = 'L' // the batch cannot be stored now; with the reason
)

// Link is the path of a socket. An empty one is the board's own.
type Link string

// Local returns the link to this board's agent, which JETLAG_AGENT may name.
func Local() Link { return Link(os.Getenv("JETLAG_AGENT")) }

// Parse takes what follows "agent:", which may be nothing.
func Parse(path string) (Link, error) {
	l := cmp.Or(Link(path), Local())
	return l, l.check()
}

// Under moves the board's own socket to where the board's files are. One that was named stays where it is.
func (l Link) Under(root string) Link { return cmp.Or(l, Link(filepath.Join(root, defaultSocket))) }

// Path returns that of the socket.
func (l Link) Path() string { return string(l.Under("/")) }

func (l Link) String() string { return "agent:" + l.Path() }

func (l Link) check() error {
	const longestPath = 107 // sun_path
	if len(l) > longestPath {
		return fmt.Errorf("the path of the agent's socket has over %d bytes: give a shorter one", longestPath)
	}
	return nil
}

// IsOpen reports whether an agent listens, and lets this user in.
func (l Link) IsOpen() bool {
	conn, err := net.Dial("unix", l.Path())
	if err != nil {
		return isBusy(err)
	}
	return conn.Close() == nil
}

// isBusy reports whether connecting failed only because too many others are waiting to be accepted.
func isBusy(err error) bool { return errors.Is(err, syscall.EAGAIN) }

// hasRoom reports whether another batch may join a group of so many, with so many bytes.
func hasRoom(batches, bytes int) bool { return batches < 64 && bytes < 256<<10 }

type message struct {
	kind byte
	body []byte
}

func write(conn net.Conn, messages []message) error {
	var parts net.Buffers
	for _, m := range messages {
		parts = append(parts, binary.BigEndian.AppendUint32([]byte{m.kind}, uint32(len(m.body))), m.body)
	}
	_, err := parts.WriteTo(conn)
	return err
}

func read(in io.Reader) (message, error) {
	var header [5]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return message{}, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > link.MaxMessage {
		return message{}, errors.New("the message is too long")
	}
	m := message{kind: header[0], body: make([]byte, size)}
	_, err := io.ReadFull(in, m.body)
	return m, err
}
