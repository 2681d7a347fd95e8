package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"jetlag/internal/link/console"
	"jetlag/internal/onboard/dump"
	"jetlag/internal/sys/bytesize"
	"jetlag/internal/sys/termtext"
)

func dumpCommand() *cobra.Command {
	var o dump.Options
	c := &cobra.Command{
		Use:   "dump [FILE | --run ID | --boot N]",
		Short: "Print runs as text, for a login console",
		Long: `Print a run file, or what the agent has recorded, as lines that survive a login
console. Turn the terminal's logging on first (PuTTY: Change Settings, Logging).
jetlag why reads that log, and jetlag receive makes run files of it.

What does not fit into --max is cut down to its summary, its worst misses and
its last seconds. 20k takes 2 seconds at 115200 baud.`,
		Example: `  jetlag dump --boot -1 --max 20k
  jetlag dump run.jetlag
  jetlag receive putty.log --out runs    # on a Linux PC`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 1 {
				o.Path = args[0]
			}
			byRun := o.Run != ""
			inSpool := firstGiven(c.Flags(), "run", "boot") != ""
			if len(args) > 1 || len(args) == 1 && inSpool || byRun && c.Flags().Changed("boot") {
				return errors.New("give one file, or --run, or --boot, as in jetlag dump --boot -1 --max 20k")
			}
			if len(args) == 1 {
				warnOfIgnored(c.Flags(), termtext.Standard(), "on a file", "sysroot", "state-dir")
			}
			return dump.Print(termtext.Standard(), o)
		},
	}
	flags := c.Flags()
	flags.StringVar(&o.Run, "run", "", "the agent's run of this `ID`, or of its first digits")
	bootFlag(flags, &o.Boot, "the agent's runs of a boot: 0 this one (default), -1 the last, or its number")
	flags.Var(parsed{"SIZE", func(text string) error {
		o.Max = bytesize.Parse(text)
		if o.Max == 0 {
			return errors.New("give a number of bytes, such as 20000, 20k or 1.5M")
		}
		o.MaxText = strings.Join(strings.Fields(text), "")
		return nil
	}}, "max", "print at most so many bytes, such as 20k or 1M")
	flags.Var(parsed{"LIST", func(text string) (err error) {
		o.Lines, err = console.ParseRanges(text)
		return err
	}}, "lines", "print only these lines, such as 3,17-20")
	flags.Var(parsed{"CODE", func(text string) (err error) {
		o.Again, err = console.ParsePin(text)
		return err
	}}, "again", "print the dump that gave this code, although its runs have grown")
	boardFlags(flags, &o.Board, agentDir)
	return c
}
