package main

import (
	"errors"

	"github.com/spf13/cobra"

	"jetlag/internal/link/linkurl"
	"jetlag/internal/link/natslink"
	"jetlag/internal/onboard/dump"
	"jetlag/internal/onboard/transfer"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/termtext"
)

func receiveCommand() *cobra.Command {
	var o transfer.ReceiveOptions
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
  jetlag receive 'nats://hub:4222/robot-7?creds=ana.creds' --catch-up
  jetlag receive putty.log --out runs`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 && dump.IsLog(args[0]) {
				warnOfIgnored(c.Flags(), termtext.Standard(), "on a log", "runs", "catch-up", "live")
				return receiveLogs(args, o)
			}
			o.HubOnly = o.Hub != nil && !c.Flags().Changed("out")
			if o.HubOnly {
				warnOfIgnored(c.Flags(), termtext.Standard(), "with --to, unless --out is given too", "live")
			}
			return receiveLink(args, o)
		},
	}
	flags := c.Flags()
	flags.StringVar(&o.Out, "out", ".", "the `DIR` for the run files")
	numberFlag(flags, "runs", 1, "end once N runs have become whole", func(n int64) { o.Runs = n })
	flags.BoolVar(&o.CatchUp, "catch-up", false, "end once all has come that the hub holds now")
	flags.BoolVar(&o.Live, "live", true, "on a terminal, show the latest run as it goes")
	flags.Var(parsed{"URL", func(url string) (err error) {
		o.Hub, err = natslink.Parse(url)
		return err
	}}, "to", "pass each batch on to the hub at nats://HOST:PORT")
	return c
}

func receiveLogs(paths []string, o transfer.ReceiveOptions) error {
	if o.Hub != nil {
		return errors.New("--to passes on what a link brings, not a log; " +
			"make run files with --out, and use jetlag send")
	}
	return dump.Receive(termtext.Standard(), paths, o.Out)
}

func receiveLink(args []string, o transfer.ReceiveOptions) error {
	if len(args) != 1 {
		return errors.New("give one link or some logs, as in jetlag receive serial:/dev/ttyUSB0 --out runs")
	}
	from, err := linkurl.Parse(args[0])
	if err != nil {
		return err
	}
	if err := o.Check(from); err != nil {
		return err
	}
	return transfer.Receive(interrupt.Catch(), termtext.Standard(), from, o)
}
