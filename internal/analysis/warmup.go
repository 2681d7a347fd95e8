package analysis

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// Warmup is the frames before the run proper. That of a single series has only end_to_end.
type Warmup struct {
	Frames  int64                  `json:"frames"`
	Latency map[string]Percentiles `json:"latency_us"`
	Worst   *WorstFrame            `json:"worst,omitempty"` // only of a watched program
}

// seriesWarmup follows the warm-up of one series. Of the figures it keeps only end_to_end.
type seriesWarmup struct {
	endToEnd stats.Histogram
	worst    record.Frame
}

func (w *seriesWarmup) add(f *record.Frame) {
	if f.Latency() < 0 {
		return // Only a forged frame's times overflow.
	}
	if w.endToEnd.Count() == 0 || f.Latency() > w.worst.Latency() {
		w.worst = *f
	}
	w.endToEnd.Add(f.Latency())
}

// summarize returns nil if there was no such frame.
func (w *seriesWarmup) summarize(of *record.Series, unit time.Duration) *Warmup {
	if w.endToEnd.Count() == 0 {
		return nil
	}
	return &Warmup{
		Frames:  w.endToEnd.Count(),
		Latency: endToEndOf(&w.endToEnd, unit),
		Worst:   new(describeFrame(&w.worst, of)),
	}
}

// takeWorst gives a program's warm-up the slowest frame of any series. Of several series, it keeps that one's times.
func (w *Warmup) takeWorst(parts []*Series) {
	var warmups []*Warmup
	for _, part := range parts {
		if part.Warmup != nil {
			warmups = append(warmups, part.Warmup)
		}
	}
	if len(warmups) == 0 {
		return
	}
	endToEnd := record.EndToEnd.String()
	slowest := slices.MaxFunc(warmups, func(x, y *Warmup) int {
		return cmp.Compare(x.Worst.Latency[endToEnd], y.Worst.Latency[endToEnd])
	})
	w.Worst = slowest.Worst
	if len(warmups) > 1 {
		w.Latency = slowest.Latency
	}
}
