package analysis

import (
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// A walker gives the measured frames of one batch to all that follow their series.
type walker struct {
	series   *series
	causes   causes.Frames
	figures  *record.FigureColumns
	isJudged bool
}

func (a *Analyzer) walkerOf(id int, figures *record.FigureColumns) *walker {
	own := a.seriesOf(id)
	return &walker{series: own, causes: a.causes.Frames(id), figures: figures, isJudged: a.isJudged(&own.described)}
}

func (w *walker) Add(f *record.Frame) {
	if !w.isJudged {
		w.series.unjudgedMissing += f.Missing
		f.Missing = 0
	}
	w.causes.Add(f)
	w.series.add(f)
	w.series.distribution.add(f, w.figures)
}

// CalmLimits keeps out of a calm stretch each frame that would change more than a count.
func (w *walker) CalmLimits(latest *record.Frame) record.CalmLimits {
	minute := minuteOf(latest.End())
	slowest, settled := w.series.worst.threshold()
	if !settled || minuteOf(latest.Due) != minute {
		return record.CalmLimits{}
	}
	frames, endBefore := w.causes.CalmLimits()
	return record.CalmLimits{
		Frames:    min(frames, int64(w.figures.Room())),
		Latency:   slowest,
		Gap:       w.series.starts.longestGap,
		EndBefore: min(endBefore, time.Duration(minute+1)*time.Minute),
	}
}

func (w *walker) AddCalm(c *record.Calm) {
	w.causes.AddCalm(c)
	w.series.addCalm(c)
	w.figures.AddCalm(c)
}
