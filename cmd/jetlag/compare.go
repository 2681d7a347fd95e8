package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/report"
)

const twoCommands = "as in -- ./old --vs ./new"

// compareFlags is the command line of compare.
type compareFlags struct {
	before, after []string
	format        formatFlags
	series        string
	terms         termsFlags
	margins       compare.Margins
	turns         turnsFlags
}

func compareCommand() *cobra.Command {
	f := &compareFlags{margins: compare.DefaultMargins}
	c := &cobra.Command{
		Use:   "compare [flags] {OLD NEW [MORE...] | -- COMMAND [--vs COMMAND]}",
		Short: "Tell whether runs differ by more than chance",
		Long: `Say whether a new run is faster or slower than an old one, the same, or
inconclusive. It goes by p50 and p99, the frame rate and the missing frames.

Two files can show only a large change, since even identical runs differ. For a
small one, give two commands or --profiles: jetlag then runs both in turns until
the answer is clear.`,
		Example: `  jetlag compare before.jetlag after.jetlag
  jetlag compare --old a1,a2,a3 --new b1,b2,b3 --json
  jetlag compare --for 10s --fail-on slower -- old/robot --vs new/robot
  jetlag compare -- jetlag run --vs jetlag run --memory mapped
  sudo jetlag compare --profiles current,max --for 10s -- ./robot`,
		RunE: func(c *cobra.Command, args []string) error {
			if err := f.format.settle(); err != nil {
				return err
			}
			if err := f.format.check("text", "json", "html"); err != nil {
				return err
			}
			if c.Flags().Changed("vs") {
				return errors.New("commands go after --, " + twoCommands)
			}
			if areCommands(c.Flags(), args) {
				return f.compareInTurns(c.Flags(), args)
			}
			return f.compareFiles(c.Flags(), args)
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	listFlag(flags, &f.before, "old", "FILES", "several runs of the old setup, with commas")
	listFlag(flags, &f.after, "new", "FILES", "several runs of the new setup, with commas")
	failOnFlag(flags, &f.margins.Gate)
	marginFlag(flags, &f.margins.Median, "margin", "p50 or the rate")
	marginFlag(flags, &f.margins.Tail, "tail-margin", "p99")
	f.terms.add(flags)
	pipelineFlag(flags, &f.series)
	f.format.add(flags, "text (default), json or html")
	f.turns.add(flags)
	flags.Bool("vs", false, "")
	flags.Lookup("vs").Hidden = true // It is there only to be refused.
	cli.MarkCommon(c, "fail-on", "old", "new", "for", "frame", "profiles", "format", "json")
	return c
}

func (f *compareFlags) compareFiles(flags *pflag.FlagSet, args []string) error {
	sides, err := comparedSides(args, f.before, f.after)
	if err != nil {
		return err
	}
	if name := firstGiven(flags, turnsOnly...); name != "" {
		return fmt.Errorf("--%s is for running in turns: give two commands after --, or --profiles", name)
	}
	terms, err := f.terms.load()
	if err != nil {
		return err
	}
	read := func(path string) (run *compare.Run, _ error) {
		file := report.File{Path: path, Series: f.series, Terms: terms}
		err := logFlags{}.show(file, func(f report.File) (err error) {
			f.Path = path
			run, err = f.ForComparison()
			return err
		})
		return run, err
	}
	result, err := report.Comparison(sides, read, f.margins)
	if err != nil && flags.ArgsLenAtDash() == 0 {
		return fmt.Errorf("%w\nTo run two commands, put --vs between them, %s", err, twoCommands)
	}
	if err != nil {
		return err
	}
	return f.show(result)
}

// show prints the answer, and returns the gate's exit code if one is asked for.
func (f *compareFlags) show(result *report.Report) error {
	if err := result.Write(os.Stdout, f.format.name, ""); err != nil || !f.margins.Gate {
		return err
	}
	return report.ExitCode(result.Verdict)
}

func failOnFlag(flags *pflag.FlagSet, gate *bool) {
	flags.Var(parsed{"slower", func(text string) error {
		if *gate = text == string(compare.Slower); !*gate {
			return errors.New("give slower")
		}
		return nil
	}}, "fail-on", "be a gate: exit 1 slower, 3 inconclusive, else 0")
}

// comparedSides returns the files of each side: one for each argument, or else the lists of --old and --new.
func comparedSides(args, before, after []string) ([][]string, error) {
	if len(args) == 0 && len(before) > 0 && len(after) > 0 {
		return [][]string{before, after}, nil
	}
	if len(args) < 2 || len(before)+len(after) > 0 {
		return nil, errors.New("give two files or more, as in jetlag compare OLD NEW; " +
			"or else only lists with commas, as in --old a1,a2 --new b1,b2; or two commands, " + twoCommands)
	}
	return slices.Collect(slices.Chunk(args, 1)), nil
}

func marginFlag(flags *pflag.FlagSet, margin *float64, name, percentile string) {
	flags.Var(parsed{"PERCENT", func(text string) (err error) {
		*margin, err = strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		inRange := *margin > 0 && *margin < 1000 // false for NaN
		if err != nil || !inRange {
			return errors.New("give a percentage above 0 and below 1000, such as 5")
		}
		return nil
	}}, name, fmt.Sprintf("the change of %s that counts as none (default %g)", percentile, *margin))
}
