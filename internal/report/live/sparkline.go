package live

import (
	"math"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// A sparkline has the worst frame of each second, oldest first.
type sparkline []sample

const (
	scaleWidth = len("  1.23 ms to 4.56 ms") // the longest scale
	leastBars  = 15                          // a terminal with room for fewer goes without the scale
)

func (s sparkline) visible(width int) sparkline {
	width -= labelWidth
	if width >= scaleWidth+leastBars {
		width -= scaleWidth
	}
	return s[len(s)-min(max(width, 0), len(s)):]
}

// bars are on a log scale, so that one stall does not flatten the rest.
func (s sparkline) bars(width int, unicode bool) string {
	levels := []rune("_.-=+*#@")
	if unicode {
		levels = []rune("▁▂▃▄▅▆▇█")
	}
	s = s.visible(width)
	low := time.Duration(math.MaxInt64)
	high := time.Duration(0)
	for _, second := range s {
		if second.latency > 0 {
			low = min(low, second.latency)
			high = max(high, second.latency)
		}
	}
	// The scale spans a factor of two at the least, or noise would fill the height.
	span := max(math.Log2(float64(high)/float64(low)), 1)
	var bars strings.Builder
	for _, second := range s {
		if second.latency == 0 {
			bars.WriteByte(' ')
		} else {
			height := math.Log2(float64(second.latency)/float64(low)) / span
			bars.WriteRune(levels[int(math.Round(height*float64(len(levels)-1)))])
		}
	}
	line := labelled("max a second", bars.String())
	if scale := "  " + short(low) + " to " + short(high); high > 0 && labelWidth+len(s)+len(scale) <= width {
		line += scale
	}
	return line
}

// marks go beneath the bars of the seconds that had a miss.
func (s sparkline) marks(width int, _ bool) string {
	var marks strings.Builder
	for _, second := range s.visible(width) {
		if second.missed {
			marks.WriteByte('!')
		} else {
			marks.WriteByte(' ')
		}
	}
	return labelled("missed", marks.String())
}

func short(d time.Duration) string { return termtext.Span(record.Microseconds(d)) }
