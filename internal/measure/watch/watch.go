// Package watch records the frames of the user's own program: it takes that program's calls from a source, has them
// cut into frames, and gives those to the recorder.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// Options says how to watch.
type Options struct {
	recorder.Options
	Rule   cut.Rule
	Period time.Duration // zero if the frames have none
	Budget time.Duration // zero is the period, if there is one
	// For is how long to record, after Warmup. Zero is until the program ends.
	For, Warmup time.Duration
	DeviceTime  string // "off", "sample" or "all"
}

// Validate reports the first option that is out of range.
func (o Options) Validate() error {
	switch {
	case o.DeviceTime != "off" && o.DeviceTime != "sample" && o.DeviceTime != "all":
		return fmt.Errorf("unknown device-time %q: choose from off, sample, all", o.DeviceTime)
	case o.MaxMiss != nil && o.budget() == 0:
		return errors.New("--max-miss needs a budget to miss: give --budget or --period")
	}
	return o.Options.Validate(o.budget())
}

func (o Options) budget() time.Duration { return cmp.Or(o.Budget, o.Period) }

// Watcher follows one program, through one recording or the rounds of a sweep. It belongs to one goroutine.
type Watcher struct {
	Options

	source    Source
	cutter    *cut.Cutter
	sleepCost sleepCost
	sampling  deviceSampling
	origin    time.Duration
	deadline  time.Duration // of the one recording
	current   *recording    // nil between rounds
	hasFrames bool
	// changedAt is the time of the first frame, or of the latest burst of calls or end of a thread.
	// After any of these, the rate of calls may rise.
	changedAt time.Duration
	rhythms   map[int]rhythm        // by the cutter's id
	gone      map[int]time.Duration // when each series' thread was seen to have ended, likewise
}

// New returns a watcher of the source, which it starts with the first recording.
func New(o Options, source Source) *Watcher {
	w := &Watcher{
		Options:  o,
		source:   source,
		origin:   mono.Now(),
		rhythms:  map[int]rhythm{},
		gone:     map[int]time.Duration{},
		sampling: deviceSampling{always: o.DeviceTime == "all"},
	}
	w.cutter = cut.New(cut.Options{Rule: o.Rule, Period: o.Period}, w.takeFrame)
	return w
}

// Record records the program under a profile, or none, until it ends or the time is up.
// The last batch says how it ended.
func (w *Watcher) Record(profile *record.Profile, out recorder.Output) error {
	r := w.newRecording(w.under(profile), out)
	// A bad path is worth stopping for. A full disk is no reason to keep a robot from starting.
	if err := r.out.Err(); err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EFBIG) {
		return err
	}
	if err := w.source.Start(); err != nil {
		return r.out.End(record.End{}, r.counts(), err)
	}
	r.begin()
	if w.For > 0 {
		r.to = r.began + w.Warmup + w.For
	}
	w.deadline = r.to
	w.follow(context.Background(), func() bool { return mono.Now() >= r.to || r.out.Err() != nil })
	w.source.Stop()
	w.drain()
	r.to = min(r.to, mono.Now())
	w.cutter.Close(r.to)
	r.noteEarlyEnds()
	r.manifest.Notes = append(r.manifest.Notes, w.notes()...)
	return r.finish()
}

// Left returns what remains of the time for [Watcher.Record], even if that ended early.
func (w *Watcher) Left() time.Duration { return w.deadline - mono.Now() }

// longestLinger outlasts the time for which the cutter holds frames back.
const longestLinger = 3 * time.Second

// Round records one round of a sweep, after Warmup to settle. The first starts the program, and waits for its frames.
func (w *Watcher) Round(ctx context.Context, profile *record.Profile, out recorder.Output) error {
	if err := w.source.Start(); err != nil {
		return err
	}
	w.follow(ctx, func() bool { return w.hasFrames })
	if !w.hasFrames && ctx.Err() == nil {
		w.cutter.Close(mono.Now())
		return errors.New("the program ended before a round could begin; a sweep needs one that keeps running. " +
			strings.Join(w.notes(), " "))
	}
	r := w.newRecording(w.under(profile), out)
	r.begin()
	r.from = r.began + w.Warmup
	r.to = r.from + w.For
	w.follow(ctx, func() bool { return r.out.Err() != nil || mono.Now() >= r.to+longestLinger || r.hasPassed() })
	r.cutShort = ctx.Err() != nil || w.source.Ended()
	for _, source := range w.cutter.Pipelines() {
		heard := max(source.Launched, w.rhythms[source.ID].last)
		r.seriesOf(source).ceased = w.hasCeased(source, heard, mono.Now())
	}
	if err := r.finish(); err != nil || !w.source.Ended() || w.source.Interrupted() {
		return err
	}
	return errors.New("the program ended before the sweep did: give it more input, or let it loop")
}

func (w *Watcher) under(profile *record.Profile) recorder.Options {
	o := w.Options.Options
	o.Telemetry.Profile = profile
	return o
}

func (w *Watcher) newManifest(o recorder.Options) *record.Manifest {
	m := recorder.NewManifest(record.WatchRun, o, w.origin)
	m.Backend = "cuda"
	m.Work = "program"
	m.DeviceTime = w.DeviceTime
	m.Boundary = "from the start of each of the program's frames, or of its period if it began late, to its end"
	m.PeriodUS = record.Microseconds(w.Period)
	m.BudgetUS = record.Microseconds(w.budget())
	m.Watch = &record.Watch{
		Frame:    w.Rule.String(),
		ForUS:    record.Microseconds(w.For),
		WarmupUS: record.Microseconds(w.Warmup),
	}
	w.source.Describe(m)
	return m
}

// notes says what kept frames from being seen.
func (w *Watcher) notes() []string {
	const mostLeftovers, mostNames = 5, 12
	notes := w.source.Notes()
	leftovers := 0
	for _, l := range w.cutter.Leftovers() {
		if l.Why != "" && leftovers < mostLeftovers {
			notes = append(notes, fmt.Sprintf("%d calls of %s are in no frame: %s", l.Calls, l.Name, l.Why))
			leftovers++
		}
	}
	byName := strings.HasPrefix(w.Rule.String(), "nvtx:")
	switch names := w.cutter.Names(); {
	case len(names) > 0 && (!byName || !w.hasFrames):
		notes = append(notes, "To cut frames by NVTX, give --frame nvtx:NAME with one of: "+
			strings.Join(names[:min(len(names), mostNames)], ", "))
	case byName && !w.hasFrames:
		notes = append(notes, "The program made no NVTX range or mark: leave out --frame to cut frames by its calls.")
	}
	return notes
}
