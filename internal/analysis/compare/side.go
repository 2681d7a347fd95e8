package compare

import (
	"fmt"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Side is the runs of one setup.
type Side struct {
	Files       []string `json:"files"`
	Frames      int64    `json:"frames"`
	Misses      int64    `json:"misses"`
	MissPercent float64  `json:"miss_percent"`
	Missing     int64    `json:"missing,omitempty"` // a watched program's periods with no frame

	eventsPerFrame, excessPerFrame float64
	runs                           []*Run
	missLower, missUpper           float64 // in percent
}

func newSide(runs []*Run) Side {
	s := Side{runs: runs}
	var events, excess, served int64
	for _, run := range runs {
		events += run.Summary.Events
		excess += run.Summary.ExcessEvents
		served += run.Summary.Frames - run.Summary.Unserved
		s.Files = append(s.Files, run.Path)
		s.Frames += run.Summary.Frames
		s.Misses += run.Summary.Misses
		s.Missing += run.Summary.MissingFrames()
	}
	s.eventsPerFrame = float64(events) / float64(served)
	s.excessPerFrame = float64(excess) / float64(served)
	s.MissPercent = 100 * float64(s.Misses) / float64(s.Frames)
	for _, run := range runs {
		lower, upper := run.Summary.MissRate()
		share := float64(run.Summary.Frames+run.Summary.MissingFrames()) / float64(s.Frames+s.Missing)
		s.missLower += share * lower
		s.missUpper += share * upper
	}
	return s
}

// HasBudget reports whether any of its frames could miss. A run that has lost its manifest shows that by its misses.
func (s Side) HasBudget() bool {
	return s.Misses > 0 || slices.ContainsFunc(s.runs, func(run *Run) bool { return run.BudgetUS > 0 })
}

// haveOneBudget takes a run that has lost its manifest to have the budget of the others.
func haveOneBudget(before, after Side) bool {
	budgets := map[float64]bool{}
	for _, run := range slices.Concat(before.runs, after.runs) {
		if run.Summary.Manifest != nil {
			budgets[run.BudgetUS] = true
		}
	}
	return len(budgets) <= 1
}

// blockedPercent returns the share of its frames that blocked on something other than the GPU.
func (s Side) blockedPercent() float64 {
	var blocked int64
	for _, run := range s.runs {
		blocked += run.Summary.Latency[record.Blocked.String()].Count
	}
	return 100 * float64(blocked) / float64(s.Frames)
}

// brief reports whether a lone run is too short for its blocks to mean something.
func (s Side) brief() bool { return len(s.runs) == 1 && s.Frames < s.runs[0].fewestFrames }

// shortfall says how a side may have gained its times by not doing its job, or is empty if nothing shows that.
// Such a side can be slower, but it is never the same or faster.
func (s Side) shortfall(before Side) string {
	for _, run := range s.runs {
		switch r := run.Summary; {
		case r.Wrong > 0:
			return run.Path + " gave wrong results"
		case len(r.Doubts) > 0:
			return "in " + run.Path + ", " + r.Doubts[0].Text
		case !r.Complete:
			return run.Path + " is incomplete"
		}
	}
	if s.excessPerFrame > 1.02*before.excessPerFrame {
		return "the new side left out more of its events"
	}
	return ""
}

// flaws returns what makes a side's figures less than they seem.
func (s Side) flaws() (flaws []string) {
	for _, run := range s.runs {
		note := func(holds bool, format string, args ...any) {
			if holds {
				flaws = append(flaws, run.Path+" "+fmt.Sprintf(format, args...))
			}
		}
		r := run.Summary
		note(r.Wrong > 0, "gave WRONG RESULTS, in %d of its frames", r.Wrong)
		for _, problem := range r.Problems {
			note(true, "is incomplete: %s", problem)
		}
		note(r.Interrupted, "was interrupted before its planned end")
		note(r.Manifest == nil, "has lost its manifest, so the runs may differ in anything")
		note(r.Unserved > 0, "never ran %d of its frames: they are misses, and are not in the percentiles",
			r.Unserved)
		if r.Kind == record.WatchRun {
			note(r.Missing > 0, "had no frame in %d of its periods, which are not in the percentiles", r.Missing)
			note(r.HasCeased(), "ceased to make frames before its end")
		}
		for _, doubt := range r.Doubts {
			note(doubt.ID != analysis.DoubtCeased, "is in doubt: %s", doubt.Text)
		}
		note(r.Starved > 0, "waited for jetlag to decode the events of %d of its frames, which adds to wake",
			r.Starved)
		note(r.ExcessEvents > 0, "left out %d of its events, which did not fit into their frames", r.ExcessEvents)
	}
	return flaws
}
