// Package transfer moves finished runs for the command line: it sends files over a link, and receives what a link
// brings into files, a hub, or both.
package transfer

import (
	"context"
	"fmt"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/delivery"
	"jetlag/internal/link/outbox"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
)

// SendOptions says where files go.
type SendOptions struct {
	To      link.Link
	Board   string        // the name to send under; if empty, the host's
	Timeout time.Duration // of silence; zero is never
}

// Send delivers run files one after the other, and stops at the first that does not arrive whole.
func Send(ctx context.Context, printer termtext.Printer, paths []string, o SendOptions) error {
	status := live.NewStatus(printer)
	defer status.Close()
	for _, path := range paths {
		box, err := outbox.Open(path)
		if err != nil {
			return err
		}
		sending := delivery.Start(o.To, o.Board, box, status.Mention)
		if err := sending.Finish(ctx, o.Timeout, status.Show); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		status.Result(fmt.Sprintf("sent %s, %s batches", path, termtext.Count(int64(box.Count().Added))))
	}
	return nil
}
