package htmlreport

import (
	"math"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Timeline takes the batches of one run, and keeps what its charts need.
// Its memory does not grow with the run's length. The zero value is ready.
type Timeline struct {
	tracks    map[int]*track // by the ID of the series
	chains    map[int]*chainTrack
	sensors   sensors
	withdrawn [record.MaxSeries + 1]bool // by the ID of the series
}

// Add takes the next batch, which is not a sweep's. It passes over warm-up, and the frames of a probe.
func (t *Timeline) Add(b *record.Batch) {
	t.sensors.add(b.Telemetry)
	if d := b.Series; d != nil && d.OtherRate && d.ID >= 1 && d.ID <= record.MaxSeries {
		t.withdrawMissing(d.ID)
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		t.chainOf(d.ID).described = record.Chain{BudgetUS: d.BudgetUS}
	}
	if b.Messages != nil && !b.Messages.Warmup {
		t.addMessages(b.Messages)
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
		t.thin()
	}
	own := t.tracks[c.Series]
	tracks := t.count()
	for f := range c.All() {
		own.add(f, tracks)
	}
}

// count returns how many tracks share the page.
func (t *Timeline) count() int { return len(t.tracks) + len(t.chains) }

// thin makes room for a new track.
func (t *Timeline) thin() {
	for _, other := range t.tracks {
		other.thin(t.count())
	}
	for _, other := range t.chains {
		other.thin(t.count())
	}
}

// A chainTrack keeps each message as a frame, whose wake is its time in queues, and whose wait that for the GPU.
type chainTrack struct {
	track
	described record.Chain
}

// chainColumns gives such a frame's figures the names of a message's.
var chainColumns = map[string]string{
	record.Wake.String():     analysis.HopQueue,
	record.HostCode.String(): analysis.HopHost,
	record.Wait.String():     analysis.HopGPU,
}

func (t *Timeline) chainOf(id int) *chainTrack {
	if t.chains == nil {
		t.chains = map[int]*chainTrack{}
	}
	if t.chains[id] == nil {
		t.chains[id] = new(chainTrack)
		t.thin()
	}
	return t.chains[id]
}

func (t *Timeline) addMessages(messages *record.Messages) {
	own := t.chainOf(messages.Chain)
	for m := range messages.All() {
		f := record.Frame{Series: messages.Chain, Index: m.Index, Due: m.Start, Missing: m.Missing}
		for _, p := range m.Passages {
			f.Wake += p.Queue
			f.Work += p.Host + p.GPU
			f.Wait += p.GPU
		}
		if own.described.Misses(m) {
			f.Flags = record.Miss
		}
		own.add(&f, t.count())
	}
}

// trackOf returns nil if there is nothing to draw.
func (t *Timeline) trackOf(subject analysis.Subject) *track {
	if !subject.IsChain() {
		return t.tracks[subject.Series.ID]
	}
	if own := t.chains[subject.Chain.ID]; own != nil && own.tail.count > 0 {
		return &own.track
	}
	return nil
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
	Shown  int          `json:"shown"` // how many of those are drawn at first
	Lanes  []laneChart  `json:"lanes"`
	Notes  []int64      `json:"notes,omitempty"` // their times
}

type trackChart struct {
	Name    string   `json:"name"`
	Budget  float64  `json:"budget"`
	IsChain bool     `json:"chain,omitempty"`
	Parts   []string `json:"parts"` // the columns that add up to end_to_end
	// Frames has a column for each field. "frame" and "due" count from the entry before; -1 was not measured.
	Frames map[string][]float64 `json:"frames"`
	// Each bucket has its start, length, min, mean and max; the time from its start to max, and that frame's
	// number; and its counts of frames, misses and missing periods.
	Buckets [][10]float64 `json:"buckets"`
}

func (t *track) chartOf(subject analysis.Subject) trackChart {
	c := t.chart(subject.Name)
	c.Budget = subject.BudgetUS
	c.IsChain = subject.IsChain()
	if !c.IsChain {
		c.Parts = slices.DeleteFunc(c.Parts, func(part string) bool { return slices.Max(c.Frames[part]) == 0 })
		return c
	}
	stages := c.Parts
	c.Parts = nil
	for _, stage := range stages {
		column := c.Frames[stage]
		delete(c.Frames, stage)
		if name := chainColumns[stage]; name != "" {
			c.Frames[name] = column
			c.Parts = append(c.Parts, name)
		}
	}
	return c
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
