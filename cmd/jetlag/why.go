package main

import (
	"github.com/spf13/cobra"

	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
)

func whyCommand() *cobra.Command {
	worst := 5
	printer := termtext.Standard()
	var file report.File
	var terms termsFlags
	var log logFlags
	c := &cobra.Command{
		Use:   "why FILE | LOG",
		Short: "Give a cause for each missed frame",
		Long: `Give the causes of a run's misses, with their evidence and a remedy, and then
the worst incidents stage by stage. A backlog counts with the stall that began it.`,
		Example: `  jetlag why run.jetlag
  jetlag why putty.log    # with the lines of jetlag dump
  jetlag why run.jetlag --worst 20 --json`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			file.Path = args[0]
			if file.Terms, err = terms.load(); err != nil {
				return err
			}
			log.each = !printer.JSON
			return log.show(file, func(f report.File) error { return f.Why(printer, worst) })
		},
	}
	intFlag(c.Flags(), &worst, "worst", 0, "show so many incidents, up to 1000 (default 5)")
	terms.add(c.Flags())
	log.add(c.Flags())
	pipelineFlag(c.Flags(), &file.Series)
	c.Flags().BoolVar(&printer.JSON, "json", false, "print JSON")
	return c
}
