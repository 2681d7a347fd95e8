package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

func whyCommand() *cobra.Command {
	worst := 5
	asJSON := false
	pipeline := ""
	c := &cobra.Command{
		Use:   "why FILE",
		Short: "Give a cause for each missed frame",
		Long: `Give the causes of a run's misses, with their evidence and a remedy, and then
the worst incidents stage by stage. A backlog counts with the stall that began it.`,
		Example: `  jetlag why run.jetlag
  jetlag why run.jetlag --worst 20 --json`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			var analyzer analysis.Analyzer
			if err := record.ReadFile(args[0], analyzer.Add); err != nil {
				return err
			}
			if m := analyzer.Manifest; m != nil && (m.Probe != nil || m.Sweep != nil) {
				return errors.New("a probe or a sweep has no one series of frames: give a file of jetlag run or jetlag watch")
			}
			s, err := analyzer.Summary().Only(pipeline)
			if err != nil {
				return err
			}
			s.Diagnosis.Incidents = s.Diagnosis.Incidents[:min(len(s.Diagnosis.Incidents), worst)]
			if !asJSON {
				return textreport.Why(os.Stdout, s)
			}
			return termtext.JSON(os.Stdout, struct {
				Manifest *record.Manifest `json:"manifest,omitempty"`
				Frames   int64            `json:"frames"`
				Misses   int64            `json:"misses"`
				analysis.Integrity
				causes.Diagnosis
			}{s.Manifest, s.Frames, s.Misses, s.Integrity, s.Diagnosis})
		},
	}
	numberFlag(c.Flags(), "worst", 0, "show so many incidents, up to 1000 (default 5)", func(n int64) { worst = toInt(n) })
	pipelineFlag(c.Flags(), &pipeline)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}
