package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/onboard/checkup"
	"jetlag/internal/onboard/doctor"
	"jetlag/internal/sys/termtext"
)

func doctorCommand() *cobra.Command {
	o := checkup.Options{Version: cli.Version(), Printer: termtext.Standard()}
	var save bool
	c := &cobra.Command{
		Use:   "doctor [CODE | --bundle [FILE]]",
		Short: "Show this board's health on one screen",
		Long: `Show this board's health on one screen, within five seconds: the worst finding
first, each with its fix. It changes nothing, and needs neither root nor CUDA.
Where jetlag agent was running, it also says how the last boot ended.

Given the code in that screen's first line, it explains it, on any machine.`,
		Example: `  jetlag doctor
  jetlag doctor 41-70
  sudo jetlag doctor --bundle report.json`,
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && !save:
				explained, err := doctor.Explain(strings.Join(args, " "))
				if err != nil {
					return err
				}
				return o.Printer.Result(explained, explained.Text)
			case len(args) > 1:
				return errors.New("--bundle takes one file, as in jetlag doctor --bundle report.json")
			case len(args) == 1:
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
