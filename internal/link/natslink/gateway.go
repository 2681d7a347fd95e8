package natslink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"jetlag/internal/record"
)

// Gateway is a link.Inbox that passes batches on to the broker, each in the name of its board.
type Gateway struct {
	ctx  context.Context
	link *Link
	say  func(string)

	mu       sync.Mutex
	unpacker record.Unpacker
	conn     *session
	failure  error // of the last try to connect
	failedAt time.Time
	said     string // the board of which the user has been told
}

// Gateway returns a gateway that is closed when the context ends. A broker that refuses
// the credentials is an error. One that cannot be reached is not, since it may come later.
func (l *Link) Gateway(ctx context.Context, say func(string)) (*Gateway, error) {
	g := &Gateway{ctx: ctx, link: l, say: say}
	if l.board != "" {
		return nil, errors.New("a URL to send to names no board: each board gives its own name")
	}
	if err, refused := errors.AsType[refusal](g.connect()); refused {
		return nil, err
	}
	return g, nil
}

func (g *Gateway) connect() error {
	if g.conn == nil && time.Since(g.failedAt) > time.Second {
		g.conn, g.failure = g.link.open(g.ctx, "send for this board", "name it in jetlag-hub enrol --gateway")
		if g.failure != nil {
			g.failedAt = time.Now()
		}
	}
	return g.failure
}

// Store returns once JetStream has acknowledged the batch.
// After an error, the board keeps the batch, unless that is bad.
func (g *Gateway) Store(board string, data []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.conn != nil && g.conn.ctx.Err() != nil {
		g.disconnect()
	}
	board = nameOf(board)
	b, err := g.unpacker.Unpack(data)
	if err != nil {
		return err
	}
	if err := CheckName(board); err != nil {
		return err
	}
	if err := g.connect(); err != nil {
		return err
	}
	if err := g.pass(board, b.Packed(data)); err != nil {
		g.disconnect()
		return fmt.Errorf("%q: %w", board, err)
	}
	if g.said != board {
		g.said = board
		g.say(fmt.Sprintf("passing the batches of %q on to %s", board, g.link.Server()))
	}
	return nil
}

// pass publishes a batch, and waits for its acknowledgement.
func (g *Gateway) pass(board string, p record.Packed) error {
	reply := Acks(Token(board), rand.Text())
	ack, err := g.conn.request(g.ctx, reply, ackTimeout(len(p.Data)), func() error {
		return g.link.publish(g.conn, board, p, reply)
	})
	if errors.Is(err, errTimeout) {
		return g.link.errSilent()
	}
	if err != nil {
		return err
	}
	return g.link.checkAck(ack)
}

func (g *Gateway) disconnect() {
	g.conn.close()
	g.conn = nil
	g.said = ""
}

// Held knows nothing, since a gateway may not read. The hub counts once what it gets twice.
func (*Gateway) Held(string, string) record.Spans { return nil }
