package compare

import (
	"fmt"
	"time"
)

// shortestRun makes each of the longer blocks last 0.1 s, as a slow spell may.
const shortestRun = 500 * time.Millisecond

// Side is the runs of one setup.
type Side struct {
	Files       []string `json:"files"`
	Frames      int64    `json:"frames"`
	Misses      int64    `json:"misses"`
	MissPercent float64  `json:"miss_percent"`

	runs                 []*Run
	missLower, missUpper float64 // in percent
}

func newSide(runs []*Run) Side {
	s := Side{runs: runs}
	for _, run := range runs {
		s.Files = append(s.Files, run.Path)
		s.Frames += run.Summary.Frames
		s.Misses += run.Summary.Misses
	}
	s.MissPercent = 100 * float64(s.Misses) / float64(s.Frames)
	for _, run := range runs {
		judged := *run.Summary
		judged.Judge(0) // for its bounds, which do not depend on the limit
		share := float64(judged.Frames) / float64(s.Frames)
		s.missLower += share * judged.Gate.Lower
		s.missUpper += share * judged.Gate.Upper
	}
	return s
}

// fewestFrames is how long a lone run must be for its blocks to mean something.
func (s Side) fewestFrames() int64 {
	return int64(shortestRun.Round(s.runs[0].step) / s.runs[0].step)
}

func (s Side) brief() bool { return len(s.runs) == 1 && s.Frames < s.fewestFrames() }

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
		note(r.Unserved > 0, "never ran %d of its frames: they are misses, and are not in the percentiles", r.Unserved)
		note(r.Starved > 0, "waited for jetlag to decode the events of %d of its frames, which adds to wake", r.Starved)
		note(r.ExcessEvents > 0, "left out %d of its events, which did not fit into their frames", r.ExcessEvents)
	}
	return flaws
}
