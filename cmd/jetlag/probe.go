package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/measure/probe"
	"jetlag/internal/onboard/session"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

func probeCommand() *cobra.Command {
	o := defaultSession()
	loop := defaultLoop()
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
			if err := plan.Check(loop.Pipeline); err != nil {
				return err
			}
			if err := settleLoop(c.Flags(), o, &loop); err != nil {
				return err
			}
			warnOfUnusedSections(c.Flags(), o.Printer, plan.Sections)
			return session.Probe(o, loop, plan)
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.Var(parsed{"LIST", func(text string) error {
		text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
		plan.Sections = append(plan.Sections, strings.Split(text, ",")...)
		return nil
	}}, "sections", "some of "+strings.Join(record.Sections, ","))
	cli.MarkList(flags, "sections")
	intFlag(flags, &plan.Rounds, "rounds", 1, "measure in N rounds, up to 50 (default 5)")
	intFlag(flags, &plan.Rate, "rate", 1, "events in your frame (default 10000)")
	durationFlag(flags, &loop.Pipeline.Period, "period", 1, "time between your frames (default 1ms)")
	choiceFlag(flags, &loop.Pipeline.Pace, "pace", "between samples: sleep (default) or busy")
	flags.BoolVar(&plan.Resident, "resident", true, "also try a resident kernel, which holds the GPU for short periods")
	profileFlags(flags, &o.Clocks)
	workerFlags(flags, &loop)
	recordingFlags(flags, &o, &loop.Options)
	cli.MarkCommon(c, "sections", "rate", "period", "rounds", "out", "json")
	return c
}

// warnOfUnusedSections tells of flags that are only for sections that have been left out.
func warnOfUnusedSections(flags *pflag.FlagSet, printer termtext.Printer, sections []string) {
	if len(sections) == 0 || slices.Contains(sections, "strategy") {
		return
	}
	warnOfIgnored(flags, printer, "without the section strategy", "resident")
	if !slices.Contains(sections, "batch") {
		warnOfIgnored(flags, printer, "without the section strategy or batch", "rate", "work")
	}
}
