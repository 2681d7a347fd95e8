// Package agentsock is the link to the agent on the same board, over a Unix socket.
//
// Each message is a kind, a length of four bytes with the high one first, and that many bytes.
// The client sends a batch or a request, and waits for its reply.
package agentsock

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// DefaultSocket is where the agent listens, unless JETLAG_AGENT names another place.
const DefaultSocket = "/run/jetlag/agent.sock"

// The kinds of message.
const (
	kindBatch   = 'B'
	kindRequest = 'Q'
	kindDone    = 'D' // with the reply to a request
	kindRefused = 'R' // the batch will never be taken; with the reason
	kindLater   = 'L' // the batch cannot be stored now; with the reason
)

const (
	retryEvery      = 500 * time.Millisecond
	exchangeTimeout = 30 * time.Second // for one message and its reply
)

// Link is the path of a socket.
type Link string

// Parse takes what follows "agent:", which may be nothing.
func Parse(path string) (Link, error) {
	const longestPath = 107 // sun_path
	path = cmp.Or(path, os.Getenv("JETLAG_AGENT"), DefaultSocket)
	if len(path) > longestPath {
		return "", fmt.Errorf("the path of the agent's socket has over %d bytes: give a shorter one", longestPath)
	}
	return Link(path), nil
}

func (l Link) String() string { return "agent:" + string(l) }

// IsOpen reports whether an agent listens, and lets this user in.
func (l Link) IsOpen() bool {
	conn, err := net.Dial("unix", string(l))
	return err == nil && conn.Close() == nil
}

func write(conn net.Conn, kind byte, body []byte) error {
	header := binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body)))
	message := net.Buffers{header, body}
	_, err := message.WriteTo(conn)
	return err
}

func read(conn net.Conn) (kind byte, body []byte, err error) {
	var header [5]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > link.MaxMessage {
		return 0, nil, errors.New("the message is too long")
	}
	body = make([]byte, size)
	_, err = io.ReadFull(conn, body)
	return header[0], body, err
}

// A client connects when it has something to say.
type client struct {
	Link
	conn net.Conn
}

func (c *client) connect(ctx context.Context) error {
	if c.conn != nil {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(c.Link))
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("no permission for %s: join its group, or use sudo", string(c.Link))
	}
	if err != nil {
		return fmt.Errorf("no agent listens at %s: start jetlag agent", string(c.Link))
	}
	c.conn = conn
	return nil
}

// exchange sends one message, and returns the reply. After an error, the next call connects anew.
func (c *client) exchange(ctx context.Context, kind byte, body []byte) (replyKind byte, reply []byte, err error) {
	if err := c.connect(ctx); err != nil {
		return 0, nil, err
	}
	conn := c.conn
	_ = conn.SetDeadline(time.Now().Add(exchangeTimeout)) // it fails only once closed, as will the write
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	if err = write(conn, kind, body); err == nil {
		replyKind, reply, err = read(conn)
	}
	if err != nil {
		_ = conn.Close()
		c.conn = nil
		return 0, nil, fmt.Errorf("the agent at %s has stopped answering", string(c.Link))
	}
	return replyKind, reply, nil
}

func (c *client) Call(ctx context.Context, request []byte) ([]byte, error) {
	kind, reply, err := c.exchange(ctx, kindRequest, request)
	if err == nil && kind != kindDone {
		return nil, errors.New(string(reply))
	}
	return reply, err
}

func (c *client) Close() error {
	if c.conn == nil {
		return nil
	}
	return c.conn.Close()
}

// Dial connects with the first request.
func (l Link) Dial(context.Context) (link.Caller, error) { return &client{Link: l}, nil }

// Send takes no requests, since the agent makes none.
func (l Link) Send(ctx context.Context, s link.Sender) error {
	c := &client{Link: l}
	defer c.Close()
	for ctx.Err() == nil {
		if p, ok := s.Outbox.Next(); ok {
			c.deliver(ctx, s, p)
			continue
		}
		select {
		case <-s.Outbox.Ready():
		case <-ctx.Done():
		}
	}
	return nil
}

// deliver offers a batch until the agent takes or refuses it. Only the first failure is reported.
func (c *client) deliver(ctx context.Context, s link.Sender, p record.Packed) {
	for attempt := 0; ; attempt++ {
		kind, why, err := c.exchange(ctx, kindBatch, p.Data)
		if kind == kindRefused {
			s.Refused(p.ID, string(why))
		}
		if kind == kindDone || kind == kindRefused {
			s.Heard()
			if attempt > 0 {
				s.Say("the agent takes batches again")
			}
			s.Outbox.Ack(p.ID)
			return
		}
		if attempt == 0 && ctx.Err() == nil {
			if err != nil {
				s.Say(err.Error())
			} else {
				s.Say("the agent cannot take batches now: " + string(why))
			}
		}
		if !mono.Sleep(ctx, retryEvery) {
			return
		}
	}
}
