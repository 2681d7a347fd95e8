// Package transfer moves finished runs for the command line: it sends files over a link, and receives what a link
// brings into files, a hub, or both.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/delivery"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
)

// SendOptions says where files go.
type SendOptions struct {
	To      link.Link
	Board   string        // the name to send under; if empty, that under which each file was recorded
	Timeout time.Duration // of silence; zero is never
}

// Send delivers run files one after the other, and stops at the first that does not arrive whole.
// A file that is still being recorded is sent as far as it goes, and is an error once the others have been sent.
func Send(ctx context.Context, printer termtext.Printer, paths []string, o SendOptions) error {
	status := live.NewStatus(printer)
	defer status.Close()
	var unfinished []error
	for _, path := range paths {
		growing := record.IsBeingWritten(path) // asked first, since the run may end while the file is read
		box, err := outbox.Open(path)
		if err != nil {
			return err
		}
		sending := delivery.Start(o.To, cmp.Or(o.Board, box.Board()), box, status.Mention)
		if err := sending.Finish(ctx, o.Timeout, status.Show); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		status.Result(fmt.Sprintf("sent %s, %s batches", path, termtext.Count(int64(box.Count().Added))))
		switch {
		case box.HasEnd():
		case growing:
			unfinished = append(unfinished, fmt.Errorf("%s is still being recorded, so only a part of it was sent: "+
				"send it again once it has ended", path))
		default:
			status.Warn(path + " has no end mark, so the run is incomplete at the other end too")
		}
	}
	return errors.Join(unfinished...)
}
