package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"jetlag/internal/analysis/span"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// subjectFlags say what report and why read: a file or the agent's spool, and which span of it.
type subjectFlags struct {
	bounds span.Bounds
	board  profiles.Controller
	boot   int
	logFlags
}

func (s *subjectFlags) add(c *cobra.Command) {
	flags := c.Flags()
	bound := func(to *span.Bound) parsed {
		return parsed{"WHEN", func(text string) (err error) {
			*to, err = span.Parse(text, time.Local)
			return err
		}}
	}
	flags.Var(bound(&s.bounds.Since), "since", `only from then: 10m (before the end), 14:02, or "2026-03-01 14:02"`)
	flags.Var(bound(&s.bounds.Until), "until", "only up to then, given like --since")
	bootFlag(flags, &s.boot, "with no file, only this boot: 0 this one, -1 the last, or its number")
	flags.StringVar(&s.run, "run", "", "with no file or with a log, only the run whose id starts with `ID`")
	boardFlags(flags, &s.board, agentDir)
	c.Args = func(c *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("give one file, or none for the agent's spool: %s", c.UseLine())
		}
		return nil
	}
}

// show calls view with what was asked for. The file has all but its path.
func (s *subjectFlags) show(c *cobra.Command, args []string, file report.File, view func(report.Subject) error) error {
	byBoot := c.Flags().Changed("boot")
	if byBoot && (len(args) == 1 || s.run != "") {
		return errors.New("--boot chooses a boot of the agent's spool: leave it out beside a file or --run")
	}
	if len(args) == 1 {
		warnOfIgnored(c.Flags(), termtext.Standard(), "on a file", "sysroot", "state-dir")
		file.Path = args[0]
		return s.logFlags.show(file, func(f report.File) error { return f.Within(s.bounds, view) })
	}
	timeline, err := spool.OpenTimeline(s.board.StateDir, s.board.Root)
	if err != nil {
		return err
	}
	defer timeline.Close()
	if s.run != "" {
		return s.showRun(timeline, file, view)
	}
	board := report.Board{File: file, Boots: timeline.Boots, Query: span.Query{Bounds: s.bounds}}
	if byBoot {
		if board.Query.Boot, err = timeline.FindBoot(s.boot); err != nil {
			return err
		}
	}
	return view(board)
}

func (s *subjectFlags) showRun(timeline *spool.Timeline, file report.File, view func(report.Subject) error) error {
	run, err := timeline.FindStored(s.run)
	if err != nil {
		return err
	}
	file.Path = "run " + run.ID
	if file, err = file.OfRun(run, s.bounds); err != nil {
		return err
	}
	return view(file)
}
