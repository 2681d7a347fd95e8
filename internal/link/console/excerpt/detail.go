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

// detail is some of a run's frames, evidence and readings, each in the order of the file.
type detail struct {
	unit     time.Duration
	frames   []record.Frame
	evidence []record.Evidence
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
				if !yield(reading{s.Name, s.Unit, time.Duration(at) * time.Microsecond, value}) {
					return
				}
			}
		}
	}
}

type wishes []wish

// touch reports whether any frame from first to last is wanted.
func (ws wishes) touch(pipeline int, first, last int64) bool {
	return slices.ContainsFunc(ws, func(w wish) bool {
		return slices.ContainsFunc(w.frames, func(s frameSpan) bool { return s.pipeline == pipeline && s.first <= last && first <= s.last })
	})
}

func (ws wishes) cover(at time.Duration) bool {
	return slices.ContainsFunc(ws, func(w wish) bool { return w.from <= at && at < w.to })
}

// gather reads the run again, for all that the wishes ask of it.
func (r *Run) gather(ws wishes) (d detail, err error) {
	err = r.read(func(b *record.Batch, _ []byte) {
		if c := b.Frames; c != nil && !c.Warmup && ws.touch(c.Series, c.First, c.First+int64(c.Len())-1) {
			d.unit = time.Duration(c.UnitNS)
			for f := range c.All() {
				if len(d.frames) < mostItems && ws.touch(f.Series, f.Index, f.Index) {
					d.frames = append(d.frames, *f)
				}
			}
		}
		for _, e := range b.Evidence {
			if len(d.evidence) < mostItems && ws.touch(e.Series, e.Frame, e.Frame) {
				d.evidence = append(d.evidence, e)
			}
		}
		for reading := range readingsOf(b) {
			if ws.cover(reading.at) {
				d.readings = append(d.readings[max(len(d.readings)-mostItems+1, 0):], reading)
			}
		}
	})
	return d, err
}

func filter[T any](all []T, keep func(*T) bool) (kept []T) {
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, all[i])
		}
	}
	return kept
}

// part returns what some wishes ask for, and others do not.
func (d detail) part(these, others wishes) detail {
	wanted := func(pipeline int, frame int64) bool {
		return these.touch(pipeline, frame, frame) && !others.touch(pipeline, frame, frame)
	}
	return detail{
		d.unit,
		filter(d.frames, func(f *record.Frame) bool { return wanted(f.Series, f.Index) }),
		filter(d.evidence, func(e *record.Evidence) bool { return wanted(e.Series, e.Frame) }),
		filter(d.readings, func(r *reading) bool { return these.cover(r.at) && !others.cover(r.at) }),
	}
}

// A timed batch knows its place among the others.
type timed struct {
	at time.Duration
	record.Batch
}

// batches returns the detail in the order in which a recorder would have written it.
func (d detail) batches() (batches []record.Batch) {
	all := append(d.frameBatches(), d.telemetryBatches()...)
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
		if own := filter(d.evidence, func(e *record.Evidence) bool {
			return e.Series == c.Series && e.Frame >= c.First && e.Frame < c.First+int64(c.Len())
		}); own != nil {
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
		byName := map[string]record.Readings{}
		count := 0
		for ; count < min(len(rest), mostReadings) && (count == 0 || rest[count].at-rest[0].at <= longestSpan); count++ {
			r := rest[count]
			s := byName[r.name]
			byName[r.name] = record.Readings{Name: r.name, Unit: r.unit, AtUS: append(s.AtUS, r.at.Microseconds()), Values: append(s.Values, r.value)}
		}
		series := slices.SortedStableFunc(maps.Values(byName), func(a, b record.Readings) int { return cmp.Compare(a.Name, b.Name) })
		all = append(all, timed{rest[count-1].at, record.Batch{Kind: record.KindTelemetry, Telemetry: series}})
		rest = rest[count:]
	}
	return all
}
