package analysis

import (
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// The cost of a stamp is the median over pairs of a stamped frame and the unstamped one before it.
const (
	fewestStampPairs = 5
	mostStampPairs   = 4096 // This is plenty for a median, and bounds memory.
)

// A series is the consecutive frames of one loop: the only one of a plain run, or one of a watched program's.
type series struct {
	described   record.Series // A plain run's is empty. It lacks the examples.
	isDescribed bool
	examples    []record.Example
	// In a span of a run, indices count from base, which is that of its first frame. Otherwise it is zero.
	isSpan bool
	base   int64
	// These are the sizes of the description and of the examples.
	textBytes, exampleBytes int

	frames, events, excess, misses, starved int64
	slow, late, missing                     int64
	missRun, longestMissRun                 int64
	firstDue                                time.Duration
	previous                                trace
	// unjudgedMissing takes the place of missing while a budgets file gives it no budget. It is only shown.
	unjudgedMissing int64

	distribution distribution
	worst        worstFrames
	stampCosts   []time.Duration
	starts       starts
	warmup       seriesWarmup
	lately       lastMinutes
	arrivals     arrivals

	patterns missPatterns
	// withoutMissing takes the place of patterns, should the missing periods be withdrawn.
	withoutMissing missPatterns
	withdrawn      bool
	missingFrom    int64 // the first frame whose missing periods count
	// behindInput says that the present backlog began with a starved frame, or has had one.
	behindInput bool
}

// A trace is what the next frame needs to know of the one before.
type trace struct {
	index     int64
	flags     record.Flags
	work, end time.Duration
}

func traceOf(f *record.Frame) trace {
	return trace{index: f.Index, flags: f.Flags, work: f.Work, end: f.End()}
}

// An ending is what followed the last recorded frame of a series.
type ending struct {
	served   int64 // all the frames that ran, recorded or not
	missing  int64 // periods with no frame, after those
	unserved int64 // frames that never ended, after those; each is a miss
	starved  bool  // whether the unserved frames were waiting for input
}

// describe takes the latest description.
func (r *series) describe(latest *record.Series) {
	r.described = *latest
	r.described.Examples = nil
	r.isDescribed = true
	r.textBytes = textBytes(*latest)
	if latest.OtherRate && !r.withdrawn {
		// The periods so far were counted against another series' rate.
		r.withdrawn = true
		r.missing = 0
		r.unjudgedMissing = 0
		r.lately.withdrawMissing()
		r.missingFrom = r.nextIndex()
		r.patterns = r.withoutMissing
	}
}

// add takes all of a frame but its figures, which the caller gives to the distribution.
func (r *series) add(f *record.Frame) {
	follows := r.frames > 0 && f.Index == r.previous.index+1
	if r.frames == 0 {
		r.firstDue = f.Due
	}
	if r.frames == 0 && r.isSpan {
		r.base = f.Index
	}
	r.frames++
	r.events += f.Events
	r.excess += f.Excess
	r.worst.add(f, follows, &r.previous)
	r.starts.add(f)
	r.lately.add(f)
	r.arrivals.add(f)
	r.addMisses(f, follows)

	if f.Has(record.Slow) {
		r.slow++
	}
	if f.Kind() == record.WatchRun && r.isLate(f) {
		r.late++
	}
	if f.Has(record.Starved) {
		r.starved++
	}
	if follows && f.Has(record.Stamped) && r.previous.flags&record.Stamped == 0 && len(r.stampCosts) < mostStampPairs {
		r.stampCosts = append(r.stampCosts, f.Work-r.previous.work)
	}
	r.previous = traceOf(f)
}

// isLate leaves out the jitter of a source, where that has done no harm.
func (r *series) isLate(f *record.Frame) bool {
	isFar := 4*record.Microseconds(f.Wake) > r.described.PeriodUS
	missedForIt := f.Has(record.Miss) && !f.Has(record.Slow)
	return f.Wake > 0 && (isFar || f.Due < r.previous.end || missedForIt)
}

// addCalm takes frames that keep to the limits of a [walker].
func (r *series) addCalm(c *record.Calm) {
	r.frames += c.Frames
	r.events += c.Events
	r.excess += c.Excess
	r.starts.addCalm(c)
	r.lately.addCalm(c)
	r.previous = traceOf(c.Last)
}

// addMisses counts the periods with no frame just before this one, and the frame itself if it missed.
// Both weigh the same on the verdict.
func (r *series) addMisses(f *record.Frame, follows bool) {
	place := f.Index - r.base
	if f.Missing > 0 {
		r.patterns.add(place+r.missing, f.Missing, false)
	}
	r.missing += f.Missing

	missed := f.Has(record.Miss)
	r.behindInput = f.Has(record.Starved) || r.behindInput && missed
	if !follows || !missed {
		r.missRun = 0
	}
	if !missed {
		return
	}
	r.misses++
	r.missRun++
	r.longestMissRun = max(r.longestMissRun, r.missRun)
	r.patterns.add(place+r.missing, 1, r.behindInput)
	r.withoutMissing.add(place, 1, r.behindInput)
}

// nextIndex returns the index that follows the last recorded frame.
func (r *series) nextIndex() int64 {
	if r.frames == 0 {
		return 0
	}
	return r.previous.index + 1
}

// summarize returns the series' figures, were it to end like this. It leaves the series able to go on.
func (r *series) summarize(e ending, unit time.Duration) *Series {
	d := &r.described
	s := &Summary{
		Frames:         r.frames,
		Events:         r.events,
		Misses:         r.misses,
		LongestMissRun: r.longestMissRun,
		Starved:        r.starved,
		ExcessEvents:   r.excess,
		Latency:        r.distribution.percentiles(unit),
		StampCost:      r.stampCost(),
		Histogram:      r.distribution.bins(),
		Worst:          r.worst.list(d),
		Warmup:         r.warmup.summarize(d, unit),
		Span:           record.Microseconds(r.previous.end - r.firstDue),
		missing:        r.missing + e.missing,
	}
	r.addUnserved(s, e)
	r.addMissCounts(s, e)
	rhythm := r.starts.rhythm()
	rhythm.PeriodUS = d.PeriodUS
	return &Series{
		ID:                     d.ID,
		Name:                   d.Name,
		PID:                    d.PID,
		TID:                    d.TID,
		Cut:                    d.Cut,
		Summary:                s,
		Deadlines:              Deadlines{Slow: r.slow, Late: r.late, Missing: s.missing + r.unjudgedMissing},
		Rhythm:                 rhythm,
		SlowestLateUS:          d.SlowestLateUS,
		SlowestUsedElsewhereUS: d.SlowestUsedElsewhereUS,
		MissingFrom:            r.missingFrom,
		Ceased:                 d.Ceased,
		Notes:                  d.Notes,
		Examples:               r.examples,
	}
}

// addMissCounts gives a summary that has all its frames and missing periods what the bounds of its miss rate need.
func (r *series) addMissCounts(s *Summary, e ending) {
	patterns := r.patterns
	patterns.add(e.served-r.base+r.missing, e.missing, false)
	patterns.add(e.served-r.base+s.missing, e.unserved, e.starved || r.behindInput)
	s.forUpper = patterns.upper.count(s.periods())
	s.forLower = patterns.lower.count(s.periods())
}

// addUnserved counts the frames that never ended into the summary of the recorded frames.
func (r *series) addUnserved(s *Summary, e ending) {
	if e.unserved == 0 {
		return
	}
	s.Unserved = e.unserved
	s.Frames += e.unserved
	s.Misses += e.unserved
	if e.starved {
		s.Starved += e.unserved
	}
	lastRun := e.unserved
	if e.served == r.nextIndex() {
		lastRun += r.missRun
	}
	s.LongestMissRun = max(s.LongestMissRun, lastRun)
}

// stampCost returns it in µs, or nil if there are too few pairs to tell.
func (r *series) stampCost() *float64 {
	if len(r.stampCosts) < fewestStampPairs {
		return nil
	}
	slices.Sort(r.stampCosts)
	return new(record.Microseconds(stats.Median(r.stampCosts)))
}
