// Package recent follows the last minutes of each pipeline and chain of a run that goes on. Its memory does not grow
// with the run's length: it is about 12 kB for a pipeline at 30 Hz. docs/reference/top.md says what the figures mean.
package recent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/counters"
	"jetlag/internal/record"
)

// staleAfter is the time after which a recorder, which tallies once a second, counts as stuck.
const staleAfter = 4 * time.Second

// Run takes the batches of one run as a link brings them: in order only within their class, and perhaps twice.
// The zero value is ready.
type Run struct {
	// Counters, unless it is nil, gets all that each pipeline and chain does. Runs may share one.
	Counters *counters.Set

	id       string
	manifest *record.Manifest
	nextSeq  [record.ClassCount]uint64
	series   map[int]*subject // by ID
	chains   map[int]*subject // likewise
	ended    bool

	// told is the time of the latest standing since the run's origin, and toldAt the same on the monotonic clock.
	told, toldAt time.Duration
	isForeign    bool // it was recorded by another clock than this one

	doubts []record.Doubt // of the latest tally
	lost   int64
	lostAt time.Duration
}

// Add takes a batch that came at a moment of the monotonic clock. It keeps none of its frames.
func (r *Run) Add(b *record.Batch, at time.Duration) {
	next := &r.nextSeq[b.Class()]
	if b.Seq < *next || b.InRound > 0 || r.manifest.Kind().Compares() {
		return
	}
	*next = b.Seq + 1
	if r.id == "" {
		r.id = b.Run
		r.series = map[int]*subject{}
		r.chains = map[int]*subject{}
		r.toldAt = at
	}
	r.manifest = cmp.Or(b.Manifest, r.manifest)
	r.ended = r.ended || b.End != nil
	switch {
	case b.Series != nil && b.Series.ID >= 1 && b.Series.ID <= record.MaxSeries:
		r.describeSeries(b.Series, b.Seq)
	case b.Chain != nil && b.Chain.ID >= 1 && b.Chain.ID <= record.MaxChains:
		r.describeChain(b.Chain, b.Seq)
	case b.Frames != nil && b.Frames.Kind() != record.ProbeRun:
		s := r.seriesOf(b.Frames.Series)
		for f := range b.Frames.All() {
			s.add(f, b.Seq)
		}
		r.count(s)
	case b.Messages != nil:
		r.addMessages(b.Messages, b.Seq)
	case b.Standing != nil:
		r.addStanding(b.Standing, b.Tally, at)
	}
	if b.End != nil && b.End.Unserved > 0 && r.manifest.Kind() == record.PlainRun {
		s := r.seriesOf(0)
		s.uncounted.unserved = b.End.Unserved
		r.count(s)
	}
}

// seriesOf returns the series with this ID, which it begins if need be.
func (r *Run) seriesOf(id int) *subject {
	if r.series[id] != nil {
		return r.series[id]
	}
	s := &subject{name: fmt.Sprint("pipeline ", id), Terms: analysis.Terms{CountsMissing: true}}
	if id == 0 {
		s.name = "jetlag run"
	}
	if m := r.manifest; m != nil && id == 0 {
		s.isDescribed = true
		s.BudgetUS = m.BudgetUS
		s.period = fromUS(m.PeriodUS)
	}
	r.series[id] = s
	return s
}

func (r *Run) chainOf(id int) *subject {
	if r.chains[id] == nil {
		r.chains[id] = &subject{name: fmt.Sprint("chain ", id), chain: new(record.Chain)}
	}
	return r.chains[id]
}

func (r *Run) describeSeries(d *record.Series, seq uint64) {
	s := r.seriesOf(d.ID)
	s.Terms = analysis.TermsOfSeries(r.manifest, d)
	if r.manifest == nil && d.BudgetUS == 0 { // A budgets file may have left it free.
		s.CountsMissing = false
		s.MayStop = true
	}
	s.isDescribed = true
	s.name = d.Name
	s.owner = d.Owner
	s.period = fromUS(d.PeriodUS)
	if d.OtherRate && !s.otherRate {
		s.window.withdrawMissing() // They were counted against another series' rate.
	}
	s.otherRate = d.OtherRate
	s.missingAtEnd = d.MissingAtEnd
	s.uncounted.seq = seq
	s.uncounted.unserved = 0
	if d.Hung {
		s.uncounted.unserved = 1
	}
	r.count(s)
}

func (r *Run) describeChain(d *record.Chain, seq uint64) {
	s := r.chainOf(d.ID)
	s.Terms = analysis.TermsOfChain(r.manifest, d)
	if early := &s.uncounted; !s.isDescribed && s.BudgetUS > 0 { // Its messages so far had no budget to miss.
		early.Misses = early.Latency.Count() - early.Latency.AtMost(fromUS(s.BudgetUS))
	}
	s.isDescribed = true
	s.name = d.Name
	s.chain = d
	s.period = fromUS(d.PeriodUS)
	s.missingAtEnd = d.MissingAtEnd
	s.uncounted.seq = seq
	r.count(s)
}

func (r *Run) addMessages(messages *record.Messages, seq uint64) {
	s := r.chainOf(messages.Chain)
	for m := range messages.All() {
		f := record.Frame{Index: m.Index, Warmup: m.Warmup, Due: m.Start, Work: m.Latency(), Missing: m.Missing}
		if s.chain.Misses(m) {
			f.Flags = record.Miss
		}
		if m.Missing > 0 && m.Index > s.causeFrom {
			s.causeFrom = m.Index
			s.cause = ""
			s.hop = ""
		}
		s.add(&f, seq)
	}
	r.count(s)
}

