package probestats

import (
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// Case is a case's figures. The host's come from samples without stamps, and the GPU's from those with.
type Case struct {
	record.Case
	Samples int64                           `json:"samples"`
	Wrong   int64                           `json:"wrong,omitempty"`
	Latency map[string]analysis.Percentiles `json:"latency_us"`
	CPU     float64                         `json:"cpu_us"` // the median for a sample

	ClockMHz  *Range `json:"clock_mhz,omitempty"`
	Throttled *int64 `json:"throttled,omitempty"`

	Blocked *bool `json:"blocked,omitempty"` // whether an "async" copy held the host

	P99Interval *Range `json:"p99_interval_us,omitempty"` // the range of work's p99 over the fifths of the probe
	Best        bool   `json:"best,omitempty"`
	Tied        bool   `json:"tied,omitempty"` // for the lowest p99

	WorkPerEvent     *float64 `json:"work_per_event_ns,omitempty"`
	OverheadPerEvent *float64 `json:"overhead_per_event_ns,omitempty"`
	OldestEvent      *float64 `json:"oldest_event_us,omitempty"` // its age when the result can be read, at p50

	work         []float64 // sorted
	tails        []float64 // the p99 of work in each fifth of the samples, sorted
	quickestCall float64   // the least submit
}

// Range is the least and the most.
type Range struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// P50 returns the median of a figure, or zero if it was not measured.
func (c *Case) P50(figure record.Figure) float64 { return c.Latency[figure.String()].P50 }

// P99 is like [Case.P50].
func (c *Case) P99(figure record.Figure) float64 { return c.Latency[figure.String()].P99 }

// samples holds those of one case, with times in µs.
type samples struct {
	count, throttled, wrong int64
	figures                 [record.FigureCount][]float64
	cpu, clock              []float64
}

// needsStamps reports whether a figure is the GPU's, which only a stamped sample has.
func needsStamps(figure record.Figure) bool {
	switch figure {
	case record.Device, record.CopyIn, record.Kernels, record.Running, record.CopyOut, record.Overhead:
		return true
	}
	return false
}

func (s *samples) add(f *record.Frame) {
	s.count++
	stamped := f.Has(record.Stamped)
	for figure, value := range f.Figures() {
		if value >= 0 && stamped == needsStamps(record.Figure(figure)) {
			s.figures[figure] = append(s.figures[figure], record.Microseconds(value))
		}
	}
	if !stamped {
		s.cpu = append(s.cpu, record.Microseconds(f.CPU))
	}
	if f.ClockMHz > 0 {
		s.clock = append(s.clock, float64(f.ClockMHz))
	}
	if f.Has(record.Wrong) {
		s.wrong++
	}
	if f.Has(record.Throttled) {
		s.throttled++
	}
}

func (s *samples) summarize(described record.Case) *Case {
	c := &Case{
		Case:    described,
		Samples: s.count,
		Wrong:   s.wrong,
		Latency: map[string]analysis.Percentiles{},
		tails:   tails(s.figures[record.Work]),
	}
	for figure := range record.FigureCount {
		// The samples keep their order, which tails needs again for a later summary.
		values := slices.Sorted(slices.Values(s.figures[figure]))
		// Only frames of events are staged.
		if len(values) > 0 && (figure != record.Stage || c.Events > 0) {
			c.Latency[figure.String()] = percentilesOf(values)
		}
		if figure == record.Work {
			c.work = values
		}
	}
	if len(s.cpu) > 0 {
		slices.Sort(s.cpu)
		c.CPU = stats.Percentile(s.cpu, stats.P50)
	}
	if calls := s.figures[record.Submit]; len(calls) > 0 {
		c.quickestCall = slices.Min(calls)
	}
	if len(s.clock) > 0 {
		c.ClockMHz = &Range{From: slices.Min(s.clock), To: slices.Max(s.clock)}
		c.Throttled = new(s.throttled)
	}
	return c
}

func percentilesOf(sorted []float64) analysis.Percentiles {
	return analysis.Percentiles{
		Count: int64(len(sorted)),
		P50:   stats.Percentile(sorted, stats.P50),
		P99:   stats.Percentile(sorted, stats.P99),
		P999:  stats.Percentile(sorted, stats.P999),
		Max:   sorted[len(sorted)-1],
	}
}

// tails returns the p99 of each fifth of the samples, in rising order, or nil if a fifth is too short to have one.
// Slow samples come in clusters, so the fifths' spread is a fairer guide than any formula for independent ones.
func tails(inOrder []float64) []float64 {
	const (
		parts        = 5
		fewestInPart = 100
	)
	size := len(inOrder) / parts
	if size < fewestInPart {
		return nil
	}
	var p99s []float64
	for part := range slices.Chunk(inOrder[:parts*size], size) {
		p99s = append(p99s, stats.Percentile(slices.Sorted(slices.Values(part)), stats.P99))
	}
	slices.Sort(p99s)
	return p99s
}

// find returns the first case that has host figures and matches, or nil.
func (s *Section) find(match func(*Case) bool) *Case {
	if i := slices.IndexFunc(s.Cases, func(c *Case) bool { return len(c.work) > 0 && match(c) }); i >= 0 {
		return s.Cases[i]
	}
	return nil
}

func (s *Section) withRole(group, role string) *Case {
	return s.find(func(c *Case) bool { return c.Group == group && c.Role == role })
}
