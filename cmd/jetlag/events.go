package main

import (
	"io"

	"github.com/spf13/cobra"

	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

func eventsCommand() *cobra.Command {
	var options events.Options
	printer := termtext.Standard()
	c := &cobra.Command{
		Use:   "events FILE|-",
		Short: "Say what an event-camera recording holds",
		Long: `Say what an event-camera recording holds. The format is told from the content:
Prophesee EVT2, EVT2.1, EVT3 and DAT, AEDAT 2 and 4, text and CSV.`,
		Example: `  jetlag events recording.raw
  jetlag events export.csv --columns x,y,t,p --json
  cat words.bin | jetlag events - --format evt3`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			summary, err := events.Summarize(args[0], options)
			if err != nil {
				return err
			}
			printer.Warn(summary.Warnings...)
			return printer.Result(summary, func(w io.Writer) error { return textreport.Recording(w, summary) })
		},
	}
	eventFileFlags(c.Flags(), &options)
	c.Flags().BoolVar(&printer.JSON, "json", false, "print JSON")
	return c
}
