package main

import (
	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/onboard/checkup"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/termtext"
)

func selftestCommand() *cobra.Command {
	o := checkup.Options{Version: cli.Version(), Printer: termtext.Standard()}
	frames := int64(100)
	var knobs bool
	c := &cobra.Command{
		Use:   "selftest",
		Short: "Check that jetlag works on this board",
		Long: `Check each strategy's results on the GPU against the CPU, and read each sensor.
Only with --knobs, also apply and restore each clock setting. It saves a bundle,
which is what to send if anything fails. It exits with 2 if a check failed.`,
		Example: `  jetlag selftest
  sudo jetlag selftest --knobs`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return checkup.Selftest(interrupt.Catch(), o, frames, knobs)
		},
	}
	c.Flags().BoolVar(&knobs, "knobs", false, "also apply and restore each knob, for a moment")
	numberFlag(c.Flags(), "frames", 1, "check N frames of each strategy (default 100)", func(n int64) { frames = n })
	c.Flags().StringVar(&o.Bundle, "bundle", "", "the `FILE` to save (default bundle-DATE-TIME.json)")
	c.Flags().BoolVar(&o.Printer.JSON, "json", false, "print JSON")
	boardFlags(c.Flags(), &o.Board, journalDir)
	return c
}
