package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report"
)

func reportCommand() *cobra.Command {
	var format string
	var asJSON bool
	var maxMiss *float64
	c := &cobra.Command{
		Use:   "report FILE",
		Short: "Show a run file",
		Example: `  jetlag report run.jetlag
  jetlag report run.jetlag --max-miss 0.1
  jetlag report run.jetlag --format csv > frames.csv`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			if asJSON && cmp.Or(format, "json") != "json" {
				return fmt.Errorf("--json contradicts --format %s: give one of them", format)
			} else if asJSON {
				format = "json"
			}
			return showRun(args[0], cmp.Or(format, "text"), maxMiss)
		},
	}
	choiceFlag(c.Flags(), &format, "format", "text (default), json, or csv with a row for each frame")
	c.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	maxMissFlag(c.Flags(), &maxMiss)
	return c
}

func showRun(path, format string, maxMiss *float64) error {
	var analyzer analysis.Analyzer
	add := analyzer.Add
	var show func(*analysis.Summary) error
	switch format {
	case "text":
		show = func(s *analysis.Summary) error { return report.Text(os.Stdout, s, true) }
	case "json":
		show = func(s *analysis.Summary) error { return report.JSON(os.Stdout, s) }
	case "csv":
		table := report.NewCSV(os.Stdout)
		add = func(b *record.Batch) {
			analyzer.Add(b)
			table.Add(b)
		}
		show = func(s *analysis.Summary) error {
			warn(report.Caveats(s)...)
			return table.Flush()
		}
	default:
		return fmt.Errorf("unknown format %q: choose from text, json, csv", format)
	}
	if err := record.ReadFile(path, add); err != nil {
		return err
	}
	summary := analyzer.Summary()
	judge(summary, maxMiss)
	return cmp.Or(show(summary), gateStatus(summary, maxMiss))
}

// judge gives a verdict against the limit on the command line, or else the one that the run had.
func judge(s *analysis.Summary, maxMiss *float64) {
	if maxMiss == nil && s.Manifest != nil {
		maxMiss = s.Manifest.MaxMiss
	}
	if maxMiss != nil {
		s.Judge(*maxMiss)
	}
}

// gateStatus turns a verdict into an exit status, if the command line asked for one.
func gateStatus(s *analysis.Summary, maxMiss *float64) error {
	switch {
	case maxMiss == nil || s.Verdict == analysis.Pass:
		return nil
	case s.Verdict == analysis.Fail:
		return exitFailed
	}
	return exitInconclusive
}
