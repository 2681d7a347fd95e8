package excerpt

import (
	"cmp"
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
)

const (
	// The frames that are kept around an incident. The good ones before a stall show what was normal.
	framesBefore   = 20
	mostInIncident = 20
	framesAfter    = 3
	// finalFrames are kept of the end of each series.
	finalFrames = 30
	// Sensors are read a few times a second, and the host's figures once.
	sensorMargin = time.Second
	longestStall = 5 * time.Second // of which the readings are kept

	// So many runs and incidents get their place before all others.
	leadingRuns      = 3
	leadingIncidents = 3
)

// A selection is a part of a run that an excerpt should have. Each brings its run's summary with it.
type selection struct {
	run      *Run
	frames   []frameSpan
	messages []messageSpan
	passing  passing
	from, to time.Duration // of the readings; none if to is 0
}

type frameSpan struct {
	series      int
	first, last int64
}

type selections []selection

func (ss selections) of(r *Run) selections {
	return filter(ss, func(s *selection) bool { return s.run == r })
}

// near returns those that may have a frame of a batch, so that each frame is held against only a few.
func (ss selections) near(c *record.Columns) selections {
	var from, to time.Duration = math.MaxInt64, 0
	for f := range c.All() {
		from = min(from, f.Due)
		to = max(to, f.End())
	}
	return filter(ss, func(s *selection) bool {
		return s.hasAnyFrame(c.Series, c.First, c.First+int64(c.Len())-1) || s.passing.touches(c.Series, from, to)
	})
}

// hasAnyFrame reports whether any frame from first to last is selected by its index.
func (s *selection) hasAnyFrame(series int, first, last int64) bool {
	return slices.ContainsFunc(s.frames, func(span frameSpan) bool {
		return span.series == series && span.first <= last && first <= span.last
	})
}

func (ss selections) hasFrame(f *record.Frame) bool {
	return slices.ContainsFunc(ss, func(s selection) bool {
		return s.hasAnyFrame(f.Series, f.Index, f.Index) || s.passing.touches(f.Series, f.Due, f.End())
	})
}

func (ss selections) hasReadingsAt(at time.Duration) bool {
	return slices.ContainsFunc(ss, func(s selection) bool { return s.from <= at && at < s.to })
}

func (r *Run) around(i incident) selection {
	s := selection{run: r, from: i.from - sensorMargin, to: min(i.to, i.from+longestStall) + sensorMargin}
	if i.chain > 0 {
		s.messages, s.passing = r.aroundMessage(i)
		return s
	}
	last := min(i.last, i.first+mostInIncident) + framesAfter
	s.frames = []frameSpan{{series: i.series, first: i.first - framesBefore, last: last}}
	return s
}

// final selects the run's last frames, and its readings of the last span.
func (r *Run) final(span time.Duration) selection {
	end := selection{run: r, from: r.lastAt - span, to: r.lastAt + 1}
	for id, s := range r.series {
		end.frames = append(end.frames, frameSpan{series: id, first: s.last - finalFrames + 1, last: s.last})
	}
	for id, c := range r.chains {
		end.messages = append(end.messages, messageSpan{chain: id, first: c.last - messagesAround + 1, last: c.last})
	}
	return end
}

// candidates takes runs, the oldest first, and returns the parts that are worth having, the most telling first.
func candidates(runs []*Run) (all selections) {
	// A boot may have hundreds of runs. Those that were cut short lead, and then the latest.
	ranked := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.kind.Compares() })
	incidents := worstOf(ranked)
	slices.Reverse(ranked)
	cutShort := slices.DeleteFunc(slices.Clone(ranked), func(r *Run) bool { return r.Ended })
	ranked = slices.Concat(cutShort, slices.DeleteFunc(ranked, func(r *Run) bool { return !r.Ended }))
	leading := ranked[:min(len(ranked), leadingRuns)]
	cutShort = cutShort[:min(len(cutShort), leadingRuns)]

	summaries := func(runs []*Run) {
		for _, r := range runs {
			all = append(all, selection{run: r})
		}
	}
	finals := func(runs []*Run, span time.Duration) {
		for _, r := range runs {
			all = append(all, r.final(span))
		}
	}
	misses := func(count int) {
		count = min(count, len(incidents))
		all = append(all, incidents[:count]...)
		incidents = incidents[count:]
	}
	summaries(leading)
	misses(1)
	finals(cutShort, 3*time.Second)
	misses(leadingIncidents - 1)
	finals(cutShort, 10*time.Second)
	misses(mostIncidents)
	finals(leading, 3*time.Second)
	summaries(ranked)
	finals(cutShort, 30*time.Second)
	finals(cutShort, 2*time.Minute)
	return all
}

// worstOf ranks the incidents of all runs by how far they went over their own budget.
func worstOf(runs []*Run) (worst selections) {
	type ranked struct {
		selection
		budgets float64
	}
	var all []ranked
	for _, r := range runs {
		for _, i := range r.incidents {
			all = append(all, ranked{r.around(i), i.budgets})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.budgets, a.budgets) })
	for _, r := range all[:min(len(all), mostIncidents)] {
		worst = append(worst, r.selection)
	}
	return worst
}
