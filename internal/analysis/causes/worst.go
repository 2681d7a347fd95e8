package causes

import (
	"cmp"
	"slices"

	"jetlag/internal/record"
)

const mostIncidents = 1000

// worstIncidents keeps the incidents with the slowest frames.
type worstIncidents struct {
	list        []Incident // in no order, and up to twice as many as are wanted
	thresholdUS float64    // the latency that an incident must pass to be among them
}

func (w *worstIncidents) add(c *clues, cause *rule, seriesName string, p *pending) {
	peak := record.Microseconds(p.peak)
	if peak <= w.thresholdUS {
		return
	}
	incident := Incident{
		Series:    seriesName,
		SeriesID:  c.Series,
		Frame:     c.Index,
		Due:       c.Due.Seconds(),
		Misses:    p.misses,
		LatencyUS: record.Microseconds(c.Latency()),
		PeakUS:    peak,
		Grew:      c.grew.String(),
		Cause:     cause.cause,
		Evidence:  cause.evidence(c),
	}
	for i, took := range c.stages {
		if took < 0 {
			continue
		}
		incident.Stages = append(incident.Stages, Stage{
			Name:     record.Stages[i].String(),
			US:       record.Microseconds(took),
			NormalUS: record.Microseconds(max(c.normal.stages[i], 0)),
		})
	}
	w.list = append(w.list, incident)
	if len(w.list) >= 2*mostIncidents {
		w.trim()
		w.thresholdUS = w.list[len(w.list)-1].PeakUS
	}
}

// trim sorts the incidents, worst first, and drops those that are not wanted.
func (w *worstIncidents) trim() {
	slices.SortStableFunc(w.list, func(a, b Incident) int { return cmp.Compare(b.PeakUS, a.PeakUS) })
	w.list = w.list[:min(len(w.list), mostIncidents)]
}

func (w *worstIncidents) clone() *worstIncidents {
	return &worstIncidents{list: slices.Clone(w.list), thresholdUS: w.thresholdUS}
}

func (w *worstIncidents) ofSeries(id int) []Incident {
	return slices.DeleteFunc(slices.Clone(w.list), func(i Incident) bool { return i.SeriesID != id })
}
