package analysis

import (
	"fmt"
	"strings"
	"time"

	"jetlag/internal/mono"
	"jetlag/internal/record"
)

// Stamp puts the run's standing into a batch that has a tally. It goes before Add, and leaves other batches alone.
func (a *Analyzer) Stamp(b *record.Batch) {
	if b.Tally == nil || a.Manifest == nil {
		return
	}
	after := *a
	after.Tally, after.End = *b.Tally, b.End
	s := after.Summary()
	b.Standing = &record.Standing{
		AtUS: (mono.Now() - time.Duration(a.Manifest.OriginNS)).Microseconds(), Frames: s.Frames, Misses: s.Misses, Celsius: a.celsius,
	}
	if l, ok := s.Latency[record.EndToEnd.String()]; ok {
		b.Standing.P50US, b.Standing.P99US, b.Standing.MaxUS = &l.P50, &l.P99, &l.Max
	}
	if len(s.Causes) > 0 {
		b.Standing.Cause = s.Causes[0].Cause
	}
}

// hottestLast returns the highest of the temperatures' last readings, or nil.
func hottestLast(all []record.Series) (celsius *float64) {
	for _, s := range all {
		if last := len(s.Values) - 1; last >= 0 && strings.HasPrefix(s.Name, "temp.") && (celsius == nil || s.Values[last] > *celsius) {
			celsius = new(s.Values[last])
		}
	}
	return celsius
}

// describeStanding sets the whole run beside the part of it that a file has.
func describeStanding(s *record.Standing) string {
	text := fmt.Sprintf("the figures below cover only the frames in this file; as recorded, the run had %d frames and %d misses", s.Frames, s.Misses)
	if s.P50US != nil && s.P99US != nil && s.MaxUS != nil {
		text += fmt.Sprintf(", with p50 %g, p99 %g and max %g us", *s.P50US, *s.P99US, *s.MaxUS)
	}
	return text
}
