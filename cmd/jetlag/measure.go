package main

import (
	"time"

	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/onboard/session"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline"
)

func defaultSession() session.Options { return session.Options{Printer: termtext.Standard()} }

func defaultRecording() recorder.Options {
	return recorder.Options{
		Version:    cli.Version(),
		Resolution: 100 * time.Nanosecond,
		Telemetry:  telemetry.Options{Interval: telemetry.DefaultInterval},
	}
}

func defaultLoop() run.Options {
	return run.Options{
		Options:     defaultRecording(),
		Pipeline:    pipeline.Config{Period: time.Millisecond},
		HangTimeout: 5 * time.Second,
	}
}

// recordingFlags are for all commands that measure.
func recordingFlags(flags *pflag.FlagSet, o *session.Options, recording *recorder.Options) {
	durationFlag(flags, &recording.Resolution, "resolution", 1, "the unit of stored times (default 100ns)")
	durationFlag(flags, &recording.Telemetry.Interval, "telemetry", 0,
		"time between readings of the sensors; 0 is none (default 250ms)")
	boardFlags(flags, &o.Clocks.Controller, journalDir)
	flags.StringVar(&o.Out, "out", "", "the run `FILE` (default run-DATE-TIME.jetlag)")
	flags.BoolVar(&o.Force, "force", false, "overwrite the run file if it exists")
	flags.BoolVar(&o.Printer.JSON, "json", false, "print the summary as JSON")
	linkFlags(flags, &o.To, &o.Board, "also send the run as it goes")
	labelFlag(flags, &recording.Labels)
}

// workerFlags are for the commands that run jetlag's own loop.
func workerFlags(flags *pflag.FlagSet, loop *run.Options) {
	p := &loop.Pipeline
	choiceFlag(flags, &p.Backend, "backend", "cuda or cpu (default: cuda if a driver is installed)")
	choiceFlag(flags, &p.Work, "work", "flow (default), surface alone, or an empty kernel")
	numberFlag(flags, "cpu", 0, "pin the loop to core N", func(n int64) { p.Thread.CPU = new(toInt(n)) })
	intFlag(flags, &p.Thread.Priority, "priority", 0, "real-time priority 1 to 99; 0 (default) is normal")
	flags.BoolVar(&p.Thread.LockMemory, "lock-memory", false, "keep the loop out of swap (default with --priority)")
	durationFlag(flags, &loop.HangTimeout, "hang-timeout", 1, "give the GPU up if a frame takes this long (default 5s)")
}

// settleLoop fills in the options that depend on other flags, and checks the result.
func settleLoop(flags *pflag.FlagSet, o session.Options, loop *run.Options) error {
	if !flags.Changed("lock-memory") {
		loop.Pipeline.Thread.LockMemory = loop.Pipeline.Thread.Priority > 0
	}
	loop.BoardName = o.BoardName()
	loop.Telemetry.Board = o.Clocks.Board()
	if err := checkSession(flags, o); err != nil {
		return err
	}
	return loop.Validate()
}

// settleProgram is like settleLoop, for a watched program.
func settleProgram(flags *pflag.FlagSet, o session.Options, program *session.Program) error {
	program.Watch.BoardName = o.BoardName()
	program.Watch.Telemetry.Board = o.Clocks.Board()
	if err := checkSession(flags, o); err != nil {
		return err
	}
	return program.Validate()
}

// checkSession checks the recordingFlags.
func checkSession(flags *pflag.FlagSet, o session.Options) error {
	if firstGiven(flags, "out", "save", "json-out", "results") == "" {
		warnOfIgnored(flags, o.Printer, "without --out", "force")
	}
	return o.Validate()
}
