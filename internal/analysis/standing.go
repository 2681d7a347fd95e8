package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// Stamp puts the run's standing into a batch that has a tally. It goes before Add, and leaves other batches alone.
// The figures are those that [Analyzer.Summary] would give with the batch's tally and end mark.
// Before the end, the causes in a program with many failing pipelines may be some seconds old.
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
	a.stampTightest(standing)
	standing.Chains = a.chainStandings()
	if doubts := a.doubts(b.End, standing.Frames > 0); len(doubts) > 0 {
		standing.Doubt = &doubts[0].Doubt
	}
	standing.Cause = a.causes.LeadingCause(unserved, b.End != nil)
	standing.LastCauses = a.causes.LastCauses()
	standing.Worst = a.worstSeries(b)
	b.Standing = standing
}

// stampTightest gives the percentiles of the [Tightest] series.
func (a *Analyzer) stampTightest(standing *record.Standing) {
	var all []*Series
	for _, r := range a.sortedSeries() {
		times := &Summary{Latency: endToEndOf(&r.distribution.figures[record.EndToEnd], a.unit)}
		all = append(all, &Series{Name: r.described.Name, BudgetUS: r.described.BudgetUS, Summary: times})
	}
	tightest := Tightest(all)
	if tightest == nil {
		return
	}
	latency := tightest.Latency[record.EndToEnd.String()]
	standing.P50US = &latency.P50
	standing.P99US = &latency.P99
	standing.MaxUS = &latency.Max
	standing.BudgetUS = tightest.BudgetUS
	if len(all) > 1 {
		standing.Series = tightest.Name
	}
}

// chainStandings returns those of the chains that reports show, the worst first.
func (a *Analyzer) chainStandings() (all []record.ChainStanding) {
	for _, c := range a.sortedChains() {
		if !c.described.Part {
			all = append(all, a.summarizeChain(c).Standing())
		}
	}
	slices.SortStableFunc(all, func(x, y record.ChainStanding) int {
		return cmp.Or(cmp.Compare(y.BadShare(), x.BadShare()), cmp.Compare(min(y.BudgetUS, 1), min(x.BudgetUS, 1)))
	})
	return all[:min(len(all), record.MaxChainStandings)]
}

// Standing returns the chain in brief.
func (c *Chain) Standing() record.ChainStanding {
	standing := record.ChainStanding{
		Name:     c.Name,
		BudgetUS: c.BudgetUS,
		Frames:   c.Frames,
		Misses:   c.Misses,
		Missing:  c.Missing,
	}
	if latency, ok := c.Latency[record.EndToEnd.String()]; ok {
		standing.P99US = &latency.P99
	}
	var most int64
	for _, hop := range c.Hops {
		if hop.Misses+hop.Lost > most {
			most = hop.Misses + hop.Lost
			standing.Hop = hop.Name
		}
	}
	return standing
}

// absentMessages counts those that a standing has, and the file lacks. Each chain takes note of its own.
func (s *Summary) absentMessages(whole *record.Standing) (absent int64) {
	for _, recorded := range whole.Chains {
		lacking := recorded.Frames
		for _, c := range s.AllChains() {
			if c.Name == recorded.Name {
				c.absent = max(recorded.Frames-c.Frames, 0)
				lacking = min(lacking, c.absent)
			}
		}
		absent += max(lacking, 0)
	}
	return absent
}

// addStanding sets the whole run beside the part of it that a file has.
func (s *Summary) addStanding(whole *record.Standing) {
	if whole == nil {
		return
	}
	absent := max(whole.Frames-s.Frames, 0)
	absentMessages := s.absentMessages(whole)
	if absent == 0 && absentMessages == 0 {
		return
	}
	s.AsRecorded = whole
	s.absent = absent
	if whole.Doubt != nil && len(s.Doubts) == 0 {
		s.Doubts = []Doubt{{Doubt: *whole.Doubt}} // The batch that told of it has not come.
	}
	s.Complete = false
	for _, own := range s.AllSeries() {
		own.absent = absent // Any of them may have been this series'.
	}
	if s.Manifest != nil && s.Manifest.Excerpt != nil {
		return // Its first problem says that it is a part.
	}
	if absent > 0 {
		s.Problems = append(s.Problems, fmt.Sprintf(
			"the run had %d frames and %d misses, and this file lacks %d of the frames",
			whole.Frames, whole.Misses, absent))
	}
	if absentMessages > 0 {
		s.Problems = append(s.Problems, fmt.Sprintf("this file lacks %d of its chains' messages", absentMessages))
	}
}
