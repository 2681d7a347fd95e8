package htmlreport

import (
	"math"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// tailBits makes a bin at most 1.6% wide.
const tailBits = 6

// A tail counts latencies in bins that grow by a factor. The zero value is ready.
type tail struct {
	bins [64 << tailBits]struct {
		count int64
		least time.Duration
	}
	count, atMax int64
	max          time.Duration
}

func (t *tail) add(latency time.Duration, count int64) {
	// A float's exponent and leading bits are a logarithm.
	const fractionBits = 52
	bits := math.Float64bits(float64(max(latency, 1))) - math.Float64bits(1)
	b := &t.bins[bits>>(fractionBits-tailBits)]
	if b.count == 0 || latency < b.least {
		b.least = latency
	}
	b.count += count
	t.count += count
	if latency > t.max {
		t.max = latency
		t.atMax = count
	} else if latency == t.max {
		t.atMax += count
	}
}

type tailCurve struct {
	Name   string  `json:"name"`
	Budget float64 `json:"budget"`
	// Each point is a latency that occurred, and exactly how many frames took at least so long.
	Points [][2]float64 `json:"points"`
}

// curve ends at the slowest frame. The tail must have one.
func (t *tail) curve(name string, budget float64) tailCurve {
	c := tailCurve{Name: termtext.Line(name), Budget: budget}
	left := t.count
	var latest time.Duration
	for _, b := range &t.bins {
		if b.count > 0 {
			c.Points = append(c.Points, [2]float64{record.Microseconds(b.least), float64(left)})
			latest = b.least
			left -= b.count
		}
	}
	if latest < t.max {
		c.Points = append(c.Points, [2]float64{record.Microseconds(t.max), float64(t.atMax)})
	}
	return c
}
