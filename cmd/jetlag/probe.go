package main

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/measure/probe"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
)

func probeCommand() *cobra.Command {
	f := newMeasureFlags()
	plan := probe.Plan{Rounds: 5, Rate: 10_000}
	c := &cobra.Command{
		Use:   "probe",
		Short: "Measure what launch, copy and synchronize cost here",
		Long: `Measure what launch, copy and synchronize cost on this machine, name the best
strategy for your frame, and end with advice. It takes about a minute, loads
the GPU meanwhile, and changes no clock unless it is given a profile.`,
		Example: `  jetlag probe
  jetlag probe --sections empty,idle
  jetlag probe --sections strategy --rate 2000 --period 5ms --rounds 20`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if err := cmp.Or(plan.Check(f.Pipeline), f.settle(c.Flags())); err != nil {
				return err
			}
			var analyzer probestats.Analyzer
			return f.recordUnderProfile(measurement{
				prepare: func(status *statusLine) error {
					status.show("trying each case")
					return nil
				},
				run: func(ctx context.Context, _ *statusLine, out recorder.Output) error {
					return run.Probe(ctx, f.Options, plan, out)
				},
				add: analyzer.Add,
				progress: func(status *statusLine) func(*record.Batch) {
					return func(b *record.Batch) {
						if b.Kind != record.KindFrames {
							status.show(textreport.ProbeProgress(&analyzer))
						}
					}
				},
				show: func() error {
					s := analyzer.Summary()
					return printEither(f.json, s, func(w io.Writer) error { return textreport.ProbeText(w, s, false) })
				},
			})
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.Var(parsed{"LIST", func(text string) error {
		plan.Sections = append(plan.Sections, strings.Split(strings.ToLower(strings.ReplaceAll(text, " ", "")), ",")...)
		return nil
	}}, "sections", "some of "+strings.Join(record.Sections, ","))
	numberFlag(flags, "rounds", 1, "measure in N rounds, up to 50 (default 5)", func(n int64) { plan.Rounds = toInt(n) })
	numberFlag(flags, "rate", 1, "events in your frame (default 10000)", func(n int64) { plan.Rate = toInt(n) })
	durationFlag(flags, &f.Pipeline.Period, "period", 1, "time between your frames (default 1ms)")
	choiceFlag(flags, &f.Pipeline.Pace, "pace", "between samples: sleep (default) or busy")
	flags.BoolVar(&plan.Resident, "resident", true, "also try a resident kernel, which holds the GPU in short spells")
	f.addProfileFlags(flags)
	f.addFlags(flags)
	return c
}
