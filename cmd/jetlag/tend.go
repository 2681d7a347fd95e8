package main

import (
	"github.com/spf13/cobra"

	"jetlag/internal/onboard/clocks"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// givenDir is the annotation of --sysroot that holds its value.
const givenDir = "dir"

// execute runs the command line. Whatever that asks for, this jetlag also does the work of clock guards that have died.
func execute(root *cobra.Command) error {
	began := false
	warnOfFlags := root.PersistentPreRun
	root.PersistentPreRun = func(c *cobra.Command, args []string) {
		began = true
		warnOfFlags(c, args)
		tendClocks(c)
	}
	c, err := root.ExecuteC()
	if !began {
		tendClocks(c) // It has shown its help, or refused the command line.
	}
	return err
}

func tendClocks(c *cobra.Command) {
	// A dry run writes nothing, and restore undoes everything itself and lists it.
	if dryRun, _ := c.Flags().GetBool("dry-run"); dryRun || c.CommandPath() == "jetlag clocks restore" {
		return
	}
	var board profiles.Controller
	if sysroot := c.Flag("sysroot"); sysroot != nil && sysroot.Changed {
		board.Root = sysroot.Annotations[givenDir][0]
	}
	clocks.Tend(board, termtext.Standard().Warn)
}
