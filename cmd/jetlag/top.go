package main

import (
	"github.com/spf13/cobra"

	"jetlag/internal/onboard/top"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

func topCommand() *cobra.Command {
	printer := termtext.Standard()
	var board profiles.Controller
	c := &cobra.Command{
		Use:   "top",
		Short: "Show this board now: its pipelines, chains and sensors",
		Long: `Show each pipeline and chain that the agent records, the worst first: its rate,
and the last minute's p99, misses and missing frames. Above them are the clocks,
load, power and heat, which need no agent. None of it needs root.

Press q to quit, and the arrow keys to scroll. If the output is no terminal, it
prints one snapshot.`,
		Example: `  jetlag top
  jetlag top --json
  jetlag remote serial:/dev/ttyUSB0 top`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return top.Show(interrupt.Catch(), top.Local(board), printer)
		},
	}
	c.Flags().BoolVar(&printer.JSON, "json", false, "print one snapshot as JSON")
	boardFlags(c.Flags(), &board, agentDir)
	_ = c.Flags().MarkHidden("state-dir") // The agent is found by its socket.
	return c
}
