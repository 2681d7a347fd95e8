package main

import (
	"errors"

	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/onboard/checkup"
	"jetlag/internal/sys/termtext"
)

func doctorCommand() *cobra.Command {
	o := checkup.Options{Version: cli.Version(), Printer: termtext.Standard()}
	var save bool
	c := &cobra.Command{
		Use:   "doctor [--bundle [FILE]]",
		Short: "Show this board's health on one screen",
		Long: `Show this board's health on one screen, within five seconds: the worst finding
first, each with its fix. It changes nothing, and needs neither root nor CUDA.
Where jetlag agent was running, it also says how the last boot ended.`,
		Example: `  jetlag doctor
  sudo jetlag doctor --bundle report.json`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && !save {
				return errors.New("doctor takes only the file of --bundle: to read a run file, use jetlag report")
			}
			if len(args) == 1 {
				o.Bundle = args[0]
			}
			return checkup.Doctor(o, save)
		},
	}
	c.Flags().BoolVar(&save, "bundle", false, "also save it all, with the board's sysfs values, for a bug report")
	c.Flags().BoolVar(&o.Printer.JSON, "json", false, "print JSON")
	boardFlags(c.Flags(), &o.Board, agentDir)
	return c
}
