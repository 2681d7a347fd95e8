package watch

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// A recording is one run's worth of batches: of the whole program, or of a round.
type recording struct {
	watcher  *Watcher
	out      *recorder.Recorder
	manifest *record.Manifest
	latest   *calls.Thread // calls come in bursts of one thread

	// Frames that start from began to to are recorded. Those before from are warm-up.
	// If from is zero, each series has a warm-up of its own.
	began, from, to time.Duration
	cutShort        bool

	series        map[int]*series // by the cutter's id
	chains        map[int]*chainTrack
	served        int64
	calls         [len(callNames)]int64
	droppedBefore int64

	toldGaps   map[*calls.Process]bool
	silencesAt time.Duration
}

// newRecording writes the manifest.
func (w *Watcher) newRecording(o recorder.Options, out recorder.Output) *recording {
	r := &recording{watcher: w, manifest: w.newManifest(o), series: map[int]*series{}, to: math.MaxInt64}
	r.chains = map[int]*chainTrack{}
	r.toldGaps = map[*calls.Process]bool{}
	r.out = recorder.New(o, w.origin, out)
	r.out.Begin(r.manifest)
	return r
}

func (r *recording) begin() {
	r.began = mono.Now()
	r.watcher.current = r
	r.droppedBefore = r.watcher.source.Dropped()
	r.out.Observe(r.watcher.source.PID())
}

var callNames = [...]string{
	calls.Launch:      "launch",
	calls.GraphLaunch: "graph_launch",
	calls.Copy:        "copy",
	calls.Memset:      "memset",
	calls.External:    "external",
	calls.Alloc:       "alloc",
	calls.Free:        "free",
	calls.SyncDevice:  "sync",
	calls.SyncStream:  "sync",
	calls.SyncEvent:   "sync",
	calls.Query:       "query",
}

// count counts the calls that did something, and follows the threads that make them.
func (r *recording) count(c *calls.Call) {
	if c.Kind >= calls.Birth {
		r.noteGap(c)
	}
	if c.Thread != r.latest && (c.Submits() || c.Kind == calls.Invoke) {
		r.latest = c.Thread
		r.out.Follow(c.Thread.Process.PID, c.Thread.TID)
	}
	if int(c.Kind) < len(r.calls) && c.Ran() && !c.Has(calls.Unfinished) {
		r.calls[c.Kind]++
	}
}

func (r *recording) add(f *cut.Frame) {
	s := r.seriesOf(f.Pipeline)
	// What was missing before a series turned out to have another rate is withdrawn, and what follows is not.
	if s.describeAt > 0 && s.source.OtherRate != s.described.OtherRate {
		s.track.Flush()
		r.describe(s, mono.Now())
	}
	s.passed = f.Start >= r.to
	if s.passed || f.Start < r.began && r.from > 0 {
		return
	}
	if s.measuredFrom == 0 {
		s.measuredFrom = cmp.Or(r.from, f.Start+r.watcher.Warmup)
	}
	sample := s.take(f, f.Pipeline.Budget)
	if !sample.Warmup {
		r.served++
	}
	// The gap that a damaged frame leaves in the indices counts it as lost.
	if !f.Damaged {
		s.track.Add(sample, f.TID)
	}
}

func (r *recording) seriesOf(source *cut.Pipeline) *series {
	s := r.series[source.ID]
	if s == nil {
		s = &series{source: source}
		s.track = r.out.NewTrack(func() {
			if s.describeAt == 0 {
				r.describe(s, mono.Now())
			}
		})
		r.series[source.ID] = s
	}
	return s
}

// hasPassed reports whether every series has gone on beyond the recording's end.
func (r *recording) hasPassed() bool {
	for _, s := range r.series {
		if !s.passed {
			return false
		}
	}
	for _, t := range r.chains {
		if !t.passed {
			return false
		}
	}
	return len(r.series)+len(r.chains) > 0
}

func (r *recording) inOrder() []*series {
	return slices.SortedFunc(maps.Values(r.series), func(a, b *series) int { return a.id() - b.id() })
}

