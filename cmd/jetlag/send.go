package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"jetlag/internal/onboard/transfer"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/termtext"
)

func sendCommand() *cobra.Command {
	o := transfer.SendOptions{Timeout: time.Minute}
	c := &cobra.Command{
		Use:   "send FILE... --to URL",
		Short: "Send run files over a serial line, or to a hub",
		Long: `Send run files to jetlag receive, a hub or this board's agent. Summaries and
misses go first. After an interruption, the same command goes on from there.`,
		Example: `  jetlag send run.jetlag --to 'serial:/dev/ttyTHS1?baud=115200'
  jetlag send *.jetlag --to nats://hub:4222`,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 || o.To == nil {
				return errors.New("give a run file and a link, as in jetlag send run.jetlag --to serial:/dev/ttyTHS1")
			}
			return transfer.Send(interrupt.Catch(), termtext.Standard(), paths, o)
		},
	}
	linkFlags(c.Flags(), &o.To, &o.Board, "where to")
	c.Flags().Lookup("board").Usage = "the board's name (default: the one that each file was recorded under)"
	durationFlag(c.Flags(), &o.Timeout, "timeout", 0, "give up after this much silence; 0 is never (default 1m)")
	return c
}
