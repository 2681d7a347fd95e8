package htmlreport

import (
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Timeline takes the batches of one run, and keeps what its charts need.
// Its memory does not grow with the run's length. The zero value is ready.
type Timeline struct {
	tracks    map[int]*track // by the ID of the series
	sensors   sensors
	withdrawn [record.MaxSeries + 1]bool // by the ID of the series
}

// Add takes the next batch, which is not a sweep's. It passes over warm-up, and the frames of a probe.
func (t *Timeline) Add(b *record.Batch) {
	t.sensors.add(b.Telemetry)
	if d := b.Series; d != nil && d.OtherRate && d.ID >= 1 && d.ID <= record.MaxSeries {
		t.withdrawMissing(d.ID)
	}
	c := b.Frames
	if c == nil || c.Warmup || c.Kind() == record.ProbeRun || c.Len() == 0 {
		return
	}
	if t.tracks == nil {
		t.tracks = map[int]*track{}
	}
	if t.tracks[c.Series] == nil {
		t.tracks[c.Series] = new(track)
		for _, other := range t.tracks {
			other.thin(len(t.tracks))
		}
	}
	own := t.tracks[c.Series]
	tracks := len(t.tracks)
	for f := range c.All() {
		own.add(f, tracks)
	}
}

// withdrawMissing forgets a series' missing periods so far, the first time that it is said to have another rate.
func (t *Timeline) withdrawMissing(id int) {
	if own := t.tracks[id]; own != nil && !t.withdrawn[id] {
		for _, f := range own.singles() {
			f.Missing = 0
		}
		for i := range own.thinned.list {
			own.thinned.list[i].missing = 0
		}
	}
	t.withdrawn[id] = true
}

type timelineChart struct {
	Tracks []trackChart `json:"tracks"`
	Lanes  []laneChart  `json:"lanes"`
	Notes  []int64      `json:"notes,omitempty"` // their times
}

type trackChart struct {
	Name  string   `json:"name"`
	Parts []string `json:"parts"` // the columns that add up to end_to_end
	// Frames has a column for each field. "frame" and "due" count from the entry before; -1 was not measured.
	Frames map[string][]float64 `json:"frames"`
	// Each bucket has its start, length, min, mean and max; the time from its start to max, and that frame's
	// number; and its counts of frames, misses and missing periods.
	Buckets [][10]float64 `json:"buckets"`
}

func (t *track) chart(name string) trackChart {
	c := trackChart{Name: termtext.Line(name), Frames: map[string][]float64{}, Buckets: [][10]float64{}}
	add := func(column string, value float64) { c.Frames[column] = append(c.Frames[column], value) }
	var figures [record.FigureCount][]float64
	var previous record.Frame
	for _, f := range t.singles() {
		add("frame", float64(f.Index-previous.Index))
		add("due", float64(f.Due.Microseconds()-previous.Due.Microseconds()))
		add("miss", float64(f.Flags&record.Miss))
		add("missing", float64(f.Missing))
		values := f.Figures()
		if values[record.Wait] >= 0 {
			values[record.Work] = -1 // its parts stand for it
		}
		for figure, value := range values[:record.Device+1] {
			us := -1.0
			if value >= 0 {
				us = record.Microseconds(value.Round(100 * time.Nanosecond))
			}
			figures[figure] = append(figures[figure], us)
		}
		previous = *f
	}
	for i, column := range figures {
		figure := record.Figure(i)
		if len(column) > 0 && slices.Max(column) >= 0 {
			c.Frames[figure.String()] = column
			if slices.Contains(record.Stages[:], figure) {
				c.Parts = append(c.Parts, figure.String())
			}
		}
	}
	for _, b := range t.thinned.list {
		c.Buckets = append(c.Buckets, [10]float64{
			float64(b.from), float64(b.to - b.from), b.min, math.Round(10*b.sum/float64(b.count)) / 10, b.max,
			float64(b.peakAt - b.from), float64(b.peak), float64(b.count), float64(b.misses), float64(b.missing),
		})
	}
	return c
}
