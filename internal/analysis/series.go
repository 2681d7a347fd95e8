package analysis

import (
	"slices"
	"time"

	"jetlag/internal/record"
)

// maxStampPairs is plenty for a median, and bounds memory.
const maxStampPairs = 4096

// A series is consecutive frames: those of a run, or of one pipeline in a watched program.
type series struct {
	frames, events, excess, misses, starved int64
	slow, late, missing                     int64
	missRun, longestMissRun                 int64
	firstDue                                time.Duration
	previous                                record.Frame

	latency         latencies
	histogram       histogram
	worst           worstFrames
	bursts, charged bursts
	behindInput     bool // the backlog began with a starved frame, or has had one
	stampCosts      []time.Duration
}

func (r *series) add(f *record.Frame, figures *[record.FigureCount]time.Duration) {
	follows := r.frames > 0 && f.Index == r.previous.Index+1
	r.frames++
	if r.frames == 1 {
		r.firstDue = f.Due
	}
	r.events += f.Events
	r.excess += f.Excess
	r.latency.add(figures)
	r.histogram.add(figures[record.EndToEnd])
	r.worst.add(f, follows, &r.previous)

	r.addMissing(f.Index, f.Missing)
	if f.Has(record.Slow) {
		r.slow++
	}
	if f.Series > 0 && f.Wake > 0 {
		r.late++
	}
	if !follows || !f.Has(record.Miss) {
		r.missRun = 0
	}
	r.behindInput = f.Has(record.Starved) || r.behindInput && f.Has(record.Miss)
	if f.Has(record.Miss) {
		if !r.behindInput {
			r.charged.add(f.Index+r.missing, 1)
		}
		r.misses++
		r.missRun++
		r.longestMissRun = max(r.longestMissRun, r.missRun)
		r.bursts.add(f.Index+r.missing, 1)
	}
	if f.Has(record.Starved) {
		r.starved++
	}
	if follows && f.Has(record.Stamped) && !r.previous.Has(record.Stamped) && len(r.stampCosts) < maxStampPairs {
		r.stampCosts = append(r.stampCosts, f.Work-r.previous.Work)
	}
	r.previous = *f
}

// addMissing takes periods with no frame, just before a frame. They weigh on the verdict as misses do.
func (r *series) addMissing(before, count int64) {
	r.bursts.add(before+r.missing, count)
	r.charged.add(before+r.missing, count)
	r.missing += count
}

func (r *series) summary(unit time.Duration) *Summary {
	s := &Summary{
		Frames: r.frames, Events: r.events, Misses: r.misses, LongestMissRun: r.longestMissRun, Starved: r.starved, ExcessEvents: r.excess,
		Latency: r.latency.percentiles(unit), Histogram: r.histogram.bins(), Worst: r.worst.list(),
		Span:   record.Microseconds(r.previous.End() - r.firstDue),
		bursts: r.bursts, charged: r.charged,
	}
	const fewestPairs = 5
	if len(r.stampCosts) >= fewestPairs {
		slices.Sort(r.stampCosts)
		s.StampCost = new(record.Microseconds(r.stampCosts[len(r.stampCosts)/2]))
	}
	return s
}

// served returns how many frames ran, of which the file says at least so many.
func (r *series) served(atLeast int64) int64 {
	if r.frames == 0 {
		return atLeast
	}
	return max(atLeast, r.previous.Index+1)
}

// addUnserved counts frames that never ended as misses. They follow the served ones.
func (r *series) addUnserved(s *Summary, served, unserved int64, starved bool) {
	s.Unserved = max(unserved, 0)
	if s.Unserved == 0 {
		return
	}
	s.Frames += s.Unserved
	s.Misses += s.Unserved
	s.bursts.add(served+r.missing, s.Unserved)
	if starved {
		s.Starved += s.Unserved
	} else if !r.behindInput {
		s.charged.add(served+r.missing, s.Unserved)
	}
	run := s.Unserved
	if served == r.previous.Index+1 {
		run += r.missRun
	}
	s.LongestMissRun = max(s.LongestMissRun, run)
}
