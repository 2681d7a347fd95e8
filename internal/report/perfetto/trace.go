// Package perfetto writes a run for Perfetto, in the Trace Event Format. docs/views.md describes its tracks.
package perfetto

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// sensorGroup comes after the pipelines, whose groups have their ids.
const sensorGroup = record.MaxSeries + 1

// Writer turns a run's batches into a trace, and keeps none of them.
type Writer struct {
	events
	window        Window
	sensorMargin  time.Duration
	sensorsNamed  bool
	pipelinesByID map[int]*pipeline
}

// NewWriter starts the trace of a run, whose summary says which pipelines to draw and which misses to explain.
func NewWriter(out io.Writer, s *analysis.Summary, window Window) *Writer {
	w := &Writer{events: events{out: bufio.NewWriter(out)}, window: window, sensorMargin: time.Second, pipelinesByID: map[int]*pipeline{}}
	_, _ = w.out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[` + "\n")
	var budget time.Duration
	if s.Manifest != nil {
		budget = fromUS(s.Manifest.BudgetUS)
		w.sensorMargin = max(w.sensorMargin, fromUS(s.Manifest.TelemetryUS))
	}
	if s.Watched == nil {
		w.pipelinesByID[0] = newPipeline(&w.events, 1, "jetlag run", budget)
	} else {
		for _, p := range s.Series {
			w.pipelinesByID[p.ID] = newPipeline(&w.events, p.ID, fmt.Sprintf("%s (process %d, thread %d)", p.Name, p.PID, p.TID), budget)
		}
	}
	for i, incident := range s.Diagnosis.Incidents {
		if p, due := w.pipelinesByID[incident.PipelineID], fromUS(incident.Due*1e6); p != nil && window.touches(due, due+fromUS(incident.LatencyUS)) {
			p.causes.mark(quote(incident.Cause), due, number("miss", int64(i+1)), number("frame", incident.Frame),
				number("misses", incident.Misses), text("grew", incident.Grew), text("evidence", incident.Evidence))
		}
	}
	return w
}

func fromUS(us float64) time.Duration { return time.Duration(math.Round(us * 1e3)) }

// Add takes the next batch.
func (w *Writer) Add(b *record.Batch) {
	if b.Frames != nil && w.pipelinesByID[b.Frames.Series] != nil {
		p := w.pipelinesByID[b.Frames.Series]
		for f := range b.Frames.All() {
			if w.window.touches(f.Due, f.End()) {
				p.draw(f)
			}
			p.pass(f)
		}
	}
	if b.Series != nil && w.pipelinesByID[b.Series.ID] != nil {
		for _, e := range b.Series.Examples {
			if w.window.touches(fromUS(e.StartUS), fromUS(e.StartUS+e.WorkUS)) {
				w.pipelinesByID[b.Series.ID].drawCalls(e)
			}
		}
	}
	for _, series := range b.Telemetry {
		w.addReadings(series)
	}
}

func (w *Writer) addReadings(s record.Readings) {
	name := quote(s.Name + " (" + s.Unit + ")")
	for atUS, value := range s.All() {
		// A window may be shorter than the time between two readings.
		at := time.Duration(atUS) * time.Microsecond
		if !w.window.touches(at-w.sensorMargin, at+w.sensorMargin) {
			continue
		}
		if !w.sensorsNamed {
			w.sensorsNamed = true
			w.nameGroup(sensorGroup, "sensors")
		}
		w.counter(sensorGroup, name, at, decimal("value", value))
	}
}

// Close ends the trace, and returns the first error of writing it.
func (w *Writer) Close() error {
	_, _ = w.out.WriteString("\n]}\n")
	return w.out.Flush()
}
