package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"jetlag/internal/link/delivery"
	"jetlag/internal/link/outbox"
	"jetlag/internal/sys/termtext"
)

func sendCommand() *cobra.Command {
	var f linkFlags
	patience := time.Minute
	c := &cobra.Command{
		Use:   "send FILE... --to URL",
		Short: "Send run files over a serial line, or to a hub",
		Long: `Send run files to jetlag receive, a hub or this board's agent. Summaries and
misses go first. After an interruption, the same command goes on from there.`,
		Example: `  jetlag send run.jetlag --to 'serial:/dev/ttyTHS1?baud=115200'
  jetlag send *.jetlag --to nats://hub:4222`,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 || f.to == nil {
				return errors.New("give a run file and a link, as in jetlag send run.jetlag --to serial:/dev/ttyTHS1")
			}
			return f.send(paths, patience)
		},
	}
	f.addFlags(c.Flags(), "where to")
	durationFlag(c.Flags(), &patience, "timeout", 0, "give up after this much silence; 0 is never (default 1m)")
	return c
}

func (f *linkFlags) send(paths []string, patience time.Duration) error {
	ctx := untilSignal()
	status := newStatusLine()
	defer status.close()
	for _, path := range paths {
		box, err := outbox.Open(path)
		if err != nil {
			return err
		} else if err := delivery.Start(f.to, f.board, box, status.mention).Finish(ctx, patience, status.show); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		status.result(fmt.Sprintf("sent %s, %s batches", path, termtext.Count(int64(box.Count().Added))))
	}
	return nil
}
