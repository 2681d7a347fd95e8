package excerpt

import (
	"cmp"
	"slices"
	"time"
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

// hasAnyFrame reports whether any frame from first to last is selected.
func (ss selections) hasAnyFrame(series int, first, last int64) bool {
	for _, s := range ss {
		for _, span := range s.frames {
			if span.series == series && span.first <= last && first <= span.last {
				return true
			}
		}
	}
	return false
}

func (ss selections) hasFrame(series int, frame int64) bool {
	return ss.hasAnyFrame(series, frame, frame)
}

func (ss selections) hasReadingsAt(at time.Duration) bool {
	return slices.ContainsFunc(ss, func(s selection) bool { return s.from <= at && at < s.to })
}

func (r *Run) around(i incident) selection {
	last := min(i.last, i.first+mostInIncident) + framesAfter
	return selection{
		run:    r,
		frames: []frameSpan{{series: i.series, first: i.first - framesBefore, last: last}},
		from:   i.from - sensorMargin,
		to:     min(i.to, i.from+longestStall) + sensorMargin,
	}
}

// final selects the run's last frames, and its readings of the last span.
func (r *Run) final(span time.Duration) selection {
	end := selection{run: r, from: r.lastAt - span, to: r.lastAt + 1}
	for id, s := range r.series {
		end.frames = append(end.frames, frameSpan{series: id, first: s.last - finalFrames + 1, last: s.last})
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
		budget := 1.0
		if r.Manifest != nil {
			budget = max(r.Manifest.BudgetUS, budget)
		}
		for _, i := range r.incidents {
			all = append(all, ranked{r.around(i), float64(i.peak) / budget})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.budgets, a.budgets) })
	for _, r := range all[:min(len(all), mostIncidents)] {
		worst = append(worst, r.selection)
	}
	return worst
}
