package analysis

import (
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// distribution is how long some frames took. The zero value is ready.
type distribution struct {
	figures [record.FigureCount]stats.Histogram
	// counts is exact, and of end_to_end. Entry i is for the frames above binEdges[i] and up to the next edge.
	counts []int64
}

// binEdges rise from 1 µs to beyond any latency, in six steps a decade.
var binEdges = func() []time.Duration {
	edges := []time.Duration{0}
	for tenth := 100 * time.Nanosecond; tenth < stats.Longest; tenth *= 10 {
		edges = append(edges, 10*tenth, 15*tenth, 20*tenth, 30*tenth, 50*tenth, 70*tenth)
	}
	return edges
}()

// add gathers a frame's figures in waiting. They count only once that has been flushed, which the caller must see to.
func (d *distribution) add(f *record.Frame, waiting *record.FigureColumns) {
	waiting.Add(f)
	if waiting.Room() == 0 {
		d.flush(waiting)
	}
}

func (d *distribution) flush(waiting *record.FigureColumns) {
	d.addEndToEnd(waiting.Take(record.EndToEnd)...)
	for figure := range record.FigureCount {
		d.figures[figure].AddAll(waiting.Take(figure))
	}
}

func (d *distribution) addEndToEnd(values ...time.Duration) {
	d.figures[record.EndToEnd].AddAll(values)
	if d.counts == nil {
		d.counts = make([]int64, len(binEdges)-1)
	}
	if len(values) == 0 {
		return
	}
	// The values lie in few bins, and counting those beyond each edge in turn is faster than a search for each value.
	bin, _ := slices.BinarySearch(binEdges[1:len(binEdges)-1], slices.Min(values))
	left := len(values)
	for ; left > 0 && bin < len(d.counts)-1; bin++ {
		beyond := countAbove(values, binEdges[bin+1])
		d.counts[bin] += int64(left - beyond)
		left = beyond
	}
	d.counts[bin] += int64(left)
}

func countAbove(values []time.Duration, edge time.Duration) (count int) {
	for _, value := range values {
		if value > edge {
			count++
		}
	}
	return count
}

// percentiles returns those of each figure that was measured, by its name.
func (d *distribution) percentiles(unit time.Duration) map[string]Percentiles {
	all := map[string]Percentiles{}
	for figure := range record.FigureCount {
		if h := &d.figures[figure]; h.Count() > 0 {
			all[figure.String()] = percentilesOf(h, unit)
		}
	}
	return all
}

// endToEndOf returns a latency that has only that figure, or none.
func endToEndOf(h *stats.Histogram, unit time.Duration) map[string]Percentiles {
	if h.Count() == 0 {
		return map[string]Percentiles{}
	}
	return map[string]Percentiles{record.EndToEnd.String(): percentilesOf(h, unit)}
}

func percentilesOf(h *stats.Histogram, unit time.Duration) Percentiles {
	return Percentiles{
		Count: h.Count(),
		P50:   record.Microseconds(h.Percentile(stats.P50, unit)),
		P99:   record.Microseconds(h.Percentile(stats.P99, unit)),
		P999:  record.Microseconds(h.Percentile(stats.P999, unit)),
		Max:   record.Microseconds(h.Max()),
	}
}

// bins returns the range from the first used bin to the last.
func (d *distribution) bins() []Bin {
	var bins []Bin
	used := 0
	for i, frames := range d.counts {
		if frames == 0 && len(bins) == 0 {
			continue
		}
		from, to := binEdges[i], binEdges[i+1]
		bins = append(bins, Bin{From: record.Microseconds(from), To: record.Microseconds(to), Frames: frames})
		if frames > 0 {
			used = len(bins)
		}
	}
	return bins[:used]
}
