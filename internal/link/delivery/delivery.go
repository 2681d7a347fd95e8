// Package delivery sends an outbox over a link in the background, and says in the end what did not arrive.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
	"jetlag/internal/sys/boardname"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// A Delivery is one outbox on its way over one link.
type Delivery struct {
	Link   link.Link
	Outbox *outbox.Outbox

	stop    context.CancelFunc
	ended   chan struct{}
	err     error        // once it has ended
	heardAt atomic.Int64 // on the monotonic clock
	refusal atomic.Pointer[string]
}

// Start begins to send under the board's name, which is this machine's if it is empty. The link's news goes to say.
func Start(to link.Link, board string, box *outbox.Outbox, say func(string)) *Delivery {
	ctx, stop := context.WithCancel(context.Background())
	d := &Delivery{Link: to, Outbox: box, stop: stop, ended: make(chan struct{})}
	if board == "" {
		board = boardname.Of(profiles.Controller{})
	}
	sender := link.Sender{
		Board:   board,
		Outbox:  box,
		Say:     say,
		Heard:   func() { d.heardAt.Store(int64(mono.Now())) },
		Refused: func(_ record.ID, why string) { d.refusal.Store(&why) },
	}
	sender.Heard() // the timeout counts from now
	go func() {
		defer close(d.ended)
		d.err = to.Send(ctx, sender)
	}()
	return d
}

// Finish goes on until all is delivered, the context ends, or the other end has been silent for the timeout,
// if that is not zero. The error says what was left.
func (d *Delivery) Finish(ctx context.Context, timeout time.Duration, progress func(string)) error {
	why := d.await(ctx, timeout, progress)
	d.stop()
	<-d.ended

	count := d.Outbox.Count()
	var problems []error
	if left := count.Left(); left > 0 {
		problems = append(problems, fmt.Errorf("%s of %s batches are not delivered: %s",
			termtext.Count(int64(left)), termtext.Count(int64(count.Added)), why))
	}
	if count.Dropped > 0 {
		problems = append(problems, fmt.Errorf("%s batches were dropped before the link could take them",
			termtext.Count(int64(count.Dropped))))
	}
	if refusal := d.refusal.Load(); refusal != nil {
		problems = append(problems, fmt.Errorf("the other end refused some batches: %s", *refusal))
	}
	problems = append(problems, d.Outbox.Close())
	return errors.Join(problems...)
}

// await returns once the outbox is empty, or else with the reason for giving up.
func (d *Delivery) await(ctx context.Context, timeout time.Duration, progress func(string)) string {
	tick := time.Tick(20 * time.Millisecond)
	for d.Outbox.Count().Left() > 0 {
		select {
		case <-ctx.Done():
			return "sending was interrupted"
		case <-d.ended:
			return fmt.Sprint(d.err)
		case <-tick:
		}
		count := d.Outbox.Count()
		progress(fmt.Sprintf("sending: %d of %d batches", count.Acked, count.Added))
		silence := mono.Now() - time.Duration(d.heardAt.Load())
		if timeout > 0 && silence > timeout {
			return fmt.Sprintf("%s took nothing for %v", d.Link, timeout)
		}
	}
	return ""
}
