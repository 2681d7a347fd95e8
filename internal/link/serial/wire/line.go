// Package wire is the link over a byte stream that is slow, and loses, spoils and invents bytes.
// docs/reference/serial.md defines the protocol.
package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"jetlag/internal/sys/mono"
)

// Line is a byte stream with the methods of a link: Send, Receive and Dial.
type Line struct {
	Name string // for messages
	Baud int    // about how fast it is; a byte takes ten bits
	// Open is called again after each failure, unless that is a [PermanentError].
	// Closing must end a blocked Read or Write.
	Open func() (io.ReadWriteCloser, error)
}

// PermanentError is a failure to open that trying again cannot mend.
type PermanentError struct{ Err error }

func (h PermanentError) Error() string { return h.Err.Error() }
func (h PermanentError) Unwrap() error { return h.Err }

const reopenEvery = time.Second

// timeFor returns how long the line takes for some bytes.
func (l Line) timeFor(bytes int) time.Duration {
	return time.Duration(bytes) * 10 * time.Second / time.Duration(l.Baud)
}

// mostInFlight is how many bytes may be under way. It is all that the buffers on the way can hold
// in front of something urgent: half a second, but enough for a slow line never to stand still.
func (l Line) mostInFlight() int { return min(max(l.Baud/10/2, 3*chunkSize), 128*chunkSize) }

// A port keeps a line open, and does all that may block on it.
type port struct {
	Line
	changed chan error  // nil when it has opened, or why it is not open
	in      chan []byte // valid until the next is taken
	out     chan []byte
}

func (p *port) run(ctx context.Context) {
	for ctx.Err() == nil {
		stream, err := p.Open()
		if err == nil {
			put(ctx, p.changed, nil)
			err = p.carry(ctx, stream)
			err = fmt.Errorf("%s has gone away (%w): plug it in again, and jetlag goes on", p.Name, err)
		}
		put(ctx, p.changed, err)
		if errors.As(err, new(PermanentError)) {
			return
		}
		mono.Sleep(ctx, reopenEvery)
	}
}

// carry moves bytes until that fails, and then closes the stream.
func (p *port) carry(ctx context.Context, stream io.ReadWriteCloser) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ended := make(chan struct{})
	go func() {
		var buffers [2][4096]byte
		for i := 0; ctx.Err() == nil; i ^= 1 {
			if n, err := stream.Read(buffers[i][:]); err != nil {
				fail(err)
			} else {
				put(ctx, p.in, buffers[i][:n])
			}
		}
		ended <- struct{}{}
	}()
	go func() {
		for ctx.Err() == nil {
			select {
			case data := <-p.out:
				if _, err := stream.Write(data); err != nil {
					fail(err)
				}
			case <-ctx.Done():
			}
		}
		ended <- struct{}{}
	}()
	<-ctx.Done()
	_ = stream.Close() // nothing depends on what is still unsent
	<-ended
	<-ended
	return context.Cause(ctx)
}

func put[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}
