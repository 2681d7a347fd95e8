package natslink

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// Receive stores all that the stream retains, of one board or of all, and then follows it.
//
// It asks for one message after another. That leaves nothing in the broker, and needs no permission that
// could change anything there. A direct get is faster, but names the subject in a header that a board can forge.
func (l *Link) Receive(ctx context.Context, to link.Receiver) error {
	const pollEvery = 250 * time.Millisecond
	if l.id != "" {
		return errors.New("only jetlag remote takes id=: receive gets the runs of every board of a name")
	}
	board := "*"
	if l.board != "" {
		board = Token(l.board)
	}
	var unpacker record.Unpacker
	subject := Batches(board, "*", "*", "*")
	from := uint64(1)
	caughtUp := to.CaughtUp // nil once it has been called
	var last *Stored        // when the receiving began; a busy fleet may never let the stream's end be reached
	return keepTrying(ctx, to.Say, func(works func(string)) error {
		conn, err := l.open(ctx, "read batches", operatorsOnly)
		if err != nil {
			return err
		}
		defer conn.close()
		if caughtUp != nil && last == nil {
			if last, err = l.get(conn, fmt.Appendf(nil, `{"last_by_subj":%q}`, subject)); err != nil {
				return err
			}
		}
		for {
			m, err := l.get(conn, NextRequest(subject, from))
			if err != nil {
				return err
			}
			if caughtUp != nil && (m == nil || last == nil || m.Seq > last.Seq) {
				caughtUp()
				caughtUp = nil
				continue // which ends here if the caller has ended the context
			}
			if m == nil {
				works("receiving from " + l.Server())
				mono.Sleep(conn.ctx, pollEvery) // If the session ends meanwhile, the next request says why.
				continue
			}
			name, _, err := Open(&unpacker, m.Subject, m.Data)
			if _, newer := errors.AsType[record.NewerFormatError](err); newer {
				// Waiting would let one board stop the rest. The batch stays in the stream for the next start.
				works("some batches are of a newer format, and are left out: upgrade jetlag, and receive again")
			} else if err == nil {
				if err := to.Inbox.Store(name, m.Data); err != nil && !link.IsRefusal(err) {
					return err
				}
			}
			from = m.Seq + 1
		}
	})
}

// Stored is a message in a stream.
type Stored struct {
	Subject string
	Seq     uint64
	Data    []byte
}

// NextRequest asks for the first message of a subject, from a place in its stream.
func NextRequest(subject string, from uint64) []byte {
	return fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q}`, from, subject)
}

// ParseStored reads the reply to a request for one message. It returns nil if there is no such message.
func ParseStored(reply []byte) (*Stored, error) {
	const noMessage = 10037
	var answer struct {
		Message *Stored
		Error   apiError
	}
	if json.Unmarshal(reply, &answer) != nil || answer.Message == nil && answer.Error.Code != noMessage {
		return nil, errors.New(cmp.Or(answer.Error.Description, "JetStream does not answer"))
	}
	return answer.Message, nil
}

// get asks the stream for one message. It returns nil if there is no such message.
func (l *Link) get(conn *session, request []byte) (*Stored, error) {
	reply := Readings(rand.Text())
	m, err := conn.request(conn.ctx, reply, 30*time.Second, func() error {
		return conn.PublishRequest(GetMessage(Stream), reply, request)
	})
	if errors.Is(err, errTimeout) {
		return nil, l.errSilent()
	}
	if err != nil {
		return nil, err
	}
	stored, err := ParseStored(m.Data)
	if err != nil {
		return nil, fmt.Errorf("%s cannot give batches now (%w): check that jetlag-hub runs for it", l.Server(), err)
	}
	return stored, nil
}
