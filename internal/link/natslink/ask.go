package natslink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link"
)

// errorHeader stands in place of an answer that cannot be given.
const errorHeader = "Jetlag-Trouble"

// answer serves a board's requests until the session ends. Stop ends that, and waits.
func answer(conn *session, board string, serve func(context.Context, []byte) []byte) (stop func(), err error) {
	const mostAtOnce, mostWaiting = 4, 8
	requests := make(chan *nats.Msg, mostWaiting)
	if _, err := conn.ChanSubscribe(Requests(Token(board)), requests); err != nil {
		return nil, err
	}
	var servers sync.WaitGroup
	for range mostAtOnce {
		servers.Go(func() {
			for {
				select {
				case m := <-requests:
					// Another board can make the server publish here, by naming this subject for a reply.
					// Such a message has no reply subject of its own, and so is ignored.
					if strings.HasPrefix(m.Reply, Answers(Token(board), "")) && len(m.Data) <= link.MaxMessage {
						respond(m, serve(conn.ctx, m.Data))
					}
				case <-conn.ctx.Done():
					return
				}
			}
		})
	}
	return func() {
		conn.end(nil)
		servers.Wait()
	}, nil
}

func respond(m *nats.Msg, reply []byte) {
	if err := m.Respond(reply); errors.Is(err, nats.ErrMaxPayload) {
		const why = "the answer is too large for the broker: set its max_payload to 2MB"
		// If this is lost too, the caller gives up by itself.
		_ = m.RespondMsg(&nats.Msg{Header: nats.Header{errorHeader: {why}}})
	}
}

var errTimeout = errors.New("no reply in time")

// request sends something that asks for a reply at a subject, and waits for that.
func (s *session) request(ctx context.Context, reply string, wait time.Duration, send func() error) (*nats.Msg, error) {
	replies := make(chan *nats.Msg, 1)
	subscription, err := s.ChanSubscribe(reply, replies)
	if err != nil {
		return nil, s.why(err)
	}
	defer subscription.Unsubscribe() //nolint:errcheck // it fails only once the session has ended
	if err := send(); err != nil {
		return nil, s.why(err)
	}
	select {
	case m := <-replies:
		return m, nil
	case <-time.After(wait):
		return nil, errTimeout
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

const operatorsOnly = "use the file from jetlag-hub enrol --operator NAME"

type caller struct {
	*Link
	conn *session
}

// Dial connects to the broker. Whether the board is there shows with the first request.
func (l *Link) Dial(ctx context.Context) (link.Caller, error) {
	if l.board == "" {
		return nil, fmt.Errorf("name the board to ask, as in %s/BOARD", l.Server())
	}
	conn, err := l.open(ctx, "make requests of boards", operatorsOnly)
	if err != nil {
		return nil, err
	}
	return &caller{l, conn}, nil
}

func (c *caller) Call(ctx context.Context, request []byte) ([]byte, error) {
	const wait = time.Minute // a board answers within seconds, and the rest is for a slow network
	reply := Answers(Token(c.board), rand.Text())
	m, err := c.conn.request(ctx, reply, wait, func() error {
		return c.conn.PublishRequest(Requests(Token(c.board)), reply, request)
	})
	switch {
	case errors.Is(err, errTimeout):
		return nil, fmt.Errorf("%q did not answer within a minute: check its network", c.board)
	case err != nil:
		return nil, err
	case m.Header.Get("Status") == "503":
		return nil, fmt.Errorf("no agent called %q is connected to %s: "+
			"check the name, and that jetlag agent sends there", c.board, c.Server())
	case m.Header.Get(errorHeader) != "":
		return nil, errors.New(m.Header.Get(errorHeader))
	case len(m.Data) > link.MaxMessage:
		return nil, fmt.Errorf("the answer of %q is too long", c.board)
	}
	return m.Data, nil
}

func (c *caller) Close() error {
	c.conn.close()
	return nil
}
