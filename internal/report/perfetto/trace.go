// Package perfetto writes a run for Perfetto, in the Trace Event Format. docs/reference/views.md describes its tracks.
package perfetto

import (
	"bufio"
	"io"
	"math"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
)

// sensorGroup comes after the groups of the series, which are numbered by their IDs. Those of the chains follow it.
const (
	sensorGroup = record.MaxSeries + 1
	lastGroup   = sensorGroup + record.MaxChains
)

// Writer turns a run's batches into a trace, and keeps none of them.
type Writer struct {
	events
	window       Window
	sensorMargin time.Duration
	sensorsNamed bool
	seriesByID   map[int]*series
	chains       [record.MaxChains + 1]*chain // by ID; nil for one that is not drawn
}

// NewWriter starts the trace of a run, whose summary says which series to draw and which misses to explain.
func NewWriter(out io.Writer, s *analysis.Summary, window Window) *Writer {
	w := &Writer{
		events:       events{out: bufio.NewWriter(out)},
		window:       window,
		sensorMargin: time.Second,
		seriesByID:   map[int]*series{},
	}
	_, _ = w.out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[` + "\n")
	if s.Manifest != nil {
		w.sensorMargin = max(w.sensorMargin, fromUS(s.Manifest.TelemetryUS))
	}
	isHop := map[int]bool{}
	for _, subject := range s.Subjects() {
		if c := subject.Chain; c != nil {
			w.chains[c.ID] = w.newChain(c.ID, c.Name)
			for _, hop := range c.Hops {
				isHop[hop.SeriesID] = true
			}
			continue
		}
		own := subject.Series
		name := "jetlag run"
		if s.Kind == record.WatchRun {
			name = wording.SeriesName(own)
		}
		group := max(own.ID, 1) // Groups count from 1, and a plain run's series has the ID 0.
		drawn := newSeries(&w.events, group, name, fromUS(subject.BudgetUS))
		drawn.missingFrom = own.MissingFrom
		w.seriesByID[own.ID] = drawn
	}
	for id, drawn := range w.seriesByID {
		drawn.isHop = isHop[id]
	}
	for i, incident := range s.Diagnosis.Incidents {
		w.markIncident(int64(i+1), incident)
	}
	return w
}

// markIncident takes the incident's place among the worst, from 1.
func (w *Writer) markIncident(place int64, i causes.Incident) {
	s := w.seriesByID[i.SeriesID]
	due := fromUS(i.Due * 1e6)
	if s == nil || !w.window.touches(due, due+fromUS(i.LatencyUS)) {
		return
	}
	s.causes.mark(quote(i.Cause), due, number("miss", place), number("frame", i.Frame), number("misses", i.Misses),
		number("missing", i.Missing), text("grew", i.Grew), text("evidence", i.Evidence))
}

func fromUS(us float64) time.Duration { return time.Duration(math.Round(us * 1e3)) }

// Add takes the next batch.
func (w *Writer) Add(b *record.Batch) {
	if b.Frames != nil && w.seriesByID[b.Frames.Series] != nil {
		s := w.seriesByID[b.Frames.Series]
		s.unit = time.Duration(b.Frames.UnitNS)
		for f := range b.Frames.All() {
			if w.window.touches(f.Due, f.End()) {
				s.draw(f)
			}
			s.note(f)
		}
	}
	if b.Series != nil && w.seriesByID[b.Series.ID] != nil {
		for _, e := range b.Series.Examples {
			if w.window.touches(fromUS(e.StartUS), fromUS(e.StartUS+e.WorkUS)) {
				w.seriesByID[b.Series.ID].drawCalls(e)
			}
		}
	}
	for _, readings := range b.Telemetry {
		w.addReadings(readings)
	}
	w.addToChains(b)
}

func (w *Writer) addToChains(b *record.Batch) {
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains && w.chains[d.ID] != nil {
		w.chains[d.ID].described = *d
	}
	if b.Messages == nil || w.chains[b.Messages.Chain] == nil {
		return
	}
	c := w.chains[b.Messages.Chain]
	for m := range b.Messages.All() {
		if w.window.touches(m.Start, m.Start+m.Latency()) {
			c.waiting = append(c.waiting, m.Clone())
		}
	}
	c.drawReady()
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
	for _, c := range w.chains {
		if c == nil {
			continue
		}
		for _, m := range c.waiting {
			c.draw(m)
		}
	}
	_, _ = w.out.WriteString("\n]}\n")
	return w.out.Flush()
}
