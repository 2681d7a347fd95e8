// Package live shows a run that is still going, in the last rows of a terminal. docs/reference/views.md describes it.
package live

import (
	"time"

	"jetlag/internal/record"
)

const (
	recentFrames = 1000 // enough for a p99, at any frame rate
	mostSeconds  = 240  // of the sparkline
	mostSensors  = 1024
	// A sensor that has failed sends nothing, and its last reading must not pose as the present one.
	staleAfter = 3 * time.Second
)

// View keeps the recent past of a run, which its summary does not have. The zero value is ready.
type View struct {
	series   map[int]*recent               // by ID; that of a plain run is 0
	chains   map[int]*recent               // likewise
	budgets  [record.MaxChains + 1]float64 // of the chains
	readings map[string]reading
	readAt   time.Duration // of the newest reading
}

type reading struct {
	value float64
	at    time.Duration
}

// recent is the last frames of one series, or the last messages of a chain.
type recent struct {
	frames  [recentFrames]sample // a ring
	count   int64
	seconds []sample // the worst of each; a latency of zero is no frame
	current sample
}

type sample struct {
	latency time.Duration
	missed  bool
}

// Add takes the next batch. A tally, which comes about once a second, ends a column of the sparkline.
func (v *View) Add(b *record.Batch) {
	if v.series == nil {
		v.series = map[int]*recent{}
		v.chains = map[int]*recent{}
		v.readings = map[string]reading{}
	}
	if b.Frames != nil && !b.Frames.Warmup {
		v.addFrames(b.Frames)
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		v.budgets[d.ID] = d.BudgetUS
	}
	if b.Messages != nil && !b.Messages.Warmup {
		v.addMessages(b.Messages)
	}
	for _, s := range b.Telemetry {
		v.addReadings(s)
	}
	if b.Kind == record.KindTally {
		for _, r := range v.series {
			r.endSecond()
		}
		for _, r := range v.chains {
			r.endSecond()
		}
	}
}

// addReadings keeps only the last.
func (v *View) addReadings(s record.Readings) {
	_, known := v.readings[s.Name]
	atUS, value, ok := s.Last()
	if !ok || !known && len(v.readings) >= mostSensors {
		return
	}
	at := time.Duration(atUS) * time.Microsecond
	v.readings[s.Name] = reading{value: value, at: at}
	v.readAt = max(v.readAt, at)
}

func (r *recent) endSecond() {
	r.seconds = append(r.seconds[max(len(r.seconds)-mostSeconds+1, 0):], r.current)
	r.current = sample{}
}

func (v *View) addFrames(frames *record.Columns) {
	if v.series[frames.Series] == nil {
		v.series[frames.Series] = &recent{}
	}
	r := v.series[frames.Series]
	for f := range frames.All() {
		r.add(sample{latency: f.Latency(), missed: f.Has(record.Miss)}, f.Missing)
	}
}

func (v *View) addMessages(messages *record.Messages) {
	if v.chains[messages.Chain] == nil {
		v.chains[messages.Chain] = &recent{}
	}
	described := record.Chain{BudgetUS: v.budgets[messages.Chain]}
	for m := range messages.All() {
		v.chains[messages.Chain].add(sample{latency: m.Latency(), missed: described.Misses(m)}, m.Missing)
	}
}

func (r *recent) add(s sample, missing int64) {
	r.frames[r.count%recentFrames] = s
	r.count++
	r.current.latency = max(r.current.latency, s.latency, 1)
	r.current.missed = r.current.missed || s.missed || missing > 0
}
