package causes

import (
	"cmp"
	"slices"

	"jetlag/internal/record"
)

const mostIncidents = 1000

// worst keeps the incidents with the slowest frames.
type worst struct {
	list []Incident // in no order, and up to twice as many as are wanted
	bar  float64    // the latency that an incident must pass to be among them
}

func (w *worst) add(c *clues, cause *rule, pipeline string, p *pending) {
	peak := record.Microseconds(p.peak)
	if peak <= w.bar {
		return
	}
	incident := Incident{
		Pipeline: pipeline, PipelineID: c.Series, Frame: c.Index, Due: c.Due.Seconds(), Misses: p.misses,
		LatencyUS: record.Microseconds(c.Latency()), PeakUS: peak,
		Grew: c.grew.String(), Cause: cause.cause, Evidence: cause.evidence(c),
	}
	for i, took := range c.stages {
		if took >= 0 {
			incident.Stages = append(incident.Stages, Stage{record.Stages[i].String(), record.Microseconds(took), record.Microseconds(max(c.normal.stages[i], 0))})
		}
	}
	w.list = append(w.list, incident)
	if len(w.list) >= 2*mostIncidents {
		w.trim()
		w.bar = w.list[len(w.list)-1].PeakUS
	}
}

func (w *worst) trim() {
	slices.SortStableFunc(w.list, func(a, b Incident) int { return cmp.Compare(b.PeakUS, a.PeakUS) })
	w.list = w.list[:min(len(w.list), mostIncidents)]
}
