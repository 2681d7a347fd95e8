package natslink

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link"
)

// Every board of a name gets that name's requests. So a station first calls the roll, and then puts
// a line with one board's address before each request. An agent of release 1 finds both malformed.
const (
	rollCall      = "who"
	addressPrefix = "to "
)

// The headers of a board's replies.
const (
	fromHeader  = "Jetlag-From"    // its address
	sizeHeader  = "Jetlag-Size"    // on an empty message, which announces a long answer
	errorHeader = "Jetlag-Trouble" // in place of an answer that cannot be given
)

// longAnswer is the size from which an answer is announced, so that its caller waits for a slow link.
const longAnswer = 16 << 10

// An answerer serves a board's requests during one session.
type answerer struct {
	link.Sender
	conn *session
	sent atomic.Int64 // bytes of answers
}

func (a *answerer) address() string { return Token(a.Serial) + "/" + Token(a.Boot) }

// start serves until the session ends. Stop ends that, and waits.
func (a *answerer) start() (stop func(), err error) {
	const mostAtOnce, mostWaiting = 4, 8
	requests := make(chan *nats.Msg, mostWaiting)
	_, err = a.conn.Subscribe(Requests(Token(a.Board)), func(m *nats.Msg) {
		if !a.accept(m) {
			return
		}
		select {
		case requests <- m:
		default: // The caller gives up by itself.
		}
	})
	if err != nil {
		return nil, err
	}
	var servers sync.WaitGroup
	for range mostAtOnce {
		servers.Go(func() {
			for {
				select {
				case m := <-requests:
					a.answer(m, a.Answer(a.conn.ctx, m.Data))
				case <-a.conn.ctx.Done():
					return
				}
			}
		})
	}
	return func() {
		a.conn.end(nil)
		servers.Wait()
	}, nil
}

// accept reports whether a message is a request to this very board, and then takes the address off it.
// It answers a roll call itself, so that a busy board is not missed.
func (a *answerer) accept(m *nats.Msg) bool {
	// Another board can make the server publish here, by naming this subject for a reply.
	// Such a message has no reply subject of its own, and so is ignored.
	if !strings.HasPrefix(m.Reply, Answers(Token(a.Board), "")) {
		return false
	}
	if request, mine := bytes.CutPrefix(m.Data, []byte(addressPrefix+a.address()+"\n")); mine {
		m.Data = request
		return len(request) <= link.MaxMessage
	}
	if string(m.Data) == rollCall {
		a.tell(m, fromHeader, a.address())
	} else if !bytes.HasPrefix(m.Data, []byte(addressPrefix)) {
		a.tell(m, errorHeader, "this jetlag cannot tell boards of one name apart: upgrade it to the board's version")
	}
	return false
}

func (a *answerer) answer(m *nats.Msg, reply []byte) {
	if len(reply) > longAnswer {
		a.tell(m, sizeHeader, strconv.Itoa(len(reply)))
	}
	a.sent.Add(int64(len(reply)))
	err := m.RespondMsg(&nats.Msg{Header: nats.Header{fromHeader: {a.address()}}, Data: reply})
	if errors.Is(err, nats.ErrMaxPayload) {
		a.tell(m, errorHeader, "the answer is too large for the broker: set its max_payload to 2MB")
	}
}

// tell replies with one header, and no data. If that is lost, the caller gives up by itself.
func (a *answerer) tell(m *nats.Msg, key, value string) {
	header := nats.Header{fromHeader: {a.address()}}
	header.Set(key, value)
	_ = m.RespondMsg(&nats.Msg{Header: header})
}
