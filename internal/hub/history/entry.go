package history

import (
	"slices"
	"strings"
	"time"

	"jetlag/internal/hub/ledger"
	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/stats"
)

// An entry adds one batch to its page. All of a batch goes into the interval in which it begins.
type entry struct {
	run         *run
	page        *page
	seq         uint64
	origin, now time.Time
	isNews      bool // it came after the book was opened
}

func (e *entry) add(b *record.Batch) {
	if e.run.isApart() || b.InRound > 0 {
		return
	}
	if c := b.Frames; c != nil && !c.Warmup && c.Kind() != record.ProbeRun && c.Len() > 0 {
		e.addFrames(c)
	}
	if c := b.Messages; c != nil && !c.Warmup && c.Len() > 0 {
		e.addMessages(c)
	}
	if b.Standing != nil {
		e.addCauses(b.Standing)
	}
	e.addClimate(b.Telemetry)
	if len(e.page.Cells)+len(e.page.Climates) > 2*mostCells {
		e.page.tidy(e.origin, e.now)
	}
}

// subjectOf returns the subject whose counter a batch may change, if there is one.
func subjectOf(b *record.Batch) (id int, found bool) {
	switch id, described := describedBy(b); {
	case described != nil:
		return id, true
	case b.Frames != nil:
		return b.Frames.Series, true
	case b.Messages != nil:
		return -b.Messages.Chain, true
	}
	return 0, false
}

// A tally is one batch's frames or messages.
type tally struct {
	Cell
	latency stats.Coarse
	sum     time.Duration
	missing int64
}

func (t *tally) add(due, latency time.Duration, missed bool, missing int64) {
	if t.latency.Count() == 0 {
		t.From = seconds(due)
	}
	t.To = max(seconds(due), t.From)
	t.latency.Add(latency)
	t.sum += latency
	t.Max = max(t.Max, latency)
	t.missing = bounded(t.missing + missing)
	if missed {
		t.Misses++
	}
}

func (e *entry) addFrames(c *record.Columns) {
	t := tally{Cell: Cell{Subject: c.Series}}
	for f := range c.All() {
		t.add(f.Due, f.Latency(), f.Has(record.Miss), f.Missing)
	}
	e.addTally(&t)
}

func (e *entry) addMessages(c *record.Messages) {
	t := tally{Cell: Cell{Subject: -c.Chain}}
	s := e.run.subject(t.Subject)
	described := record.Chain{BudgetUS: s.BudgetUS}
	for m := range c.All() {
		t.add(m.Start, m.Latency(), described.Misses(m), m.Missing)
	}
	if s.Seq == 0 && c.Bad {
		t.Seldom = &Seldom{Unjudged: t.latency.Pack()}
	}
	e.addTally(&t)
}

func (e *entry) addTally(t *tally) {
	s := e.run.subject(t.Subject)
	s.FramesSeq = max(s.FramesSeq, e.seq)
	if t.missing > 0 && t.Subject > 0 && (s.WithdrawnSeq == 0 || e.seq < s.WithdrawnSeq) {
		t.Seldom = &Seldom{Revocable: t.missing, RevocableSeq: e.seq}
	} else {
		t.Missing = t.missing
	}
	t.setLatency(&t.latency)
	e.addCell(&t.Cell)
	if e.isNews {
		e.run.uncountedOf(t.Subject).add(t)
	}
}

func (e *entry) addCell(c *Cell) {
	e.run.subject(c.Subject)
	e.run.Clock.Reached = max(e.run.Clock.Reached, c.To)
	slot := slotOf(e.origin, c.From, e.now)
	for i := range slices.Backward(e.page.Cells) {
		if own := &e.page.Cells[i]; own.Subject == c.Subject && slot.has(e.origin, own.From) {
			own.merge(c)
			return
		}
	}
	e.page.Cells = append(e.page.Cells, *c)
}

// addCauses takes the cause of each subject's latest incident. Release 1 tells only that of most of a run's misses,
// which serves where the run has just one subject.
func (e *entry) addCauses(s *record.Standing) {
	vote := func(id int, cause string) {
		at := seconds(timeOf(s.AtUS))
		votes := []Votes{{Cause: ledger.Clip(cause), Count: 1}}
		e.addCell(&Cell{Subject: id, Interval: Interval{at, at}, Seldom: &Seldom{Causes: votes}})
	}
	for _, last := range s.LastCauses {
		if id := last.Series - last.Chain; id >= -record.MaxChains && id <= record.MaxSeries {
			vote(id, last.Cause)
		}
	}
	if m := e.run.Manifest; m != nil && m.OneCause && s.Cause != "" && len(e.run.Subjects) == 1 {
		for id := range e.run.Subjects {
			vote(id, s.Cause)
		}
	}
}

func (e *entry) addClimate(all []record.Readings) {
	var c Climate
	for _, sensor := range all {
		isTemperature := strings.HasPrefix(sensor.Name, sensorname.TemperaturePrefix)
		if !isTemperature && sensor.Name != sensorname.TotalPower {
			continue
		}
		switch mean, interval := meanOf(sensor); {
		case mean.Seconds == 0:
		case !isTemperature:
			c.Watts = mean
			c.Interval = interval
		case c.Celsius.Seconds == 0 || mean.Max > c.Celsius.Max:
			c.Celsius = mean
			c.Interval = interval
		}
	}
	if c == (Climate{}) {
		return
	}
	e.run.Clock.Reached = max(e.run.Clock.Reached, c.To)
	slot := slotOf(e.origin, c.From, e.now)
	for i := range slices.Backward(e.page.Climates) {
		if own := &e.page.Climates[i]; slot.has(e.origin, own.From) {
			own.merge(&c)
			return
		}
	}
	e.page.Climates = append(e.page.Climates, c)
}

func meanOf(sensor record.Readings) (mean Mean, interval Interval) {
	for atUS, value := range sensor.All() {
		at := seconds(timeOf(atUS))
		if mean.Seconds == 0 {
			interval = Interval{at, at}
		}
		interval.widen(Interval{at, at})
		mean.merge(Mean{Sum: value, Seconds: 1, Max: value})
	}
	if mean.Seconds > 0 {
		length := float64(max(interval.To-interval.From, 1))
		mean.Sum *= length / mean.Seconds
		mean.Seconds = length
	}
	return mean, interval
}
