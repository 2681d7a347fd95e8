package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"jetlag/internal/onboard/doctor"
	"jetlag/internal/onboard/selftest"
	"jetlag/internal/sys/termtext"
)

func doctorCommand() *cobra.Command {
	var board boardFlags
	var asJSON, save bool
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
			health := doctor.Examine(board.Controller, version())
			if err := printEither(asJSON, health, health.Screen); err != nil || !save {
				return err
			}
			return saveBundle(append(args, "")[0], health, nil)
		},
	}
	c.Flags().BoolVar(&save, "bundle", false, "also save it all, with the board's sysfs values, for a bug report")
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	board.addPlaceFlags(c.Flags())
	c.Flags().Lookup("state-dir").Usage = agentStateUsage
	return c
}

func saveBundle(path string, health *doctor.Report, checks []selftest.Check) error {
	path, err := doctor.SaveBundle(path, health, checks)
	if err == nil {
		fmt.Fprintln(os.Stderr, "bundle:", termtext.Printable(path))
	}
	return err
}
