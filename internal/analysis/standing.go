package analysis

import (
	"fmt"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// Stamp puts the run's standing into a batch that has a tally. It goes before Add, and leaves other batches alone.
// The figures are those that [Analyzer.Summary] would give with the batch's tally and end mark.
func (a *Analyzer) Stamp(b *record.Batch) {
	if b.Tally == nil || a.Manifest == nil {
		return
	}
	elapsed := mono.Now() - time.Duration(a.Manifest.OriginNS)
	standing := &record.Standing{AtUS: elapsed.Microseconds(), Celsius: a.celsius}
	unserved := map[int]int64{}
	for _, r := range a.sortedSeries() {
		e := a.endingOf(r, b.Tally, b.End)
		standing.Frames += r.frames + e.unserved
		standing.Misses += r.misses + e.unserved
		standing.Missing += r.missing + e.missing
		unserved[r.described.ID] = e.unserved
	}
	if endToEnd := &a.overall().figures[record.EndToEnd]; endToEnd.Count() > 0 {
		latency := percentilesOf(endToEnd, a.unit)
		standing.P50US = &latency.P50
		standing.P99US = &latency.P99
		standing.MaxUS = &latency.Max
	}
	if doubts := a.doubts(b.End, standing.Frames > 0); len(doubts) > 0 {
		standing.Doubt = &doubts[0].Doubt
	}
	standing.Cause = a.causes.LeadingCause(unserved)
	b.Standing = standing
}

// addStanding sets the whole run beside the part of it that a file has.
func (s *Summary) addStanding(whole *record.Standing) {
	if whole == nil || whole.Frames <= s.Frames {
		return
	}
	absent := whole.Frames - s.Frames
	s.AsRecorded = whole
	s.absent = absent
	if whole.Doubt != nil && len(s.Doubts) == 0 {
		s.Doubts = []Doubt{{Doubt: *whole.Doubt}} // The batch that told of it has not come.
	}
	s.Complete = false
	s.Problems = append(s.Problems, fmt.Sprintf(
		"the run had %d frames and %d misses, and this file lacks %d of the frames",
		whole.Frames, whole.Misses, absent))
	for _, own := range s.AllSeries() {
		own.absent = absent // Any of them may have been this series'.
	}
}
