package main

import (
	"os"

	"github.com/spf13/cobra"

	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

func eventsCommand() *cobra.Command {
	var options events.Options
	var asJSON bool
	c := &cobra.Command{
		Use:   "events FILE",
		Short: "Say what an event-camera recording holds",
		Long: `Say what an event-camera recording holds. The format is told from the content:
Prophesee EVT2, EVT2.1, EVT3 and DAT, AEDAT 2 and 4, text and CSV.`,
		Example: `  jetlag events recording.raw
  jetlag events export.csv --columns x,y,t,p --json`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			summary, err := events.Summarize(args[0], options)
			if err != nil {
				return err
			}
			warn(summary.Warnings...)
			if asJSON {
				return termtext.JSON(os.Stdout, summary)
			}
			return textreport.Recording(os.Stdout, summary)
		},
	}
	recordingFlags(c.Flags(), &options)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}
