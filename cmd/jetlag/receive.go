package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"jetlag/internal/link"
	"jetlag/internal/link/inbox"
	"jetlag/internal/link/linkurl"
)

type receiveFlags struct {
	out     string
	runs    int64
	live    bool
	gateway gatewayFlags
}

func receiveCommand() *cobra.Command {
	var f receiveFlags
	c := &cobra.Command{
		Use:   "receive URL | LOG...",
		Short: "Receive runs from a serial line, a hub or a terminal's log",
		Long: `Receive runs until Ctrl-C, and write each as an ordinary run file, named after
its board and its id. Started again with the same folder, it goes on from there.

With --to it is a gateway for boards without a network: it passes each batch on
to a hub, and writes files only if --out is given too.

Given saved terminal logs, or - for standard input, it makes run files of what
jetlag dump printed there, and names any lines to print again.`,
		Example: `  jetlag receive 'serial:/dev/ttyUSB0?baud=115200' --out runs
  jetlag receive serial:/dev/ttyUSB0 --to nats://hub:4222
  jetlag receive 'nats://hub:4222/robot-7?creds=ana.creds' --out runs
  jetlag receive putty.log --out runs`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 && isLog(args[0]) {
				if c.Flags().Changed("to") {
					return errors.New("--to passes on what a link brings, not a log; make run files with --out, and use jetlag send")
				}
				return receiveLogs(args, f.out)
			} else if len(args) != 1 {
				return errors.New("give one link or some logs, as in jetlag receive serial:/dev/ttyUSB0 --out runs")
			}
			from, err := linkurl.Parse(args[0])
			if err != nil {
				return err
			} else if err := f.gateway.check(from, c.Flags()); err != nil {
				return err
			}
			return f.receive(from)
		},
	}
	c.Flags().StringVar(&f.out, "out", ".", "the `DIR` for the run files")
	numberFlag(c.Flags(), "runs", 1, "end once N runs have become whole", func(n int64) { f.runs = n })
	c.Flags().BoolVar(&f.live, "live", true, "on a terminal, show the latest run as it goes")
	f.gateway.addFlags(c.Flags())
	return c
}

// lastWords lets the sender learn that its last batch arrived, even if it must ask again.
const lastWords = 2 * time.Second

func (f *receiveFlags) receive(from link.Link) error {
	ctx, stop := context.WithCancel(untilSignal())
	defer stop()
	status := newStatusLine()
	defer status.close()
	hub, err := f.gateway.open(ctx, status.mention)
	if err != nil {
		return err
	} else if f.gateway.keepsNothing {
		return from.Receive(ctx, link.Receiver{Inbox: hub, Say: status.mention})
	}
	show := status.arrivalsView(f.live)
	box, err := inbox.Open(f.out, func(a inbox.Arrival) {
		show(a)
		if a.Batch.Seq == 0 {
			status.mention("receiving " + a.Path)
		}
		if !a.Whole {
			return
		}
		status.result("received " + a.Path)
		f.runs--
		if f.runs == 0 {
			time.AfterFunc(lastWords, stop)
		}
	})
	if err != nil {
		return err
	}
	return errors.Join(from.Receive(ctx, link.Receiver{Inbox: alsoTo(hub, box), Say: status.mention}), box.Close())
}
