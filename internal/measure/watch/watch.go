// Package watch records the frames of the user's own program: it starts that with the stand-in
// library, has its calls cut into frames, and turns those into batches.
package watch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"jetlag/internal/measure/telemetry"
	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/measure/watch/program"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/shm"
)

// Options says what to watch.
type Options struct {
	Args   []string
	Rule   cut.Rule
	Period time.Duration // zero if the frames have none
	Budget time.Duration // zero is the period, if there is one
	// For is how long to record, after Warmup. Zero is until the program ends.
	For, Warmup time.Duration
	DeviceTime  string // "off", "sample" or "all"
	Resolution  time.Duration
	MaxMiss     *float64 // percent; only recorded
	Version     string
	Telemetry   telemetry.Options
	// Room, if set, returns an error once the disk is nearly full.
	Room func() error
}

// Validate reports the first option that is out of range.
func (o Options) Validate() error {
	switch {
	case o.DeviceTime != "off" && o.DeviceTime != "sample" && o.DeviceTime != "all":
		return fmt.Errorf("unknown device-time %q: choose from off, sample, all", o.DeviceTime)
	case o.MaxMiss != nil && o.budget() == 0:
		return errors.New("--max-miss needs a budget to miss: give --budget or --period")
	}
	return cmp.Or(record.CheckResolution(o.Resolution, o.budget()), o.Telemetry.Validate(), program.Find(o.Args[0]))
}

func (o Options) budget() time.Duration { return cmp.Or(o.Budget, o.Period) }

// Watcher follows one program, through one recording or the rounds of a sweep. It belongs to one goroutine.
type Watcher struct {
	Options
	// Program is nil until the first recording has started it.
	Program *program.Process

	user     *program.User
	session  *preload.Session
	cutter   *cut.Cutter
	naps     naps
	spells   spells
	origin   time.Duration
	deadline time.Duration         // of the one recording
	current  *recording            // nil between rounds
	framed   bool                  // a frame has been seen
	stirred  time.Duration         // the first frame, or the latest burst of calls or end of a thread: any may herald more
	pulses   map[int]pulse         // of the pipelines, by id
	gone     map[int]time.Duration // when the threads of pipelines were seen to have ended, by id
}

// Open prepares the stand-in, which it may have to build.
func Open(o Options) (w *Watcher, err error) {
	w = &Watcher{Options: o, origin: mono.Now(), pulses: map[int]pulse{}, gone: map[int]time.Duration{}, spells: spells{always: o.DeviceTime == "all"}}
	if w.user, err = program.Invoker(); err != nil {
		return nil, err
	}
	library := preload.Options{DeviceTime: o.DeviceTime != "off"}
	if w.user != nil {
		library.Owner = &shm.Owner{UID: w.user.Uid, GID: w.user.Gid}
	}
	if w.session, err = preload.Open(library); err != nil {
		return nil, err
	}
	w.cutter = cut.New(cut.Options{Rule: o.Rule, Period: o.Period}, w.takeFrame)
	return w, nil
}

// Close ends all recording. The program runs on.
func (w *Watcher) Close() error { return w.session.Close() }

func (w *Watcher) start() (err error) {
	w.Program, err = program.Start(w.Args, w.session.Env(os.Environ()), w.user)
	return err
}

// Record starts the program, and records it until it ends or the time is up. The last batch says how it ended.
func (w *Watcher) Record(sink func(*record.Batch) error) error {
	r := w.newRecording(w.Telemetry, sink)
	// A bad path is worth stopping for. A full disk is no reason to keep a robot from starting.
	if err := r.out.Err(); err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EFBIG) {
		return err
	}
	if err := w.start(); err != nil {
		return r.finish(err)
	}
	r.begin(mono.Now())
	if w.For > 0 {
		r.to = r.began + w.Warmup + w.For
	}
	w.deadline = r.to
	w.follow(context.Background(), func() bool { return mono.Now() >= r.to || r.err != nil })
	w.session.Stop()
	w.drain()
	r.to = min(r.to, mono.Now())
	w.cutter.Close(r.to)
	r.noteEarlyEnds()
	r.manifest.Notes = append(r.manifest.Notes, w.notes()...)
	return r.finish(nil)
}

// Left returns what remains of the time for [Watcher.Record], even if that ended early.
func (w *Watcher) Left() time.Duration { return w.deadline - mono.Now() }

// longestLinger outlasts the time for which the cutter holds frames back.
const longestLinger = 3 * time.Second

