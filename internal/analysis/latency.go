package analysis

import (
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// longestLatency is the range of the percentiles; anything longer still shows in Max.
const longestLatency = 30 * 24 * time.Hour

// latencies holds the distribution of each figure that was measured.
type latencies [record.FigureCount]struct {
	histogram *hdrhistogram.Histogram
	max       time.Duration
}

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(longestLatency), 3) }

func (l *latencies) add(figures *[record.FigureCount]time.Duration) {
	for figure, value := range figures {
		if value < 0 {
			continue
		}
		d := &l[figure]
		if d.histogram == nil {
			d.histogram = newHistogram()
		}
		_ = d.histogram.RecordValue(int64(min(value, longestLatency))) // it fails only out of range
		d.max = max(d.max, value)
	}
}

func (l *latencies) percentiles(unit time.Duration) map[string]Percentiles {
	all := map[string]Percentiles{}
	for figure, d := range l {
		if d.histogram == nil {
			continue
		}
		count := d.histogram.TotalCount()
		at := func(perMille int64) float64 {
			// The library rounds the rank to nearest, which would flatter the tail of a short run.
			rank := stats.Rank(count, perMille)
			if rank == count {
				return record.Microseconds(d.max)
			}
			top := time.Duration(d.histogram.ValueAtPercentile(100 * float64(rank) / float64(count)))
			// That is the top of a bucket. The samples in it are multiples of the unit.
			return record.Microseconds(min(top.Truncate(unit), d.max))
		}
		all[record.Figure(figure).String()] = Percentiles{count, at(500), at(990), at(999), record.Microseconds(d.max)}
	}
	return all
}

// binEdges rise from 1 µs to beyond any latency, in six steps a decade.
var binEdges = func() []time.Duration {
	edges := []time.Duration{0}
	for tenth := 100 * time.Nanosecond; tenth < longestLatency; tenth *= 10 {
		edges = append(edges, 10*tenth, 15*tenth, 20*tenth, 30*tenth, 50*tenth, 70*tenth)
	}
	return edges
}()

// histogram counts latencies exactly. Entry i is for those up to binEdges[i+1].
type histogram []int64

func (h *histogram) add(latency time.Duration) {
	if *h == nil {
		*h = make(histogram, len(binEdges)-1)
	}
	i, _ := slices.BinarySearch(binEdges[1:len(binEdges)-1], latency)
	(*h)[i]++
}

// bins returns the range from the first used bin to the last.
func (h histogram) bins() []Bin {
	var bins []Bin
	used := 0
	for i, frames := range h {
		if frames > 0 || len(bins) > 0 {
			bins = append(bins, Bin{record.Microseconds(binEdges[i]), record.Microseconds(binEdges[i+1]), frames})
		}
		if frames > 0 {
			used = len(bins)
		}
	}
	return bins[:used]
}
