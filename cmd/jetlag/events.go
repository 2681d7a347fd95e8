package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

func eventsCommand() *cobra.Command {
	var options events.Options
	var converter bool
	printer := termtext.Standard()
	c := &cobra.Command{
		Use:   "events FILE|-",
		Short: "Say what an event-camera recording holds",
		Long: `Say what an event-camera recording holds. The format is told from the content:
Prophesee EVT2, EVT2.1, EVT3 and DAT, AEDAT 2 and 4, NumPy arrays, text and CSV,
plain or compressed with gzip or zstd.`,
		Example: `  jetlag events recording.raw
  jetlag events export.csv --columns x,y,t,p --json
  cat words.bin | jetlag events - --format evt3
  jetlag events --converter | python3 - events.h5 | jetlag events -`,
		Args: func(c *cobra.Command, args []string) error {
			switch {
			case !converter:
				return oneFile(c, args)
			case len(args) > 0:
				return errors.New("give the file to Python: jetlag events --converter | python3 - FILE")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) error {
			if converter {
				_, err := io.WriteString(c.OutOrStdout(), events.Converter)
				return err
			}
			summary, err := events.Summarize(args[0], options)
			if err != nil {
				return err
			}
			printer.Warn(summary.Warnings...)
			return printer.Result(summary, func(w io.Writer) error { return textreport.Recording(w, summary) })
		},
	}
	eventFileFlags(c.Flags(), &options)
	c.Flags().BoolVar(&converter, "converter", false, "print a Python program that reads HDF5 files and ROS bags")
	c.Flags().BoolVar(&printer.JSON, "json", false, "print JSON")
	return c
}
