package transfer

import (
	"context"
	"errors"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/inbox"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
)

// lastAckTime lets the sender learn that its last batch arrived, even if it must ask again.
const lastAckTime = 2 * time.Second

// ReceiveOptions says what becomes of the batches that arrive.
type ReceiveOptions struct {
	Out     string         // the folder for the run files
	Hub     *natslink.Link // if set, it gets each batch too
	HubOnly bool           // no files are written
	Runs    int64          // if above zero, end once so many runs have become whole
	CatchUp bool           // end once all has come that a hub holds
	Live    bool           // on a terminal, show the latest run as it goes
}

// Check refuses options with which receiving from the link could never end as it should.
func (o ReceiveOptions) Check(from link.Link) error {
	source, isHub := from.(*natslink.Link)
	if o.CatchUp && !isHub {
		return errors.New("only a hub can tell that all has come: give --runs in place of --catch-up")
	}
	if o.CatchUp && o.Runs > 0 {
		return errors.New("give --catch-up or --runs, but not both")
	}
	if isHub && o.Hub != nil && source.Server() == o.Hub.Server() {
		return errors.New("the hub would get its own batches again without end: give --to another hub")
	}
	if o.HubOnly && o.Runs > 0 {
		return errors.New("only a file shows that a run is whole: give --out with --runs")
	}
	return nil
}

// Receive takes batches from a link until the context ends, enough runs are whole, or it has caught up.
func Receive(ctx context.Context, printer termtext.Printer, from link.Link, o ReceiveOptions) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	status := live.NewStatus(printer)
	defer status.Close()

	var hub link.Inbox
	if o.Hub != nil {
		if hub, err = o.Hub.Gateway(ctx, status.Mention); err != nil {
			return err
		}
	}
	receive := func(into link.Inbox) error {
		receiver := link.Receiver{Inbox: into, Say: status.Mention}
		if o.CatchUp {
			return catchUp(ctx, from, receiver)
		}
		return from.Receive(ctx, receiver)
	}
	if o.HubOnly {
		return receive(hub)
	}

	news := announcer{status: status, runsLeft: o.Runs, stop: stop}
	if o.Live {
		news.view = status.Reception()
	}
	files, err := inbox.Open(o.Out, news.arrived)
	if err != nil {
		return err
	}
	var into link.Inbox = files
	if hub != nil {
		into = hubAndFiles{hub: hub, files: files}
	}
	err = receive(into)
	return errors.Join(err, files.Close())
}

// catchUp receives what a hub holds now. An earlier end is an error, so that no script takes a part for all.
func catchUp(ctx context.Context, from link.Link, to link.Receiver) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	caughtUp := false
	to.CaughtUp = func() {
		caughtUp = true
		stop()
	}
	if err := from.Receive(ctx, to); err != nil {
		return err
	}
	if !caughtUp {
		return errors.New("stopped before it had caught up: run it again with the same folder")
	}
	to.Say("caught up with " + from.String())
	return nil
}

// An announcer tells the user what has arrived, and stops the receiving after the last run that is wanted.
type announcer struct {
	status   *live.Status
	view     *live.Reception
	runsLeft int64
	stop     func()
}

func (n *announcer) arrived(a inbox.Arrival) {
	n.view.Add(a.Path, a.Batch, a.Missing)
	if a.Batch.Seq == 0 {
		n.status.Mention("receiving " + a.Path)
	}
	if !a.Whole {
		return
	}
	n.status.Result("received " + a.Path)
	n.runsLeft--
	if n.runsLeft == 0 {
		time.AfterFunc(lastAckTime, n.stop)
	}
}

// hubAndFiles is an inbox that takes a batch once the hub and the files both have it.
type hubAndFiles struct{ hub, files link.Inbox }

// Store asks the hub first, so that a run whose file is whole is whole there too.
func (b hubAndFiles) Store(board string, data []byte) error {
	if err := b.hub.Store(board, data); err != nil {
		return err
	}
	return b.files.Store(board, data)
}

// Held does not go by the files, which may have been written while there was no hub.
func (b hubAndFiles) Held(board, run string) record.Spans { return b.hub.Held(board, run) }
