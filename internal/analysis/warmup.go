package analysis

import (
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
		Latency: map[string]Percentiles{record.EndToEnd.String(): percentilesOf(&w.endToEnd, unit)},
		Worst:   new(describeFrame(&w.worst, of)),
	}
}

// worstWarmup returns the slowest warm-up frame of any series, or nil.
func worstWarmup(parts []*Series) *WorstFrame {
	var frames []WorstFrame
	for _, part := range parts {
		if part.Warmup != nil {
			frames = append(frames, *part.Warmup.Worst)
		}
	}
	if len(frames) == 0 {
		return nil
	}
	return &slowestOf(frames)[0]
}
