package watch

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/evidence"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const flushEvery = time.Second

// A recording is one run's worth of batches: of the whole program, or of a round.
type recording struct {
	*Watcher
	out      *record.Stream
	manifest *record.Manifest
	sensors  telemetry.Options
	sampler  *telemetry.Sampler
	evidence *evidence.Collector
	latest   *calls.Thread // calls come in bursts of one thread

	// Frames that start from began to to are recorded. Those before from are warm-up; if that is zero, each pipeline has its own.
	began, from, to time.Duration
	cutShort        bool
	err             error

	pipelines      map[int]*pipeline
	served         int64
	calls          [calls.Query + 1]int64
	droppedBefore  int64
	flushedAt, cpu time.Duration
}

// newRecording sends the manifest.
func (w *Watcher) newRecording(sensors telemetry.Options, sink func(*record.Batch) error) *recording {
	r := &recording{Watcher: w, out: record.NewStream(sink), manifest: w.newManifest(sensors), sensors: sensors, pipelines: map[int]*pipeline{}, to: math.MaxInt64}
	r.sampler = telemetry.New(sensors, w.origin)
	r.out.Send(record.Batch{Kind: record.KindManifest, Manifest: r.manifest})
	return r
}

func (r *recording) begin(now time.Duration) {
	r.began, r.flushedAt, r.cpu, r.current = now, now, mono.ProcessCPU(), r
	r.sampler.Start(r.Program.PID())
	r.droppedBefore, r.err = r.session.Dropped(), r.out.Err()
	r.evidence = evidence.Start(r.sensors.WantsEvidence(), r.origin)
	r.evidence.Follow(r.Program.PID(), r.Program.PID())
}

var callNames = [...]string{
	calls.Launch: "launch", calls.GraphLaunch: "graph_launch", calls.Copy: "copy", calls.Memset: "memset", calls.Alloc: "alloc", calls.Free: "free",
	calls.SyncDevice: "sync", calls.SyncStream: "sync", calls.SyncEvent: "sync", calls.Query: "query",
}

// count counts the calls that did something, and follows the threads that make them.
func (r *recording) count(c *calls.Call) {
	if c.Thread != r.latest && c.Kind != calls.Exit {
		r.latest = c.Thread
		r.evidence.Follow(c.Thread.PID, c.Thread.TID)
	}
	if int(c.Kind) < len(r.calls) && c.Ran() {
		r.calls[c.Kind]++
	}
}

func (r *recording) add(f *cut.Frame) {
	p := r.pipelineOf(f.Pipeline)
	p.passed = f.Start >= r.to
	if p.passed || f.Start < r.began && r.from > 0 {
		return
	}
	if p.from == 0 {
		p.from = cmp.Or(r.from, f.Start+r.Warmup)
	}
	sample := p.take(f, r.budget())
	if !sample.Warmup {
		r.served++
	}
	if f.Damaged {
		return // the gap in the indices counts it as lost
	}
	addCalls(&sample, f)
	sample.Due -= r.origin
	if !p.columns.Takes(&sample) {
		r.flushFrames(p)
	}
	p.columns.Append(&sample)
}

// addCalls keeps what the diagnosis needs of a frame's single calls.
func addCalls(sample *record.Frame, f *cut.Frame) {
	var implicit time.Duration
	for i := range f.Calls {
		c := &f.Calls[i]
		if c.Kind == calls.Copy && c.Has(calls.ToDevice) {
			sample.Bytes += c.Bytes
		}
		mayBlock := c.Kind == calls.Copy || c.Kind == calls.Memset || c.Kind == calls.Alloc || c.Kind == calls.Free
		if c.Kind == calls.SyncDevice || mayBlock && (!c.Has(calls.Async) || c.Has(calls.Pageable)) {
			implicit += c.End - c.Start
		}
	}
	if 3*implicit > f.Length() {
		sample.Flags |= record.ImplicitSync
	}
}

func (r *recording) pipelineOf(source *cut.Pipeline) *pipeline {
	if r.pipelines[source.ID] == nil {
		r.pipelines[source.ID] = &pipeline{source: source, columns: record.NewColumns(r.Resolution)}
	}
	return r.pipelines[source.ID]
}

// hasPassed reports whether every pipeline has gone on beyond the recording's end.
func (r *recording) hasPassed() bool {
	for _, p := range r.pipelines {
		if !p.passed {
			return false
		}
	}
	return len(r.pipelines) > 0
}