// Round records one round of a sweep, after Warmup to settle. The first starts the program, and waits for its frames.
func (w *Watcher) Round(ctx context.Context, profile *record.Profile, sink func(*record.Batch) error) error {
	if w.Program == nil {
		if err := w.start(); err != nil {
			return err
		}
	}
	w.follow(ctx, func() bool { return w.framed })
	if !w.framed && ctx.Err() == nil {
		w.cutter.Close(mono.Now())
		return fmt.Errorf("the program ended before a round could begin; a sweep needs one that keeps running. %s", strings.Join(w.notes(), " "))
	}
	sensors := w.Telemetry
	sensors.Profile = profile
	r := w.newRecording(sensors, sink)
	r.begin(mono.Now())
	r.from = r.began + w.Warmup
	r.to = r.from + w.For
	w.follow(ctx, func() bool { return r.err != nil || mono.Now() >= r.to+longestLinger || r.hasPassed() })
	r.cutShort = ctx.Err() != nil || w.Program.Ended()
	for _, source := range w.cutter.Pipelines() {
		r.pipelineOf(source).ceased = w.hasCeased(source, max(source.Launched, w.pulses[source.ID].last), mono.Now())
	}
	if err := r.finish(nil); err != nil || !w.Program.Ended() || w.Program.Interrupted() {
		return err
	}
	return errors.New("the program ended before the sweep did: give it more input, or let it loop")
}

// follow takes in calls until the program or the context ends, or until enough says so.
func (w *Watcher) follow(ctx context.Context, enough func() bool) {
	for busy := true; !enough() && ctx.Err() == nil; {
		pause := w.pause(busy)
		w.cutter.SleepCost = w.naps.take(pause)
		if w.Program.Ended() {
			w.drain()
			return
		}
		taken := w.drain()
		now := mono.Now()
		busy = taken > int(pause/(10*time.Microsecond))
		if taken > burst {
			w.stirred = now
		}
		w.cutter.Tick(now)
		w.session.SampleDevice(w.spells.isOpen(now))
		if w.current != nil {
			w.current.tick(now)
		}
	}
}

// burst is a number of calls at once that may be the start of more than a ring holds.
const burst = 2500

// pause says how long to leave the rings alone. Waking up is most of what watching a steady program costs.
func (w *Watcher) pause(busy bool) time.Duration {
	switch settled := w.framed && mono.Now()-w.stirred > time.Minute; {
	case busy:
		return 5 * time.Millisecond
	case settled && !w.spells.sampling():
		return 100 * time.Millisecond
	}
	return 25 * time.Millisecond // a ring lasts 40 ms at the most calls that a driver can take
}

func (w *Watcher) drain() (taken int) {
	w.session.Drain(func(c *calls.Call) {
		taken++
		if w.current != nil {
			w.current.count(c)
		}
		w.cutter.Add(c)
		switch c.Kind {
		case calls.Launch, calls.GraphLaunch:
			w.spells.launched = true
		case calls.Exit:
			w.stirred = mono.Now()
			for _, p := range w.cutter.Pipelines() {
				if p.TID == c.Thread.TID {
					w.gone[p.ID] = mono.Now()
				}
			}
		}
	})
	return taken
}

func (w *Watcher) takeFrame(f *cut.Frame) {
	delete(w.gone, f.Pipeline.ID) // another thread may have taken it over
	w.pulses[f.Pipeline.ID] = w.pulses[f.Pipeline.ID].with(f.Start)
	if !w.framed {
		w.framed, w.stirred = true, mono.Now()
	}
	if w.current != nil {
		w.current.add(f)
	}
}

func (w *Watcher) newManifest(sensors telemetry.Options) *record.Manifest {
	line := strings.Join(w.Args, " ")
	m := telemetry.NewManifest(sensors, w.origin)
	m.Command = "watch"
	m.Version = w.Version
	m.Backend = "cuda"
	m.Work = "program"
	m.DeviceTime = w.DeviceTime
	m.Boundary = "from the start of each of the program's frames, or of its period if it began late, to its end"
	m.PeriodUS, m.BudgetUS, m.ResolutionUS = record.Microseconds(w.Period), record.Microseconds(w.budget()), record.Microseconds(w.Resolution)
	m.MaxMiss, m.Input = w.MaxMiss, record.Input{Format: "command", Name: fmt.Sprintf("%.1000s", line), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(line)))}
	m.Watch = &record.Watch{Frame: w.Rule.String(), ForUS: record.Microseconds(w.For), WarmupUS: record.Microseconds(w.Warmup)}
	if w.user != nil {
		m.Watch.User = w.user.Name
		m.Notes = append(m.Notes, "the program runs as "+w.user.Name+", who ran sudo")
	}
	return m
}

// notes says what kept frames from being seen.
func (w *Watcher) notes() []string {
	const mostLeftovers = 5
	notes := w.session.Notes()
	left := 0
	for _, l := range w.cutter.Leftovers() {
		if l.Why != "" && left < mostLeftovers {
			notes = append(notes, fmt.Sprintf("%d calls of %s are in no frame: %s", l.Calls, l.Name, l.Why))
			left = left + 1
		}
	}
	byName := strings.HasPrefix(w.Rule.String(), "nvtx:")
	switch names := w.cutter.Names(); {
	case len(names) > 0 && (!byName || !w.framed):
		notes = append(notes, "To cut frames by NVTX, give --frame nvtx:NAME with one of: "+strings.Join(names[:min(len(names), 12)], ", "))
	case byName && !w.framed:
		notes = append(notes, "The program made no NVTX range or mark: leave out --frame to cut frames by its calls.")
	}
	return notes
}
