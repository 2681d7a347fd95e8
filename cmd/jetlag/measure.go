package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/pflag"

	"jetlag/internal/link/delivery"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline"
	"jetlag/profiles"
)

// measureFlags is what all commands that measure have in common.
type measureFlags struct {
	run.Options
	board       boardFlags
	link        linkFlags
	out         string
	force, json bool
}

func newMeasureFlags() measureFlags {
	return measureFlags{Options: run.Options{
		Pipeline:    pipeline.Config{Period: time.Millisecond},
		HangTimeout: 5 * time.Second,
		Options:     recorder.Options{Resolution: 100 * time.Nanosecond, Version: version(), Telemetry: telemetry.Options{Interval: telemetry.DefaultInterval}},
	}}
}

// addFlags is for the commands that run jetlag's own loop.
func (f *measureFlags) addFlags(flags *pflag.FlagSet) {
	p := &f.Pipeline
	choiceFlag(flags, &p.Backend, "backend", "cuda or cpu (default: cuda if a driver is installed)")
	choiceFlag(flags, &p.Work, "work", "flow (default), surface alone, or an empty kernel")
	numberFlag(flags, "cpu", 0, "pin the loop to core N", func(n int64) { p.Thread.CPU = new(toInt(n)) })
	numberFlag(flags, "priority", 0, "real-time priority 1 to 99; 0 (default) is normal", func(n int64) { p.Thread.Priority = toInt(n) })
	flags.BoolVar(&p.Thread.LockMemory, "lock-memory", false, "keep the loop out of swap (default with --priority)")
	durationFlag(flags, &f.HangTimeout, "hang-timeout", 1, "give the GPU up if a frame takes this long (default 5s)")
	f.addRecordingFlags(flags)
}

func (f *measureFlags) addRecordingFlags(flags *pflag.FlagSet) {
	durationFlag(flags, &f.Resolution, "resolution", 1, "the unit of stored times (default 100ns)")
	durationFlag(flags, &f.Telemetry.Interval, "telemetry", 0, "time between readings of the sensors; 0 is none (default 250ms)")
	f.board.addPlaceFlags(flags)
	flags.StringVar(&f.out, "out", "", "the run `FILE` (default run-DATE-TIME.jetlag)")
	flags.BoolVar(&f.force, "force", false, "overwrite the run file if it exists")
	flags.BoolVar(&f.json, "json", false, "print the summary as JSON")
	f.link.addFlags(flags, "also send the run as it goes")
	labelFlag(flags, &f.Labels)
}

// addProfileFlags is for the commands that measure under one profile.
func (f *measureFlags) addProfileFlags(flags *pflag.FlagSet) {
	listFlag(flags, &f.board.grid.Profiles, "profile", "NAME", "set these clocks meanwhile; see jetlag clocks list")
	f.board.addOneOffFlags(flags)
}

// settle fills in defaults that depend on other flags, and checks the result.
func (f *measureFlags) settle(flags *pflag.FlagSet) error {
	if !flags.Changed("lock-memory") {
		f.Pipeline.Thread.LockMemory = f.Pipeline.Thread.Priority > 0
	}
	f.Telemetry.Board = f.board.Board()
	return cmp.Or(f.checkOut(), f.Validate())
}

func (f *measureFlags) checkOut() error {
	if f.out == "-" || sameFile(f.out, "/dev/stdout") && !sameFile(f.out, os.DevNull) {
		return errors.New("the summary goes to standard output, so the run file cannot: give --out a file")
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// A measurement is the part of a command that is its own.
type measurement struct {
	prepare func(*statusLine) error // a signal still ends it at once
	run     func(context.Context, *statusLine, recorder.Output) error
	// stamp, if set, may add to a batch before that is written. add takes it afterwards.
	stamp, add func(*record.Batch)
	// progress, if set, is asked on a terminal for a function that shows each batch, after add has had it.
	progress func(*statusLine) func(*record.Batch)
	show     func() error
	// afterwards, if set, is called once the clocks are restored, and before anything is shown.
	afterwards func()
	// ownSignals leaves signals to run, whose context then never ends.
	ownSignals bool
}

// recordUnderProfile is like record, with the clocks set meanwhile as the flags say.
func (f *measureFlags) recordUnderProfile(m measurement) error {
	p, err := f.board.profile()
	switch {
	case err != nil:
		return err
	case f.board.dryRun:
		return cmp.Or(f.board.showWrites(f.json, p), error(exitDone))
	case p.IsEmpty():
		return f.record(m)
	}
	run := m.run
	m.run = func(ctx context.Context, status *statusLine, out recorder.Output) error {
		return f.board.inSession(status.warn, func(session *profiles.Session) error {
			plan, err := session.Apply(p)
			if err != nil {
				return err
			}
			f.Telemetry.Profile = recorder.Profile(p, plan)
			return run(ctx, status, recorder.Output{Room: out.Room, Write: func(b *record.Batch) error {
				if b.Kind == record.KindManifest {
					b.Manifest.Notes = append(b.Manifest.Notes, plan.Notes...)
				} else if b.End != nil {
					b.End.Released = session.Released()
				}
				return out.Write(b)
			}})
		})
	}
	return f.record(m)
}

// record runs a measurement into its file, and shows whatever reached the file, so that report will say the same.
func (f *measureFlags) record(m measurement) error {
	file, err := record.NewFile(f.out, f.force)
	if err != nil {
		return err
	}
	// Each second's summary is garbage, which would double the heap. That has few pointers, so collecting is cheap.
	debug.SetGCPercent(25)
	status := newStatusLine()
	var started, interrupted bool
	var deliveries []*delivery.Delivery
	if err = m.prepare(status); err == nil {
		showProgress := func(*record.Batch) {}
		if status.enabled && m.progress != nil {
			showProgress = m.progress(status)
		}
		ctx := context.Background()
		if !m.ownSignals {
			ctx = untilSignal()
		}
		err = m.run(ctx, status, recorder.Output{Room: file.Room, Write: func(b *record.Batch) error {
			if m.stamp != nil {
				m.stamp(b)
			}
			if err := file.Write(b); err != nil {
				return err
			}
			if b.Seq == 0 {
				deliveries = f.link.follow(file.Path(), status)
			}
			for _, d := range deliveries {
				d.Outbox.Add(file.Last())
			}
			m.add(b)
			if b.Kind == record.KindManifest {
				started = true
				status.warn(b.Manifest.Notes...)
			}
			interrupted = b.End != nil && b.End.Interrupted
			showProgress(b)
			return nil
		}})
	}
	err = cmp.Or(err, file.Close())
	if m.afterwards != nil {
		m.afterwards()
	}
	for _, d := range deliveries {
		finishAfterRun(d, interrupted, file.Path(), status)
	}
	status.close()
	if !started {
		return err
	}
	if file.Path() != os.DevNull {
		defer fmt.Fprintln(os.Stderr, "run file:", termtext.Printable(file.Path()))
	}
	return cmp.Or(err, m.show())
}
