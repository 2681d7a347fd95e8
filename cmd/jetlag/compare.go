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

	"jetlag/internal/analysis/compare"
	"jetlag/internal/report"
)

func compareCommand() *cobra.Command {
	var before, after []string
	var format formatFlags
	var file report.File
	var terms termsFlags
	margins := compare.DefaultMargins
	c := &cobra.Command{
		Use:   "compare OLD NEW [MORE...]",
		Short: "Tell whether runs differ by more than chance",
		Long: `Compare each later run with the first: faster, slower, same or inconclusive.
The verdict rests on the p50 and p99 of end_to_end.

Identical runs differ from one process to the next, so one run a side shows only
a large change. For a small one, record several of each in turn, for --old and
--new.`,
		Example: `  jetlag compare before.jetlag after.jetlag
  jetlag compare --old a1,a2,a3 --new b1,b2,b3 --json
  jetlag compare before.jetlag after.jetlag --format html > change.html`,
		RunE: func(_ *cobra.Command, args []string) error {
			sides, err := comparedSides(args, before, after)
			if err != nil {
				return err
			}
			if err := format.settle(); err != nil {
				return err
			}
			if err := format.check("text", "json", "html"); err != nil {
				return err
			}
			if file.Terms, err = terms.load(); err != nil {
				return err
			}
			read := func(path string) (run *compare.Run, _ error) {
				file.Path = path
				err := logFlags{}.show(file, func(f report.File) (err error) {
					f.Path = path
					run, err = f.ForComparison()
					return err
				})
				return run, err
			}
			result, err := report.Comparison(sides, read, margins)
			if err != nil {
				return err
			}
			return result.Write(os.Stdout, format.name, "")
		},
	}
	listFlag(c.Flags(), &before, "old", "FILES", "several runs of the old setup, with commas")
	listFlag(c.Flags(), &after, "new", "FILES", "several runs of the new setup, with commas")
	marginFlag(c.Flags(), &margins.Median, "margin", "p50")
	marginFlag(c.Flags(), &margins.Tail, "tail-margin", "p99")
	terms.add(c.Flags())
	pipelineFlag(c.Flags(), &file.Series)
	format.add(c.Flags(), "text (default), json or html")
	return c
}

// comparedSides returns the files of each side: one for each argument, or else the lists of --old and --new.
func comparedSides(args, before, after []string) ([][]string, error) {
	if len(args) == 0 && len(before) > 0 && len(after) > 0 {
		return [][]string{before, after}, nil
	}
	if len(args) < 2 || len(before)+len(after) > 0 {
		return nil, errors.New("give two files or more, as in jetlag compare OLD NEW; " +
			"or else only lists with commas, as in --old a1,a2 --new b1,b2")
	}
	return slices.Collect(slices.Chunk(args, 1)), nil
}

func marginFlag(flags *pflag.FlagSet, margin *float64, name, percentile string) {
	flags.Var(parsed{"PERCENT", func(text string) (err error) {
		*margin, err = strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		inRange := *margin > 0 && *margin < 100 // false for NaN
		if err != nil || !inRange {
			return errors.New("give a percentage above 0 and below 100, such as 5")
		}
		return nil
	}}, name, fmt.Sprintf("the change of %s that counts as none (default %g)", percentile, *margin))
}
