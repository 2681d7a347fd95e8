// Package link says what every way of moving batches has in common. A board sends from an outbox, and
// answers requests. A station receives into an inbox, or makes requests. docs/reference/link.md describes it.
package link

import (
	"context"
	"errors"

	"jetlag/internal/record"
)

// Link is a way to another jetlag. It opens nothing until it is used, and is used for one thing at a time.
type Link interface {
	// Send delivers each batch at least once, and reconnects by itself. It returns nil soon after the context
	// ends, however blocked the line is, and an error before that only if trying again cannot help.
	Send(context.Context, Sender) error
	// Receive is the other end of Send, and returns likewise.
	Receive(context.Context, Receiver) error
	// Dial prepares to make requests of the board at the other end.
	Dial(context.Context) (Caller, error)
	// String returns the URL, without any secret.
	String() string
}

// Outbox holds the batches that are to be sent. One goroutine calls Next.
type Outbox interface {
	// Next hands out the most urgent batch that it has not yet, without waiting. The link keeps that until it is
	// acknowledged, across reconnections too. It asks only when it can send, so that what is urgent can overtake.
	Next() (record.Packed, bool)
	// Ready gets a value when Next may have more.
	Ready() <-chan struct{}
	// Ack is called once for each batch from Next, when the other end has stored it, or has refused it for good.
	Ack(record.ID)
}

// Sender is the board's end. Only Answer may be nil.
type Sender struct {
	Board string // its name
	// Serial and Boot tell it from other boards of that name, when a station asks. Either may be empty.
	Serial, Boot string
	Outbox       Outbox
	// Answer serves a request within seconds, and may be called from several goroutines.
	// A link never repeats a request.
	Answer func(ctx context.Context, request []byte) (reply []byte)
	// Heard is called at least once a second while the other end takes data, or would.
	Heard func()
	// Refused is told of a batch that the other end will never take, before that is acknowledged.
	Refused func(id record.ID, why string)
	// Say is told of each change in the link's state, once, in words for the user and with the fix.
	Say func(string)
}

// Inbox keeps what arrives. It may be called from several goroutines, and trusts none of its arguments.
type Inbox interface {
	// Store returns once the batch is safe from a power cut; one that it already has is no error. After
	// an error of which [IsRefusal] is false, the batch must be offered again later. It does not keep data.
	Store(board string, data []byte) error
	// Held returns the batches of a run that need not be sent, as far as that is known.
	Held(board, run string) record.Spans
}

// IsRefusal reports whether an inbox will never take the batch that gave this error.
// A newer format is no refusal: the batch must wait until the station is upgraded.
func IsRefusal(err error) bool { return errors.Is(err, record.ErrBadBatch) }

// Receiver is the station's end.
type Receiver struct {
	Inbox Inbox
	Say   func(string) // as a sender's
	// CaughtUp is called once all is stored that a hub held when the receiving began. It may be nil.
	CaughtUp func()
}

// MaxMessage bounds a request, and a reply: one batch, and something about it.
const MaxMessage = record.MaxBatchSize + 4096

// Caller makes one request at a time.
type Caller interface {
	// Call waits for as long as the context lasts and the board shows life.
	Call(ctx context.Context, request []byte) (reply []byte, err error)
	Close() error
}
