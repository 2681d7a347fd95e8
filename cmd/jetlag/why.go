package main

import (
	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
)

func whyCommand() *cobra.Command {
	worst := 5
	printer := termtext.Standard()
	var file report.File
	var terms termsFlags
	var subject subjectFlags
	c := &cobra.Command{
		Use:   "why [FILE | LOG]",
		Short: "Give a cause for each missed frame",
		Long: `Say why frames missed: each cause with its evidence and a remedy, and then the
worst incidents stage by stage. An incident is one stall, with the frames that
it made late.

With no file it reads what the agent has recorded, by default in the last hour.`,
		Example: `  jetlag why run.jetlag
  jetlag why --since 10m
  jetlag why --since 14:00 --until 14:05
  jetlag why --boot -1    # how the last boot ended
  jetlag why putty.log    # with the lines of jetlag dump
  jetlag why run.jetlag --worst 20 --json`,
		RunE: func(c *cobra.Command, args []string) (err error) {
			if file.Terms, err = terms.load(); err != nil {
				return err
			}
			subject.each = !printer.JSON
			return subject.show(c, args, file, func(s report.Subject) error {
				return s.Why(printer, worst)
			})
		},
	}
	intFlag(c.Flags(), &worst, "worst", 0, "show so many incidents, up to 1000 (default 5)")
	terms.add(c.Flags())
	subject.add(c)
	pipelineFlag(c.Flags(), &file.Series)
	c.Flags().BoolVar(&printer.JSON, "json", false, "print JSON")
	cli.MarkCommon(c, "since", "until", "pipeline", "worst", "json")
	return c
}
