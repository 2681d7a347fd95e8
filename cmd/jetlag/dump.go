package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"jetlag/internal/link/console"
	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/sys/bytesize"
	"jetlag/internal/sys/termtext"
)

// longestUnasked is two minutes at 115200 baud.
const longestUnasked = 1_382_400

type dumpFlags struct {
	dumpSubject
	max     int64 // 0 is not given
	maxText string
	lines   console.Ranges
	again   console.Pin
}

func dumpCommand() *cobra.Command {
	var f dumpFlags
	c := &cobra.Command{
		Use:   "dump [FILE | --run ID | --boot N]",
		Short: "Print runs as text, for a login console",
		Long: `Print a run file, or what the agent has recorded, as lines that survive a login
console. Save the terminal's log, and jetlag receive makes run files of it.

What does not fit into --max is cut down to its summary, its worst misses and
its last seconds. 20k takes 2 seconds at 115200 baud.`,
		Example: `  jetlag dump --boot -1 --max 20k
  jetlag dump run.jetlag
  jetlag receive putty.log --out runs    # on the laptop`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 1 {
				f.path = args[0]
			}
			if firstGiven(c.Flags(), "run", "boot") != "" && len(args) > 0 || len(args) > 1 || f.run != "" && c.Flags().Changed("boot") {
				return errors.New("give one file, or --run, or --boot, as in jetlag dump --boot -1 --max 20k")
			}
			return f.dump()
		},
	}
	flags := c.Flags()
	flags.StringVar(&f.run, "run", "", "the agent's run of this `ID`, or of its first digits")
	flags.Var(parsed{"N", func(text string) (err error) {
		if f.boot, err = strconv.Atoi(text); err != nil {
			return errors.New("give 0 for this boot, -1 for the last one, or a boot's number")
		}
		return nil
	}}, "boot", "the agent's runs of a boot: 0 this one (default), -1 the last, or its number")
	flags.Var(parsed{"SIZE", f.setMax}, "max", "print at most so many bytes, such as 20k or 1M")
	flags.Var(parsed{"LIST", func(text string) (err error) {
		f.lines, err = console.ParseRanges(text)
		return err
	}}, "lines", "print only these lines, such as 3,17-20")
	flags.Var(parsed{"CODE", func(text string) (err error) {
		f.again, err = console.ParsePin(text)
		return err
	}}, "again", "print the dump that gave this code, although its runs have grown")
	f.addPlaceFlags(flags)
	flags.Lookup("state-dir").Usage = agentStateUsage
	return c
}

func (f *dumpFlags) setMax(text string) error {
	f.max, f.maxText = bytesize.Parse(text), strings.Join(strings.Fields(text), "")
	if f.max == 0 {
		return errors.New("give a number of bytes, such as 20000, 20k or 1.5M")
	}
	return nil
}

func (f *dumpFlags) dump() error {
	chosen, err := f.survey(f.again)
	if err != nil {
		return err
	}
	command := func(id string) console.Command {
		pin := chosen.pin
		words := chosen.args
		pin.ID = id
		if f.max > 0 {
			words = append(words, "--max", f.maxText)
		}
		return append(words, "--again", pin.String())
	}
	content, holds, err := f.fit(chosen.runs, command("000000"))
	if err != nil {
		return err
	}
	sheet, err := console.NewSheet(content)
	if err != nil {
		return err
	}
	if f.again.ID != "" && f.again.ID != sheet.ID {
		return fmt.Errorf("this is no longer dump %s: the command differs from the first, or the runs have lost data since. "+
			"Check the command, or leave out --again and --lines to print a new dump", f.again.ID)
	} else if f.lines != nil && f.again.ID == "" && len(chosen.pin.Batches) > 0 {
		warn("a run has no end, and may have grown: if these lines have another id, give --again as the first dump said")
	}
	return sheet.Print(os.Stdout, holds+chosen.origin, command(sheet.ID), f.lines)
}

// fit returns what to print, and a few words on it.
func (f *dumpFlags) fit(runs []*excerpt.Run, again console.Command) (content []byte, holds string, err error) {
	var size int64
	for _, r := range runs {
		size += r.Bytes
	}
	all := "1 run"
	if len(runs) > 1 {
		all = termtext.Count(int64(len(runs))) + " runs"
	}
	// Printed takes a size that a dump can carry, and a larger one only has to be refused.
	whole := console.Printed(int(min(size, console.MaxBytes)), again)
	asWhole := fmt.Sprintf("give --max %dk for all of it, which takes %v at 115200 baud", whole/1000+2, console.PrintTime(whole))
	if size > console.MaxBytes {
		asWhole = fmt.Sprintf("all of it, %.1f MB, is more than a dump carries, and needs jetlag send or jetlag remote", float64(size)/1e6)
	}
	switch {
	case size <= console.MaxBytes && (whole <= f.max || f.max == 0 && whole <= longestUnasked):
		content, err = excerpt.Whole(runs)
		return content, "all of " + all, err
	case f.max == 0:
		return nil, "", fmt.Errorf("this would take long to print: give --max 20k for the summary and the worst misses in 2s; %s", asWhole)
	}
	content, count, err := excerpt.Cut(runs, console.Room(f.max, again))
	switch {
	case errors.Is(err, excerpt.ErrNoRoom):
		return nil, "", fmt.Errorf("%w into --max %s: give more, such as 20k", err, f.maxText)
	case errors.Is(err, excerpt.ErrComparison):
		return nil, "", fmt.Errorf("%w: read it here with jetlag report; %s", err, asWhole)
	case len(runs) > 1:
		return content, fmt.Sprintf("excerpts of %d of the %s", count, all), err
	}
	return content, "an excerpt of 1 run", err
}
