package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
)

func reportCommand() *cobra.Command {
	var file report.File
	var around report.Around
	var format formatFlags
	var terms termsFlags
	var subject subjectFlags
	c := &cobra.Command{
		Use:   "report [FILE | LOG]",
		Short: "Show a run file, or what the agent has recorded",
		Example: `  jetlag report run.jetlag
  jetlag report --since 10m    # what the agent has recorded
  jetlag report run.jetlag --since 14:00 --until 14:05
  jetlag report run.jetlag --max-miss 0.1
  jetlag report run.jetlag --budgets robot.toml
  jetlag report run.jetlag --format html > run.html
  jetlag report run.jetlag --format junit --max-miss 0.1 > junit.xml
  jetlag report run.jetlag --format csv > frames.csv
  jetlag report run.jetlag --format mcap > run.mcap
  jetlag report run.jetlag --format perfetto --miss 1 > miss.json`,
		RunE: func(c *cobra.Command, args []string) (err error) {
			if file.Terms, err = terms.load(); err != nil {
				return err
			}
			if err := format.settle(); err != nil {
				return err
			}
			if file.Sensors && format.name != "csv" {
				return errors.New("--sensors chooses a table: give --format csv")
			}
			if format.name == "perfetto" {
				return subject.show(c, args, file, func(s report.Subject) error {
					return s.Trace(termtext.Standard(), around)
				})
			}
			if name := firstGiven(c.Flags(), "miss", "frame"); name != "" {
				return fmt.Errorf("--%s cuts a trace: give --format perfetto", name)
			}
			formats := strings.Fields("text json html junit markdown csv mcap perfetto bench")
			if err := format.check(formats...); err != nil {
				return err
			}
			return subject.show(c, args, file, func(s report.Subject) error {
				return s.Show(termtext.Standard(), format.name)
			})
		},
	}
	flags := c.Flags()
	format.add(flags, "text (default), json, html, junit, markdown, csv, mcap, perfetto or bench")
	flags.BoolVar(&file.Sensors, "sensors", false, "for csv, the sensors' readings instead of the frames")
	terms.add(flags)
	subject.add(c)
	maxMissFlag(flags, &file.MaxMiss)
	pipelineFlag(flags, &file.Series)
	numberFlag(flags, "miss", 1, "for perfetto, only the frames around the Nth worst miss",
		func(n int64) { around.Miss = &n })
	numberFlag(flags, "frame", 0, "for perfetto, only the frames around frame N", func(n int64) { around.Frame = &n })
	cli.MarkCommon(c, "format", "json", "since", "until", "pipeline")
	return c
}

// formatFlags are --format, and --json as a short way to give it.
type formatFlags struct {
	name   string
	asJSON bool
}

func (f *formatFlags) add(flags *pflag.FlagSet, usage string) {
	choiceFlag(flags, &f.name, "format", usage)
	flags.BoolVar(&f.asJSON, "json", false, "the same as --format json")
}

// settle fills in the name from both flags.
func (f *formatFlags) settle() error {
	if !f.asJSON {
		f.name = cmp.Or(f.name, "text")
		return nil
	}
	if f.name != "" && f.name != "json" {
		return fmt.Errorf("--json contradicts --format %s: give one of them", f.name)
	}
	f.name = "json"
	return nil
}

func (f *formatFlags) check(choices ...string) error {
	if !slices.Contains(choices, f.name) {
		return fmt.Errorf("unknown format %q: choose from %s", f.name, strings.Join(choices, ", "))
	}
	return nil
}
