package agentsock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	retryEvery      = 500 * time.Millisecond
	exchangeTimeout = 30 * time.Second // for some messages and their replies
	// gatherFor lets the batches of one second go together, since each group costs the agent a sync.
	gatherFor = 50 * time.Millisecond
)

// A client connects when it has something to say.
type client struct {
	Link
	conn net.Conn
}

func (c *client) connect(ctx context.Context) error {
	if c.conn != nil {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Path())
	for isBusy(err) && mono.Sleep(ctx, time.Millisecond) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", c.Path())
	}
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("no permission for %s: join its group, or use sudo", c.Path())
	}
	if err != nil {
		return fmt.Errorf("no agent listens at %s: start jetlag agent", c.Path())
	}
	c.conn = conn
	return nil
}

// exchange sends messages, and returns a reply for each. After an error, the next call connects anew.
func (c *client) exchange(ctx context.Context, messages []message) ([]message, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	conn := c.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	replies := make([]message, len(messages))
	err := write(conn, messages)
	for i := 0; i < len(replies) && err == nil; i++ {
		replies[i], err = read(conn)
	}
	if err != nil {
		_ = conn.Close()
		c.conn = nil
		return nil, fmt.Errorf("the agent at %s has stopped answering", c.Path())
	}
	return replies, nil
}

func (c *client) Call(ctx context.Context, request []byte) ([]byte, error) {
	replies, err := c.exchange(ctx, []message{{kindRequest, request}})
	if err != nil {
		return nil, err
	}
	if replies[0].kind != kindDone {
		return nil, errors.New(string(replies[0].body))
	}
	return replies[0].body, nil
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
		if group := nextGroup(s.Outbox); len(group) > 0 {
			c.deliver(ctx, s, group)
			continue
		}
		select {
		case <-s.Outbox.Ready():
			mono.Sleep(ctx, gatherFor)
		case <-ctx.Done():
		}
	}
	return nil
}

func nextGroup(box link.Outbox) (group []record.Packed) {
	for size := 0; hasRoom(len(group), size); {
		p, ok := box.Next()
		if !ok {
			break
		}
		group = append(group, p)
		size += len(p.Data)
	}
	return group
}

// deliver offers batches until the agent has taken or refused each. Only the first failure is reported.
func (c *client) deliver(ctx context.Context, s link.Sender, group []record.Packed) {
	wasConnected := c.conn != nil
	group, err := c.offer(ctx, s, group)
	if wasConnected && c.conn == nil {
		group, err = c.offer(ctx, s, group) // the agent may only have given an idle connection's seat away
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	s.Say(err.Error())
	for mono.Sleep(ctx, retryEvery) {
		if group, err = c.offer(ctx, s, group); err == nil {
			s.Say("the agent takes batches again")
			return
		}
	}
}

// offer returns the batches that must be offered again, and why.
func (c *client) offer(ctx context.Context, s link.Sender, group []record.Packed) (left []record.Packed, _ error) {
	var messages []message
	for _, p := range group {
		messages = append(messages, message{kindBatch, p.Data})
	}
	replies, err := c.exchange(ctx, messages)
	if err != nil {
		return group, err
	}
	for i, reply := range replies {
		if reply.kind != kindDone && reply.kind != kindRefused {
			left = append(left, group[i])
			err = fmt.Errorf("the agent cannot take batches now: %s", reply.body)
			continue
		}
		if reply.kind == kindRefused {
			s.Refused(group[i].ID, string(reply.body))
		}
		s.Heard()
		s.Outbox.Ack(group[i].ID)
	}
	return left, err
}
