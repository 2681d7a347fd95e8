// Package recorder writes a run as batches, for every command that measures and for the agent. It has the manifest, the
// frames, the readings of sensors and counters, the tallies and the end mark, and it stops before the disk is full.
package recorder

import (
	"time"

	"jetlag/internal/measure/evidence"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// FlushEvery is how often a recording is flushed, so that a crash loses little more than this.
const FlushEvery = time.Second

// Options is what all recordings have in common.
type Options struct {
	Version    string // of the program
	BoardName  string // if empty, the host's
	Labels     map[string]string
	MaxMiss    *float64      // percent; only recorded
	Resolution time.Duration // of stored times
	Telemetry  telemetry.Options
	// NoEvidence leaves out the counters by which misses are explained. So does a run without telemetry.
	NoEvidence bool
}

// Validate reports the first option that is out of range for a budget, where zero is none.
func (o Options) Validate(budget time.Duration) error {
	if err := record.CheckResolution(o.Resolution, budget); err != nil {
		return err
	}
	return o.Telemetry.Validate()
}

// Output is where a run's batches go.
type Output struct {
	// Write must not keep a batch's frames. Once it has failed, it gets no more.
	Write func(*record.Batch) error
	// Room, if set, returns an error once the disk is so full that the recording should end.
	Room func() error
}

// A Recorder writes one run. It belongs to one goroutine.
type Recorder struct {
	options  Options
	origin   time.Duration
	stream   *record.Stream
	room     func() error
	noRoom   error
	manifest *record.Manifest

	sampler  *telemetry.Sampler
	evidence *evidence.Collector
	gathered []record.Readings // by name, and not yet written

	observedFrom, cpuBefore time.Duration
	talliedAt               time.Duration
	dateStepped             bool
}

// New finds the sensors, which takes long enough to be done before any frame is due.
// The run's times count from origin, on the monotonic clock.
func New(o Options, origin time.Duration, out Output) *Recorder {
	return &Recorder{
		options: o,
		origin:  origin,
		stream:  record.NewStream(out.Write),
		room:    out.Room,
		sampler: telemetry.New(o.Telemetry, origin),
	}
}

// Begin writes the manifest. The end mark repeats it, with whatever has been added to it by then.
func (r *Recorder) Begin(m *record.Manifest) {
	r.manifest = m
	r.talliedAt = mono.Now()
	r.Write(record.Batch{Kind: record.KindManifest, Manifest: m})
}

// HasBegun reports whether there is a manifest.
func (r *Recorder) HasBegun() bool { return r.manifest != nil }

// Write passes on a batch that only one kind of run has, such as a series' description or a sweep's round.
func (r *Recorder) Write(b record.Batch) { r.stream.Send(b) }

// Note writes down something that has just happened.
func (r *Recorder) Note(text string) {
	note := record.Note{AtUS: (mono.Now() - r.origin).Microseconds(), Text: text}
	r.Write(record.Batch{Kind: record.KindNote, Note: &note})
}

// FlushIsDue reports whether it is time to flush the tracks and the readings, and to write a tally.
func (r *Recorder) FlushIsDue(now time.Duration) bool { return now-r.talliedAt >= FlushEvery }

// Tally writes the counts so far.
func (r *Recorder) Tally(tally *record.Tally) {
	r.talliedAt = mono.Now()
	r.Write(record.Batch{Kind: record.KindTally, Tally: tally, OriginUnixNS: r.steppedOrigin()})
}

// steppedOrigin returns the origin by the present date, or zero while that has always agreed with the manifest.
// Each tally has it, since a full spool or a slow link may keep only the last.
func (r *Recorder) steppedOrigin() int64 {
	m := r.manifest
	if m == nil || m.OriginUnixNS == 0 {
		return 0
	}
	now := unixNS(time.Duration(m.OriginNS))
	r.dateStepped = r.dateStepped || time.Duration(now-m.OriginUnixNS).Abs() > time.Millisecond
	if !r.dateStepped {
		return 0
	}
	return now
}

// CheckRoom looks at the disk. A recording that is to go on calls it after each flush.
func (r *Recorder) CheckRoom() {
	if r.room != nil && r.Err() == nil {
		r.noRoom = r.room()
	}
}

// Err says why the recording cannot go on: a write has failed, or the disk is nearly full.
func (r *Recorder) Err() error {
	if r.noRoom != nil {
		return r.noRoom
	}
	return r.stream.Err()
}

// End writes the end mark, with the failure that ended the run or else [Recorder.Err]. It returns that error.
func (r *Recorder) End(end record.End, tally *record.Tally, failure error) error {
	if failure == nil {
		failure = r.Err()
	}
	if failure != nil {
		end.Error = failure.Error()
	}
	// A board with no battery learns the date from the network, perhaps long after it has started.
	if m := r.manifest; m != nil && m.OriginUnixNS != 0 {
		m.OriginUnixNS = unixNS(time.Duration(m.OriginNS))
	}
	r.Write(record.Batch{Kind: record.KindEnd, End: &end, Tally: tally, Manifest: r.manifest})
	if failure != nil {
		return failure
	}
	return r.Err()
}