func (r *Run) addStanding(standing *record.Standing, tally *record.Tally, at time.Duration) {
	r.told = time.Duration(standing.AtUS) * time.Microsecond
	r.toldAt = at
	if r.manifest != nil {
		// A batch that was held up, or that comes from an old file, must not pose as the present.
		written := time.Duration(r.manifest.OriginNS) + r.told
		r.toldAt = min(at, written)
		r.isForeign = written > at+time.Second
	}
	for _, all := range []map[int]*subject{r.chains, r.series} {
		for _, s := range all {
			s.knownFrom = cmp.Or(s.knownFrom, r.told)
		}
	}
	for _, last := range standing.LastCauses {
		if last.Chain == 0 {
			r.seriesOf(min(max(last.Series, 0), record.MaxSeries)).cause = last.Cause
		} else if s := r.chains[last.Chain]; s != nil && last.Frame >= s.causeFrom && last.Hop >= 0 {
			s.cause = last.Cause
			s.hop = s.chain.HopAt(last.Hop).Name
		}
	}
	if tally == nil {
		return
	}
	const mostDoubts = 4
	r.doubts = slices.Clone(tally.Doubts[:min(len(tally.Doubts), mostDoubts)])
	if r.manifest.Kind() != record.WatchRun {
		return
	}
	if lost := tally.Dropped + max(tally.Served-standing.Frames, 0); lost > r.lost {
		r.lost = lost
		r.lostAt = r.told
	}
}

// IsPast reports whether nothing of it lies within [Span] of a moment.
func (r *Run) IsPast(at time.Duration) bool { return r.id == "" || r.isForeign || at-r.toldAt > Span }

// Doubts returns what may hide a fault from all of its rows.
func (r *Run) Doubts() []record.Doubt {
	doubts := slices.Clone(r.doubts)
	if r.lost > 0 && r.told-r.lostAt <= Span {
		doubts = append(doubts, record.Doubt{
			ID:   "lost",
			Text: "some calls or frames came too fast to be recorded, and may hide misses",
			Next: "Give jetlag more of a CPU, or watch fewer programs.",
		})
	}
	isUp := r.manifest.Kind() == record.WatchRun && !r.ended && r.told >= analysis.StartUpGrace
	if isUp && len(doubts)+len(r.series)+len(r.chains) == 0 {
		doubts = append(doubts, record.Doubt{
			ID:   "no-frames",
			Text: "its program has shown no frame",
			Next: "If it is at work, try it under jetlag watch --for 10s, which says why.",
		})
	}
	return doubts
}

// Rows returns those of its pipelines and chains, as they stand at a moment of the monotonic clock.
// With required, it adds one for each entry of the run's budgets that must be there, and is not.
func (r *Run) Rows(at time.Duration, required bool) (rows []Row) {
	if r.IsPast(at) {
		return nil
	}
	age := max(at-r.toldAt, 0)
	for _, all := range []map[int]*subject{r.chains, r.series} {
		for _, id := range slices.Sorted(maps.Keys(all)) {
			s := all[id]
			row := s.row(r.told, r.told+age, r.ended)
			row.IsChain = s.chain != nil
			// What has no budget to hold is let go once it has stopped.
			isGone := s.BudgetUS <= 0 && r.told-s.quietFrom() > Span
			if !isGone && (s.chain == nil || !s.chain.Part) {
				rows = append(rows, row)
			}
		}
	}
	if required {
		rows = append(rows, r.absent(r.told+age)...)
	}
	for i := range rows {
		rows[i].Run = r.id
		if r.ended || age > staleAfter {
			r.putInThePast(&rows[i], age)
		}
	}
	return rows
}

// putInThePast takes the figures of the present from a row whose recorder has ended, or is stuck.
func (r *Run) putInThePast(row *Row, age time.Duration) {
	row.RateHz = nil
	row.P99US = nil
	if !r.ended {
		row.State = Stale
		row.QuietS = seconds(age)
		return
	}
	row.EndedS = new(seconds(age))
	if row.State != Absent {
		row.QuietS = 0
		row.State = cmp.Or(row.fault(), Ended)
	}
}

func (r *Run) absent(now time.Duration) (rows []Row) {
	budgets := r.manifest.Budgets()
	if budgets == nil {
		return nil
	}
	add := func(row Row, optional bool, among map[int]*subject, answers func(*subject) bool) {
		if optional || slices.ContainsFunc(slices.Collect(maps.Values(among)), answers) {
			return
		}
		row.State = Starting
		if r.ended || r.told >= analysis.StartUpGrace {
			row.State = Absent
			row.QuietS = seconds(now)
		}
		rows = append(rows, row)
	}
	for _, entry := range budgets.Chains {
		add(Row{Name: entry.Name, IsChain: true, BudgetUS: entry.BudgetUS}, entry.Optional, r.chains,
			func(s *subject) bool { return s.chain.From == entry.From && s.chain.To == entry.To })
	}
	for _, entry := range budgets.Series {
		add(Row{Name: entry.Name, BudgetUS: cmp.Or(entry.BudgetUS, entry.PeriodUS)}, entry.Optional, r.series,
			func(s *subject) bool { return entry.Matches(s.name) || entry.Matches(s.owner) })
	}
	return rows
}
