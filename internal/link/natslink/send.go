package natslink

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link"
	"jetlag/internal/record"
)

// The window bounds what is sent and not acknowledged, and so what an urgent batch waits behind.
const (
	windowBatches = 64
	windowBytes   = 128 << 10
)

// ackTimeout is how long a message of a size may take to be answered.
func ackTimeout(size int) time.Duration { return 3*time.Second + transferTime(size) }

// A pendingBatch is a batch in the window.
type pendingBatch struct {
	record.Packed
	reply  string
	behind int // the bytes of answers that went out between the batch before it and this one
}

type sender struct {
	*Link
	link.Sender
	window []pendingBatch // the oldest first
	bytes  int
	count  uint64
	// failed is true from a failure until the next acknowledgement. Silence is then not put down to a slow link.
	failed bool
}

// Send acknowledges a batch only once JetStream has. After any trouble it connects anew, and sends its window again.
func (l *Link) Send(ctx context.Context, from link.Sender) error {
	s := &sender{Link: l, Sender: from}
	s.Board = nameOf(s.Board)
	if err := CheckName(s.Board); err != nil {
		return err
	}
	if l.board != "" {
		return errors.New("a URL to send to names no board: give the name with --board")
	}
	return keepTrying(ctx, s.Say, func(works func(string)) error {
		const fix = "give the enrolled name with --board, or enrol this one"
		conn, err := l.open(ctx, fmt.Sprintf("send as %q", s.Board), fix)
		if err != nil {
			return err
		}
		defer conn.close()
		err = s.serve(conn, func() { works("sending to " + l.Server()) })
		s.failed = true
		return conn.why(err)
	})
}

func (s *sender) serve(conn *session, works func()) error {
	// Nobody else can guess the inbox, and so nobody can aim a false acknowledgement at it.
	inbox := Acks(Token(s.Board), rand.Text()+".")
	acks := make(chan *nats.Msg, windowBatches)
	if _, err := conn.ChanSubscribe(inbox+"*", acks); err != nil {
		return err
	}
	answers := &answerer{Sender: s.Sender, conn: conn}
	if s.Answer != nil {
		stop, err := answers.start()
		if err != nil {
			return err
		}
		defer stop()
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	sent := 0                 // how many of the window have been published in this session
	oldestSince := time.Now() // since when the first of the window has waited
	for {
		if len(s.window) == 0 {
			oldestSince = time.Now()
		}
		for ; sent < len(s.window) || s.take(); sent++ {
			f := &s.window[sent]
			f.behind = int(min(answers.sent.Swap(0), 2*link.MaxMessage))
			s.count++
			f.reply = inbox + strconv.FormatUint(s.count, 36)
			if err := s.publish(conn, s.Board, f.Packed, f.reply); err != nil {
				return err
			}
		}
		select {
		case <-s.Outbox.Ready():
		case ack := <-acks:
			if err := s.checkAck(ack); err != nil {
				return err
			}
			at := slices.IndexFunc(s.window, func(f pendingBatch) bool { return f.reply == ack.Subject })
			if at < 0 {
				continue
			}
			if at == 0 {
				oldestSince = time.Now()
			}
			works()
			s.settle(at)
			sent--
		case <-tick.C:
			if err := s.checkWait(time.Since(oldestSince)); err != nil {
				return err
			}
		case <-conn.ctx.Done():
			return conn.ctx.Err()
		}
	}
}

// checkWait judges how long the oldest batch has waited. Buffers on the way hide how far a batch has got,
// so the broker counts as heard for as long as the slowest link would need for it.
func (s *sender) checkWait(waited time.Duration) error {
	if len(s.window) == 0 {
		s.Heard()
		return nil
	}
	size := s.window[0].behind + len(s.window[0].Data)
	if waited > ackTimeout(size) {
		return s.errSilent()
	}
	if waited < transferTime(size) && !s.failed {
		s.Heard()
	}
	return nil
}

// take adds a batch to the window, if there is room and a batch.
func (s *sender) take() bool {
	if len(s.window) >= windowBatches || s.bytes >= windowBytes {
		return false
	}
	p, ok := s.Outbox.Next()
	if ok {
		s.window = append(s.window, pendingBatch{Packed: p})
		s.bytes += len(p.Data)
	}
	return ok
}

func (s *sender) settle(at int) {
	p := s.window[at].Packed
	s.window = slices.Delete(s.window, at, at+1)
	s.bytes -= len(p.Data)
	s.failed = false
	s.Heard()
	s.Outbox.Ack(p.ID)
}

// publish sets no Nats-Msg-Id. All boards would share those, so that one could suppress another's batch.
func (l *Link) publish(conn *session, board string, p record.Packed, reply string) error {
	err := conn.PublishRequest(Subject(board, p), reply, p.Data)
	if errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("%s takes no batch of %d bytes: set its max_payload to 2MB", l.Server(), len(p.Data))
	}
	return err
}

func (l *Link) errSilent() error {
	return fmt.Errorf("%s does not answer: check the network, and that most of the cluster's servers are up",
		l.Server())
}

func (l *Link) errNoStream() error {
	return fmt.Errorf("%s has no stream for batches now: "+
		"start jetlag-hub for it, or wait for the cluster to elect a leader", l.Server())
}

// apiError is how JetStream says no.
type apiError struct {
	Code        int    `json:"err_code"`
	Description string `json:"description"`
}

func (l *Link) checkAck(m *nats.Msg) error {
	if len(m.Data) == 0 {
		return l.errNoStream()
	}
	var ack struct {
		Stream string
		Seq    uint64
		Error  apiError
	}
	if json.Unmarshal(m.Data, &ack) != nil || ack.Error != (apiError{}) || ack.Stream != Stream || ack.Seq == 0 {
		why := cmp.Or(ack.Error.Description, "the reply is not from jetlag's stream")
		return fmt.Errorf("%s cannot store batches now (%s): see its log, and its free space", l.Server(), why)
	}
	return nil
}