func (r *recording) tick(now time.Duration) {
	w := r.watcher
	if now < r.from {
		r.droppedBefore = w.source.Dropped() // A round answers only for what it measures.
	}
	if !r.out.FlushIsDue(now) {
		return
	}
	w.sampling.interval = 0
	for _, s := range r.inOrder() {
		w.sampling.interval = max(w.sampling.interval, s.interval)
		s.track.Flush()
		if now >= s.describeAt || s.isOutdated() {
			r.describe(s, now)
		}
	}
	for _, source := range w.follower.Chains() {
		if t := r.chains[source.ID]; t != nil {
			r.flushMessages(t)
		}
	}
	if r.from == 0 { // A round is read only once it has ended.
		r.describeSilences(now)
	}
	// Frames come late while their pattern is learnt.
	// A reader needs the first of them to tell where readings begin to count.
	if r.hasMeasured() || now-r.began > 30*time.Second {
		r.out.FlushReadings()
	}
	tally := r.counts()
	if w.Unattended && now-r.began > settling {
		tally.Doubts = r.programDoubts()
	}
	r.out.Tally(tally)
	r.out.CheckRoom()
}

// describe comes ever more seldom, since findings settle. Examples come more seldom still: each time, they take as much
// of a serial line as some seconds of frames do.
func (r *recording) describe(s *series, now time.Duration) {
	s.describeAt = r.nextDescription(now)
	d := s.describe()
	d.Doubts = r.watcher.seriesDoubts(s)
	d.Hung = s.silence.hung
	if s.silence.ceased {
		d.Ceased, d.MissingAtEnd = s.source.Silence(now)
	}
	if now >= s.examplesAt {
		d.Examples = s.changedExamples(r.watcher.origin)
	}
	if len(d.Examples) > 0 {
		s.examplesAt = now + min(max(now-r.began, 30*time.Second), 10*time.Minute)
	}
	r.out.Write(record.Batch{Kind: record.KindSeries, Series: d})
}

func (r *recording) nextDescription(now time.Duration) time.Duration {
	return now + min(max((now-r.began)/4, 2*time.Second), 10*time.Minute)
}

// hasMeasured reports whether there is a frame or a message after the warm-up.
func (r *recording) hasMeasured() bool {
	for _, t := range r.chains {
		if t.measured > 0 {
			return true
		}
	}
	return r.served > 0
}

func (r *recording) counts() *record.Tally {
	dropped := r.watcher.source.Dropped() - r.droppedBefore
	tally := record.Tally{Served: r.served, Calls: map[string]int64{}, Dropped: dropped}
	for kind, count := range r.calls {
		if count > 0 {
			tally.Calls[callNames[kind]] += count
		}
	}
	return &tally
}

// finish writes all that is left and the end mark, and returns why the recording failed, if it did.
func (r *recording) finish() error {
	source := r.watcher.source
	r.watcher.current = nil
	r.out.StopObserving()
	r.flushSeries()
	r.finishChains()
	r.out.FlushReadings()
	ending := source.Ending()
	ending.Doubts = r.programDoubts()
	ending.Uncut = r.watcher.uncutWork()
	ending.ObserverCPU = r.out.ObserverCPU()
	end := record.End{Interrupted: r.cutShort || source.Interrupted(), Program: &ending}
	if r.from > 0 && !r.hasMeasured() {
		end.Error = "the program made no frame in a round"
	}
	return r.out.End(end, r.counts(), nil)
}

func (r *recording) flushSeries() {
	w := r.watcher
	for _, source := range w.cutter.Pipelines() {
		r.seriesOf(source)
	}
	for _, s := range r.inOrder() {
		s.track.Flush()
		d := s.describe()
		d.Examples = s.changedExamples(w.origin)
		d.Doubts = w.seriesDoubts(s)
		if !r.cutShort {
			d.Hung = s.hasHung(r.to)
			d.Ceased, d.MissingAtEnd = s.source.Silence(r.to)
		}
		if w.source.Ended() {
			d.MissingAtEnd = s.source.MissingBeforeShutdown()
		}
		if r.from > 0 && d.MissingAtEnd > 0 {
			d.MissingAtEnd = min(d.MissingAtEnd, int64((r.to-r.from)/s.source.Period))
		}
		if s.measured+s.warmups > 0 || d.Hung || d.Ceased || d.MissingAtEnd > 0 || len(d.Doubts) > 0 {
			r.out.Write(record.Batch{Kind: record.KindSeries, Series: d})
		}
	}
}

// noteSilences tells of series that broke off their rhythm, as when a node stops beneath its launcher.
func (r *recording) noteSilences() {
	for _, p := range r.watcher.cutter.Pipelines() {
		if ceased, _ := p.Silence(r.to); ceased {
			note := fmt.Sprintf("%s made no frame in the last %v", p.Name, (r.to - p.Active).Round(time.Second))
			r.manifest.Notes = append(r.manifest.Notes, note)
		}
	}
}