func (r *recording) inOrder() []*pipeline {
	return slices.SortedStableFunc(maps.Values(r.pipelines), func(a, b *pipeline) int { return a.source.ID - b.source.ID })
}

func (r *recording) tick(now time.Duration) {
	if now < r.from {
		r.droppedBefore = r.session.Dropped() // nobody was draining while the clocks changed
	}
	if now-r.flushedAt < flushEvery {
		return
	}
	r.flushedAt = now
	r.spells.interval = 0
	for _, p := range r.inOrder() {
		r.spells.interval = max(r.spells.interval, r.pulses[p.source.ID].interval)
		r.flushFrames(p)
		if now >= p.describeAt {
			r.describe(p, now)
		}
	}
	// Frames come late while their pattern is learnt, and a reader needs the first of them to tell where readings begin to count.
	if r.served > 0 || now-r.began > 30*time.Second {
		r.flushSensors()
	}
	r.out.Send(record.Batch{Kind: record.KindTally, Tally: r.counts()})
	if r.err = r.out.Err(); r.err == nil && r.Room != nil {
		r.err = r.Room()
	}
}

func (r *recording) flushFrames(p *pipeline) {
	if p.columns.Len() == 0 {
		return
	}
	if p.describeAt == 0 {
		r.describe(p, mono.Now())
	}
	r.out.Send(record.Batch{Kind: record.KindFrames, Frames: p.columns})
	r.evidence.Note(p.columns, p.source.TID)
	p.columns.Reset()
}

// describe comes ever more seldom, since examples are bulky and findings settle.
func (r *recording) describe(p *pipeline, now time.Duration) {
	p.describeAt = now + min(max((now-r.began)/4, 2*time.Second), 10*time.Minute)
	r.out.Send(record.Batch{Kind: record.KindSeries, Series: p.describe(r.origin)})
}

func (r *recording) flushSensors() { r.out.SendReadings(r.evidence.Take(), r.sampler.Take()) }

func (r *recording) counts() *record.Tally {
	tally := record.Tally{Served: r.served, Calls: map[string]int64{}, Dropped: r.session.Dropped() - r.droppedBefore}
	for kind, count := range r.calls {
		if count > 0 {
			tally.Calls[callNames[kind]] += count
		}
	}
	return &tally
}

// finish writes the end mark, and returns why the recording failed, if it did.
func (r *recording) finish(err error) error {
	var end record.End
	r.current = nil
	if r.Program != nil {
		r.evidence.Stop()
		r.sampler.Stop()
		r.flushPipelines()
		r.flushSensors()
		end.Interrupted, end.Program = r.cutShort || r.Program.Interrupted(), r.ending()
	}
	if err = cmp.Or(err, r.err); err != nil {
		end.Error = err.Error()
	} else if r.from > 0 && r.served == 0 {
		end.Error = "the program made no frame in a round"
	}
	r.out.Send(record.Batch{Kind: record.KindEnd, End: &end, Tally: r.counts(), Manifest: r.manifest})
	return cmp.Or(err, r.out.Err())
}

func (r *recording) flushPipelines() {
	for _, source := range r.cutter.Pipelines() {
		r.pipelineOf(source)
	}
	for _, p := range r.inOrder() {
		r.flushFrames(p)
		d := p.describe(r.origin)
		if !r.cutShort {
			gone, isGone := r.gone[p.source.ID]
			p.addStall(d, r.Options, cmp.Or(gone, r.to), !isGone && !r.Program.Ended())
		}
		if p.served[0]+p.served[1] > 0 || d.Hung || d.Ceased || d.MissingAtEnd > 0 {
			r.out.Send(record.Batch{Kind: record.KindSeries, Series: d})
		}
	}
}

func (r *recording) ending() *record.Program {
	cpu := (mono.ProcessCPU() - r.cpu).Seconds() / max(mono.Now()-r.began, 1).Seconds()
	ending := &record.Program{ObserverCPU: math.Round(1000*cpu) / 10}
	if !r.Program.Ended() {
		return ending
	}
	if status := r.Program.Wait(); status.Signaled() {
		ending.Signal = cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	} else {
		ending.ExitCode = new(status.ExitStatus())
	}
	return ending
}
