package excerpt

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
)

// mostItems bounds the memory of a run's frames, and of its readings, however fast they were taken.
const mostItems = 200_000

// detail is some of a run's frames, messages, evidence and readings, each in the order of the file.
type detail struct {
	unit     time.Duration
	frames   []record.Frame
	messages []chainMessage
	evidence []record.Evidence // It is written only with its frames.
	readings []reading
}

type reading struct {
	name, unit string
	at         time.Duration
	value      float64
}

func readingsOf(b *record.Batch) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		for _, s := range b.Telemetry {
			for at, value := range s.All() {
				if !yield(reading{name: s.Name, unit: s.Unit, at: time.Duration(at) * time.Microsecond, value: value}) {
					return
				}
			}
		}
	}
}

// gather reads the run again, and keeps what any of the selections covers.
func (r *Run) gather(wanted selections) (d detail, err error) {
	type place struct {
		series int
		frame  int64
	}
	kept := map[place]bool{}
	err = r.read(func(b *record.Batch, _ []byte) {
		if c := b.Frames; c != nil && !c.Warmup {
			d.unit = time.Duration(c.UnitNS)
			near := wanted.near(c)
			for f := range c.All() {
				if len(d.frames) < mostItems && near.hasFrame(f) {
					d.frames = append(d.frames, *f)
					kept[place{f.Series, f.Index}] = true
				}
			}
		}
		if b.Messages != nil && !b.Messages.Warmup {
			d.gatherMessages(b.Messages, wanted)
		}
		for _, e := range b.Evidence {
			comesEarly := func(s selection) bool { return s.hasAnyFrame(e.Series, e.Frame, e.Frame) }
			isWanted := kept[place{e.Series, e.Frame}] || slices.ContainsFunc(wanted, comesEarly)
			if len(d.evidence) < mostItems && isWanted {
				d.evidence = append(d.evidence, e)
			}
		}
		for reading := range readingsOf(b) {
			if wanted.hasReadingsAt(reading.at) {
				d.readings = appendLatest(d.readings, reading, mostItems)
			}
		}
	})
	return d, err
}

// appendLatest drops the oldest item where there would be more than most.
func appendLatest[T any](items []T, item T, most int) []T {
	return append(items[max(len(items)-most+1, 0):], item)
}

func filter[T any](all []T, keep func(*T) bool) (kept []T) {
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, all[i])
		}
	}
	return kept
}

// part returns what some selections cover, and others do not.
func (d detail) part(these, others selections) detail {
	wantsFrame := func(f *record.Frame) bool { return these.hasFrame(f) && !others.hasFrame(f) }
	wantsMessage := func(m *chainMessage) bool {
		return these.hasMessage(m.chain, m.Index) && !others.hasMessage(m.chain, m.Index)
	}
	wantsReading := func(r *reading) bool { return these.hasReadingsAt(r.at) && !others.hasReadingsAt(r.at) }
	return detail{
		unit:     d.unit,
		frames:   filter(d.frames, wantsFrame),
		messages: filter(d.messages, wantsMessage),
		evidence: d.evidence,
		readings: filter(d.readings, wantsReading),
	}
}

// A timed batch has the instant by which it is put in order.
type timed struct {
	at time.Duration
	record.Batch
}

// batches returns the detail in the order in which a recorder would have written it.
func (d detail) batches() (batches []record.Batch) {
	all := slices.Concat(d.frameBatches(), d.messageBatches(), d.telemetryBatches())
	slices.SortStableFunc(all, func(a, b timed) int { return cmp.Compare(a.at, b.at) })
	for _, b := range all {
		batches = append(batches, b.Batch)
	}
	return batches
}

// frameBatches puts each batch's evidence right behind it.
func (d detail) frameBatches() (all []timed) {
	var framed []timed
	open := map[int]*record.Columns{}
	for i := range d.frames {
		f := &d.frames[i]
		if c := open[f.Series]; c == nil || !c.Takes(f) {
			open[f.Series] = record.NewColumns(d.unit)
			framed = append(framed, timed{f.Due, record.Batch{Kind: record.KindFrames, Frames: open[f.Series]}})
		}
		open[f.Series].Append(f)
	}
	for _, b := range framed {
		all = append(all, b)
		c := b.Frames
		own := filter(d.evidence, func(e *record.Evidence) bool {
			return e.Series == c.Series && e.Frame >= c.First && e.Frame < c.First+int64(c.Len())
		})
		if own != nil {
			all = append(all, timed{b.at, record.Batch{Kind: record.KindEvidence, Evidence: own}})
		}
	}
	return all
}

// telemetryBatches joins readings that are near each other, since a batch spends most of its bytes on their names.
func (d detail) telemetryBatches() (all []timed) {
	const longestSpan, mostReadings = 10 * time.Second, 10_000
	rest := slices.Clone(d.readings)
	slices.SortStableFunc(rest, func(a, b reading) int { return cmp.Compare(a.at, b.at) })
	for len(rest) > 0 {
		count := 1
		for count < min(len(rest), mostReadings) && rest[count].at-rest[0].at <= longestSpan {
			count++
		}
		batch := record.Batch{Kind: record.KindTelemetry, Telemetry: bySensor(rest[:count])}
		all = append(all, timed{rest[count-1].at, batch})
		rest = rest[count:]
	}
	return all
}

// bySensor groups readings, in the order of their sensors' names.
func bySensor(readings []reading) []record.Readings {
	sensors := map[string]record.Readings{}
	for _, r := range readings {
		s := sensors[r.name]
		s.Name = r.name
		s.Unit = r.unit
		s.AtUS = append(s.AtUS, r.at.Microseconds())
		s.Values = append(s.Values, r.value)
		sensors[r.name] = s
	}
	byName := func(a, b record.Readings) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(sensors), byName)
}
