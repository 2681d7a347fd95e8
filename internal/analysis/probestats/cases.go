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
	tails        []float64
	quickestCall float64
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

type samples struct {
	count, throttled, wrong int64
	figures                 [record.FigureCount][]float64
	cpu, clock              []float64
}

func (s *samples) add(f *record.Frame) {
	s.count++
	stamped := f.Has(record.Stamped)
	for figure, value := range f.Figures() {
		if value >= 0 && stamped == (record.Figure(figure) >= record.Device) {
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
	c := &Case{Case: described, Samples: s.count, Wrong: s.wrong, Latency: map[string]analysis.Percentiles{}, tails: tails(s.figures[record.Work])}
	for figure, values := range s.figures {
		// Only frames of events are staged.
		if len(values) > 0 && (record.Figure(figure) != record.Stage || c.Events > 0) {
			slices.Sort(values)
			c.Latency[record.Figure(figure).String()] = analysis.Percentiles{
				Count: int64(len(values)), P50: stats.Percentile(values, 500), P99: stats.Percentile(values, 990), P999: stats.Percentile(values, 999), Max: stats.Percentile(values, 1000),
			}
		}
	}
	c.work = s.figures[record.Work]
	if len(s.cpu) > 0 {
		slices.Sort(s.cpu)
		c.CPU = stats.Percentile(s.cpu, 500)
	}
	if calls := s.figures[record.Submit]; len(calls) > 0 {
		c.quickestCall = calls[0]
	}
	if len(s.clock) > 0 {
		c.ClockMHz = &Range{slices.Min(s.clock), slices.Max(s.clock)}
		c.Throttled = new(s.throttled)
	}
	return c
}

// tails returns the p99 of each fifth of the samples, in rising order, or nil if a fifth is too short to have one.
// Slow samples come in spells, so the fifths' spread is a fairer guide than any formula for independent ones.
func tails(inOrder []float64) (p99s []float64) {
	const parts, fewest = 5, 100
	for size, i := len(inOrder)/parts, 0; size >= fewest && i < parts; i++ {
		p99s = append(p99s, stats.Percentile(slices.Sorted(slices.Values(inOrder[i*size:][:size])), 990))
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
