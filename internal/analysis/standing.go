package analysis

import (
	"fmt"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/sensorname"
)

// Stamp puts the run's standing into a batch that has a tally. It goes before Add, and leaves other batches alone.
func (a *Analyzer) Stamp(b *record.Batch) {
	if b.Tally == nil || a.Manifest == nil {
		return
	}
	after := *a
	after.Tally = *b.Tally
	after.End = b.End
	s := after.Summary()
	b.Standing = &record.Standing{
		AtUS: (mono.Now() - time.Duration(a.Manifest.OriginNS)).Microseconds(), Frames: s.Frames, Misses: s.Misses, Missing: s.missing,
		Celsius: a.celsius,
	}
	if l, ok := s.Latency[record.EndToEnd.String()]; ok {
		b.Standing.P50US = &l.P50
		b.Standing.P99US = &l.P99
		b.Standing.MaxUS = &l.Max
	}
	if len(s.Causes) > 0 {
		b.Standing.Cause = s.Causes[0].Cause
	}
}

// hottestLast returns the highest of the temperatures' last readings, or nil.
func hottestLast(all []record.Readings) (celsius *float64) {
	for _, s := range all {
		if _, last, ok := s.Last(); ok && strings.HasPrefix(s.Name, sensorname.TemperaturePrefix) && (celsius == nil || last > *celsius) {
			celsius = &last
		}
	}
	return celsius
}

// addStanding sets the whole run beside the part of it that a file has.
func (s *Summary) addStanding(whole *record.Standing) {
	if whole == nil || whole.Frames <= s.Frames {
		return
	}
	s.AsRecorded = whole
	s.Complete = false
	s.absent = whole.Frames - s.Frames
	s.Problems = append(s.Problems, fmt.Sprintf("the run had %d frames and %d misses, and this file lacks %d of the frames", whole.Frames, whole.Misses, s.absent))
	if s.Watched != nil {
		for _, p := range s.Series {
			p.absent = s.absent // any of them may have been this pipeline's
		}
	}
}
