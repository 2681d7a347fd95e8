package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"jetlag/internal/link"
	"jetlag/internal/link/agentsock"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/mono"
)

// linkFlags says where batches go, and in whose name.
type linkFlags struct {
	to    link.Link
	board string
	// toAgent adds this board's agent, if one is running and takes this user's runs.
	toAgent bool
}

func (f *linkFlags) addFlags(flags *pflag.FlagSet, usage string) {
	flags.Var(parsed{"URL", func(url string) (err error) {
		f.to, err = linkurl.Parse(url)
		return err
	}}, "to", usage+": serial:PORT?baud=N, nats://HOST:PORT or agent")
	flags.StringVar(&f.board, "board", "", "the `NAME` to send under (default: the host's)")
}

// A delivery sends an outbox in the background.
type delivery struct {
	link    link.Link
	outbox  *outbox.Outbox
	stop    context.CancelFunc
	ended   chan struct{}
	err     error        // once it has ended
	heardAt atomic.Int64 // on the monotonic clock
	refusal atomic.Pointer[string]
}

// follow starts the deliveries of a run file that is being written.
func (f *linkFlags) follow(path string, status *statusLine) (all []*delivery) {
	if f.to != nil {
		all = append(all, f.deliver(f.to, outbox.Follow(path), status.mention))
	}
	if agent, err := agentsock.Parse(""); err == nil && f.toAgent && f.to != agent && agent.IsOpen() {
		all = append(all, f.deliver(agent, outbox.Follow(path), status.mention))
	}
	return all
}

func (f *linkFlags) deliver(to link.Link, box *outbox.Outbox, say func(string)) *delivery {
	ctx, stop := context.WithCancel(context.Background())
	d := &delivery{link: to, outbox: box, stop: stop, ended: make(chan struct{})}
	sender := link.Sender{
		Board: f.board, Outbox: box, Say: say,
		Heard:   func() { d.heardAt.Store(int64(mono.Now())) },
		Refused: func(_ record.ID, why string) { d.refusal.Store(&why) },
	}
	if sender.Board == "" {
		sender.Board, _ = os.Hostname() // a receiver takes one with no name too
	}
	sender.Heard() // patience counts from now
	go func() {
		defer close(d.ended)
		d.err = d.link.Send(ctx, sender)
	}()
	return d
}

// finish goes on until all is delivered, the context ends, or the other end has been silent for patience, if that is not zero.
// It says what was left.
func (d *delivery) finish(ctx context.Context, patience time.Duration, status *statusLine) error {
	why := ""
	for tick := time.Tick(20 * time.Millisecond); why == "" && d.outbox.Count().Left() > 0; {
		select {
		case <-ctx.Done():
			why = "sending was interrupted"
		case <-d.ended:
			why = fmt.Sprint(d.err)
		case <-tick:
			if patience > 0 && mono.Now()-time.Duration(d.heardAt.Load()) > patience {
				why = fmt.Sprintf("%s took nothing for %v", d.link, patience)
			}
			count := d.outbox.Count()
			status.show(fmt.Sprintf("sending: %d of %d batches", count.Acked, count.Added))
		}
	}
	d.stop()
	<-d.ended
	count := d.outbox.Count()
	var problems []error
	if left := count.Left(); left > 0 {
		problems = append(problems, fmt.Errorf("%s of %s batches are not delivered: %s", textreport.Count(int64(left)), textreport.Count(int64(count.Added)), why))
	}
	if count.Dropped > 0 {
		problems = append(problems, fmt.Errorf("%s batches were dropped before the link could take them", textreport.Count(int64(count.Dropped))))
	}
	if why := d.refusal.Load(); why != nil {
		problems = append(problems, fmt.Errorf("the other end refused some batches: %s", *why))
	}
	return errors.Join(append(problems, d.outbox.Close())...)
}

// lingering is how long a run that has ended waits for a silent link, or for any link after a signal.
const lingering = 3 * time.Second

// finishAfterRun makes no error of a link's troubles, since the measurement stands.
func (d *delivery) finishAfterRun(interrupted bool, path string, status *statusLine) {
	ctx, stop := whileNoSignal()
	defer stop()
	if interrupted {
		defer time.AfterFunc(lingering, stop).Stop()
	}
	if err := d.finish(ctx, lingering, status); err != nil && d.outbox.HasFile() {
		status.warn(fmt.Sprintf("%v. To go on: jetlag send %s --to '%s'", err, path, d.link))
	} else if err != nil {
		status.warn(err.Error())
	}
}
