package answers

import (
	"math"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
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

	P99Interval *Range `json:"p99_interval_us,omitempty"` // of work, with 99% confidence
	Best        bool   `json:"best,omitempty"`
	Tied        bool   `json:"tied,omitempty"` // for the lowest p99

	WorkPerEvent     *float64 `json:"work_per_event_ns,omitempty"`
	OverheadPerEvent *float64 `json:"overhead_per_event_ns,omitempty"`
	OldestEvent      *float64 `json:"oldest_event_us,omitempty"` // its age when the result can be read, at p50

	work []float64 // sorted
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
	c := &Case{Case: described, Samples: s.count, Wrong: s.wrong, Latency: map[string]analysis.Percentiles{}}
	for figure, values := range s.figures {
		// Only frames of events are staged.
		if len(values) > 0 && (record.Figure(figure) != record.Stage || c.Events > 0) {
			slices.Sort(values)
			c.Latency[record.Figure(figure).String()] = analysis.Percentiles{
				Count: int64(len(values)), P50: at(values, 500), P99: at(values, 990), P999: at(values, 999), Max: at(values, 1000),
			}
		}
	}
	if c.work = s.figures[record.Work]; len(s.cpu) > 0 {
		slices.Sort(s.cpu)
		c.CPU = at(s.cpu, 500)
	}
	if len(s.clock) > 0 {
		c.ClockMHz, c.Throttled = &Range{slices.Min(s.clock), slices.Max(s.clock)}, new(s.throttled)
	}
	return c
}

// at returns a quantile by nearest rank.
func at(sorted []float64, perMille int) float64 { return sorted[(len(sorted)*perMille+999)/1000-1] }

// p99Interval takes the samples on either side of the p99's rank, which is binomial.
// It is nil where there are too few for even their maximum to be above the p99.
func p99Interval(sorted []float64) *Range {
	const fewest = 528 // 0.99^528 is half a percent
	if len(sorted) < fewest {
		return nil
	}
	n := float64(len(sorted))
	spread := 2.58 * math.Sqrt(n*0.99*0.01)
	rank := func(r float64) float64 { return sorted[int(min(max(r, 1), n))-1] }
	return &Range{rank(math.Floor(0.99*n - spread)), rank(math.Ceil(0.99*n+spread) + 1)}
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
