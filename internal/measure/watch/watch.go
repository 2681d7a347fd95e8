// Package watch records the frames of the user's own program: it takes that program's calls from a source, has them
// cut into frames, and gives those to the recorder.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch/chain"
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
	// Budgets are those of a budgets file, or nil. Rule, Period and Budget hold for the series that it does not name.
	Budgets *record.Budgets
	// For is how long to record, after Warmup. Zero is until the program ends.
	For, Warmup time.Duration
	// StartUpApart makes warm-up of whatever comes before a series' steady frames.
	StartUpApart bool
	DeviceTime   string // one of [DeviceTimes]
	// Unattended is for the agent, whose processes are programs of their own, and whose runs are read as they go on.
	Unattended bool
}

// DeviceTimes are the ways of timing the GPU: not at all, by the end of each frame's work, and also by each call's
// work, now and then or always.
var DeviceTimes = []string{"off", "end", "sample", "all"}

// Validate reports the first option that is out of range.
func (o Options) Validate() error {
	switch {
	case !slices.Contains(DeviceTimes, o.DeviceTime):
		return fmt.Errorf("unknown device-time %q: choose from %s", o.DeviceTime, strings.Join(DeviceTimes, ", "))
	case o.MaxMiss != nil && o.budget() == 0 && o.Budgets == nil:
		return errors.New("--max-miss needs a budget to miss: give --budget, --period or --budgets")
	}
	if err := record.CheckResolution(o.Resolution, o.Budgets.Shortest()); err != nil {
		return err
	}
	return o.Options.Validate(o.budget())
}

func (o Options) budget() time.Duration { return cmp.Or(o.Budget, o.Period) }

// Watcher follows one program, through one recording or the rounds of a sweep. It belongs to one goroutine.
type Watcher struct {
	Options

	source    Source
	cutter    *cut.Cutter
	follower  *chain.Follower
	sampling  deviceSampling
	origin    time.Duration
	deadline  time.Duration // of the one recording
	current   *recording    // nil between rounds
	hasFrames bool
	// followedAt is when the cutter last had all calls.
	followedAt time.Duration
	// changedAt is the time of the first frame, or of the latest burst of calls, or start or end of a process.
	// After any of these, the rate of calls may rise.
	changedAt time.Duration
}

// New returns a watcher of the source, which it starts with the first recording.
func New(o Options, source Source) *Watcher {
	w := &Watcher{
		Options:  o,
		source:   source,
		origin:   mono.Now(),
		sampling: deviceSampling{wanted: o.DeviceTime == "sample", always: o.DeviceTime == "all"},
	}
	cutting := cut.Options{Rule: o.Rule, Period: o.Period, Budget: o.budget(), CountStartUp: !o.StartUpApart}
	cutting.Budgets = o.Budgets
	cutting.MayEnd = o.Unattended
	w.cutter = cut.New(cutting, w.takeFrame)
	following := chain.Options{CountStartUp: !o.StartUpApart}
	if o.Budgets != nil {
		following.Chains = o.Budgets.Chains
	}
	w.follower = chain.New(following, w.takeMessage)
	return w
}

// Record records the program under a profile, or none, until it or the context ends, or the time is up.
// The last batch says how it ended. If the manifest cannot be written, the program is not started.
func (w *Watcher) Record(ctx context.Context, profile *record.Profile, out recorder.Output) error {
	r := w.newRecording(w.under(profile), out)
	if err := r.out.Err(); err != nil {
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
	w.follow(ctx, func() bool { return mono.Now() >= r.to || r.out.Err() != nil })
	r.to = w.close(r.to)
	r.noteSilences()
	r.manifest.Notes = append(r.manifest.Notes, w.notes()...)
	return r.finish()
}

// longestLinger outlasts the time for which the cutter holds frames back.
const longestLinger = 3 * time.Second

// Round records one round of a sweep, after Warmup to settle. The first starts the program, and waits for its frames.
func (w *Watcher) Round(ctx context.Context, profile *record.Profile, out recorder.Output) error {
	if err := w.source.Start(); err != nil {
		return err
	}
	// Nobody took calls while the clocks changed. They show any backlog, and what was lost of them is no round's loss.
	resumed := mono.Now()
	w.follow(ctx, func() bool { return w.hasFrames && w.followedAt > resumed })
	if !w.hasFrames && ctx.Err() == nil {
		w.close(mono.Now())
		return errors.New("the program ended before a round could begin; a sweep needs one that keeps running. " +
			strings.TrimSpace(strings.Join(append(w.notes(), w.flagToTry()), " ")))
	}
	w.awaitCatchingUp(ctx)
	r := w.newRecording(w.under(profile), out)
	r.begin()
	r.from = r.began + w.Warmup
	r.to = r.from + w.For
	w.cutter.CountLatenessFrom(r.from)
	w.follow(ctx, func() bool { return r.out.Err() != nil || mono.Now() >= r.to+longestLinger || r.hasPassed() })
	r.cutShort = ctx.Err() != nil || w.source.Ended()
	if w.source.Ended() {
		w.close(mono.Now())
	} else {
		w.cutter.FindStuck(mono.Now())
		w.cutter.FinishRound()
	}
	if err := r.finish(); err != nil || !w.source.Ended() || w.source.Interrupted() {
		return err
	}
	return errors.New("the program ended before the sweep did: give it more input, or let it loop")
}

// awaitCatchingUp lets the program work off the backlog that slower clocks have left it with.
// Those frames would be late, and take more power, through no fault of the present clocks.
func (w *Watcher) awaitCatchingUp(ctx context.Context) {
	const look, longest = time.Second, time.Minute
	anyPipeline := func(is func(*cut.Pipeline, time.Duration) bool) bool {
		return slices.ContainsFunc(w.cutter.Pipelines(), func(p *cut.Pipeline) bool { return is(p, mono.Now()) })
	}
	deadline := mono.Now() + longest
	waits := anyPipeline((*cut.Pipeline).HasBacklog)
	for waits && ctx.Err() == nil && !w.source.Ended() && mono.Now() < deadline {
		until := mono.Now() + look
		w.follow(ctx, func() bool { return mono.Now() >= until })
		waits = anyPipeline((*cut.Pipeline).IsCatchingUp)
	}
}

func (w *Watcher) under(profile *record.Profile) recorder.Options {
	o := w.Options.Options
	o.Telemetry.Profile = profile
	o.Telemetry.Members = w.source.Members()
	return o
}

func (w *Watcher) newManifest(o recorder.Options) *record.Manifest {
	m := recorder.NewManifest(record.WatchRun, o, w.origin)
	m.Backend = "cuda"
	m.Work = "program"
	m.DeviceTime = w.DeviceTime
	m.Boundary = "from when a thread took each input, or from its period if that was late, " +
		"until the result had been used"
	m.PeriodUS = record.Microseconds(w.Period)
	m.BudgetUS = record.Microseconds(w.budget())
	m.Watch = &record.Watch{
		Frame:        w.Rule.String(),
		ForUS:        record.Microseconds(w.For),
		WarmupUS:     record.Microseconds(w.Warmup),
		StartUpApart: w.StartUpApart,
		Unattended:   w.Unattended,
		Definition:   record.FrameDefinition,
		Budgets:      w.Budgets,
	}
	w.source.Describe(m)
	return m
}
