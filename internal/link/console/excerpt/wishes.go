package excerpt

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Good frames before a stall show what was normal.
	framesBefore, mostInIncident, framesAfter = 20, 20, 3
	finalFrames                               = 30
	// Sensors are read a few times a second, and the host's figures once.
	sensorMargin = time.Second
	longestStall = 5 * time.Second // of which the readings are kept

	leadingRuns, leadingIncidents = 3, 3
)

// A wish is a part of a run that an excerpt should have. Each brings its run's summary with it.
type wish struct {
	run      *Run
	frames   []frameSpan
	from, to time.Duration // of the readings; none if to is 0
}

type frameSpan struct {
	pipeline    int
	first, last int64
}

func (r *Run) around(i incident) wish {
	last := min(i.last, i.first+mostInIncident) + framesAfter
	return wish{r, []frameSpan{{i.pipeline, i.first - framesBefore, last}}, i.from - sensorMargin, min(i.to, i.from+longestStall) + sensorMargin}
}

func (r *Run) final(span time.Duration) wish {
	w := wish{run: r, from: r.lastAt - span, to: r.lastAt + 1}
	for pipeline, s := range r.series {
		w.frames = append(w.frames, frameSpan{pipeline, s.last - finalFrames + 1, s.last})
	}
	return w
}

// wishesFor takes runs from the oldest, and returns what is wanted of them, from the most telling.
func wishesFor(runs []*Run) (all wishes) {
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
			all = append(all, wish{run: r})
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
func worstOf(runs []*Run) (wishes []wish) {
	type ranked struct {
		wish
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
		wishes = append(wishes, r.wish)
	}
	return wishes
}
