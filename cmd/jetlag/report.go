package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/csvreport"
)

func reportCommand() *cobra.Command {
	var format, pipeline string
	var asJSON bool
	var maxMiss *float64
	var trace traceFlags
	c := &cobra.Command{
		Use:   "report FILE",
		Short: "Show a run file",
		Example: `  jetlag report run.jetlag
  jetlag report run.jetlag --max-miss 0.1
  jetlag report run.jetlag --format html > run.html
  jetlag report run.jetlag --format csv > frames.csv
  jetlag report run.jetlag --format perfetto --miss 1 > miss.json`,
		Args: oneFile,
		RunE: func(c *cobra.Command, args []string) error {
			format, err := chosenFormat(format, asJSON)
			if err != nil {
				return err
			} else if format == "perfetto" {
				return trace.export(args[0], pipeline, maxMiss)
			} else if name := firstGiven(c.Flags(), "miss", "frame"); name != "" {
				return fmt.Errorf("--%s cuts a trace: give --format perfetto", name)
			}
			return showRun(args[0], format, pipeline, maxMiss)
		},
	}
	choiceFlag(c.Flags(), &format, "format", "text (default), json, html, csv (a row a frame), perfetto, or bench (for benchstat)")
	c.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	maxMissFlag(c.Flags(), &maxMiss)
	pipelineFlag(c.Flags(), &pipeline)
	trace.addFlags(c.Flags())
	return c
}

// chosenFormat reconciles --format with --json.
func chosenFormat(format string, asJSON bool) (string, error) {
	if !asJSON {
		return cmp.Or(format, "text"), nil
	} else if cmp.Or(format, "json") != "json" {
		return "", fmt.Errorf("--json contradicts --format %s: give one of them", format)
	}
	return "json", nil
}

func showRun(path, format, pipeline string, maxMiss *float64) error {
	if !slices.Contains([]string{"text", "json", "html", "csv", "bench"}, format) {
		return fmt.Errorf("unknown format %q: choose from text, json, html, csv, perfetto, bench", format)
	}
	if format == "bench" {
		return showBench(path, pipeline, maxMiss)
	} else if format == "csv" && pipeline != "" {
		return errors.New("a CSV has every frame: leave out --pipeline, and filter by its column")
	}
	file := report.Digest{Charts: format == "html"}
	table := csvreport.New(os.Stdout)
	err := record.ReadFile(path, func(b *record.Batch) {
		file.Add(b)
		if format == "csv" {
			table.Add(b)
		}
	})
	if err != nil {
		return err
	}
	result, err := file.Report(pipeline, maxMiss)
	if err != nil {
		return err
	}
	if format == "csv" {
		warn(result.Caveats...)
		err = table.Flush()
	} else {
		err = result.Write(os.Stdout, format, filepath.Base(path))
	}
	return cmp.Or(err, gateStatus(result.Verdict, maxMiss))
}

// gateStatus turns a verdict into an exit status, if the command line asked for one.
func gateStatus(verdict analysis.Verdict, maxMiss *float64) error {
	switch {
	case maxMiss == nil || verdict == analysis.Pass:
		return nil
	case verdict == analysis.Fail:
		return exitFailed
	}
	return exitInconclusive
}
