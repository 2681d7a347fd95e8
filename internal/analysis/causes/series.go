package causes

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"jetlag/internal/record"
)

// A series is the frames of one loop: the only one of a plain run, or one of a watched program's.
type series struct {
	manifest  *record.Manifest
	attribute func(Attribution)
	described record.Series // the latest description, without its examples
	paced     bool          // whether a frame has shown that the series is held to a period
	warmedUp  bool          // whether frames came before the measured ones

	backlog     record.Backlog
	pending     []pending // They are in order, and the last may still gain misses.
	queue       queue     // behind the present culprit
	onGPU, busy history
	// long has the latest frames that took far longer than most, since a chain's misses may be their doing.
	long []pending

	largestEvidence int // in bytes

	// These are the samples from which the normal is found.
	good, all  thinned[shape]
	aroundGood thinned[surroundings]
	sampleSize int

	// These are of the frames that have been judged. Incidents with no miss are apart, since they may be withdrawn.
	tally, onlyMissing tally
	missRun            missRun
	lastGood           lastGood

	// These follow a live source. The stall is the latest, and is not yet in the tallies.
	stall   stall
	silence record.Silence
	worst   *worstIncidents

	last lastIncident
	// outlook is what each cause would cost, were the run to end, as of the estimate with the number estimated.
	outlook   [len(tally{})]cost
	estimated int64
}

// A cost is what an incident, or a cause, is charged with.
type cost struct{ misses, missing int64 }

func (c cost) any() bool { return c != cost{} }

func (c cost) plus(other cost) cost { return cost{c.misses + other.misses, c.missing + other.missing} }

func (c cost) less(other cost) cost { return cost{c.misses - other.misses, c.missing - other.missing} }

// A pending frame waits for its evidence. It has no cost if it is a sampled good one.
type pending struct {
	record.Suspect
	cost
	peak     time.Duration // the latency of the slowest of the misses
	evidence *record.Evidence
	rivals   rivals
	// nextInputLate is how late the input of a later frame came, while this one was still under way.
	nextInputLate time.Duration
	queue         queue
}

// describe takes the latest description, and reports whether it withdraws the missing periods so far.
func (s *series) describe(d *record.Series) (withdraws bool) {
	withdraws = d.OtherRate && !s.described.OtherRate
	s.described = *d
	s.described.Examples = nil
	if !withdraws {
		return false
	}
	s.onlyMissing = tally{}
	s.queue.before.missing = 0
	for i := range s.tally {
		s.tally[i].missing = 0
	}
	s.pending = slices.DeleteFunc(s.pending, func(p pending) bool { return p.misses == 0 && p.missing > 0 })
	for i := range s.pending {
		s.pending[i].missing = 0
		s.pending[i].queue.before.missing = 0
	}
	return true
}

// period is what its frames are held to, or zero.
func (s *series) period() time.Duration {
	switch {
	case s.described.PeriodUS > 0:
		return fromUS(s.described.PeriodUS)
	case s.described.OtherRate, !s.paced:
		return 0
	}
	return fromUS(s.manifest.PeriodUS)
}

func (s *series) budget() time.Duration { return fromUS(s.manifest.BudgetOf(&s.described)) }

// limit is the most that a frame can take, time after time, or zero if there is none.
// Beyond the period a backlog builds up, unless the frames overlap.
func (s *series) limit(overlaps bool) time.Duration {
	budget := s.budget()
	period := s.period()
	if period <= 0 || overlaps {
		return budget
	}
	return min(cmp.Or(budget, period), period)
}

func fromUS(us float64) time.Duration { return time.Duration(us * 1000) }

func (s *series) add(f *record.Frame) {
	s.paced = s.paced || f.Kind() == record.PlainRun || f.Wake > 0 || f.Missing > 0
	charges := s.backlog.Take(f)
	s.followInput(f)
	if own := s.backlog.Culprit(); len(charges) == 0 && own.Index == f.Index && !own.Overlaps {
		s.queue = queue{} // As in nearly all frames, there is nothing to charge.
	} else {
		s.charge(f, charges)
	}
	if f.Kind() == record.WatchRun {
		s.onGPU.add(f, timeOnGPU(f))
		s.keepForChains(f)
	}
	s.sample(f)
}

// charge lays a frame's miss, and the periods before it, to their suspects.
func (s *series) charge(f *record.Frame, charges []record.Charge) {
	s.noteLateInput(f, charges)
	for _, charge := range charges {
		if charge.Missing > 0 {
			s.pendingFor(charge.To).missing += charge.Missing
		}
	}
	s.followQueue(f)
	for _, charge := range charges {
		if charge.Missing > 0 {
			continue
		}
		p := s.pendingFor(charge.To)
		if charge.Role != record.Sampled {
			p.misses++
			p.peak = max(p.peak, f.Latency())
		}
	}
}

// leadIn takes a frame from before a span. Nothing is charged for it, but it may be the stall that later frames queue
// behind, and it shows what is normal.
func (s *series) leadIn(f *record.Frame) {
	s.backlog.Take(f)
	s.followQueue(f)
	s.onGPU.add(f, timeOnGPU(f))
	s.sample(f)
}

// keepForChains keeps what may explain the misses of a chain, if the run has one that can miss.
func (s *series) keepForChains(f *record.Frame) {
	if budgets := s.manifest.Budgets(); budgets == nil || len(budgets.Chains) == 0 {
		return
	}
	s.busy.add(f, f.Work)
	if !s.backlog.WasLong() {
		return
	}
	// It counts from its start, since a chain has the time before that as its queue.
	long := record.Suspect{Frame: *f, From: f.Due + f.Wake}
	if culprit := s.backlog.Culprit(); culprit.Index == f.Index {
		long.Gap = max(culprit.Gap, 0)
		long.Overlaps = culprit.Overlaps
	}
	s.long = append(s.long, pending{Suspect: long})
}

// forget drops what ended by a moment, and the oldest of what is beyond its share of the memory.
func (s *series) forget(until time.Duration, sharers int) {
	s.onGPU.trim(until, mostSpans/sharers)
	s.busy.trim(until, mostSpans/sharers)
	old := sort.Search(len(s.long), func(i int) bool { return s.long[i].End() > until })
	s.long = slices.Delete(s.long, 0, max(old, len(s.long)-mostLong/sharers))
}

// followQueue adds a frame to the queue behind the culprit, or begins a new queue if it is the culprit.
func (s *series) followQueue(f *record.Frame) {
	culprit := s.backlog.Culprit()
	if culprit.Index == f.Index {
		s.queue = queue{}
		return
	}
	stall := s.latestIf(culprit)
	if stall == nil {
		stall = &pending{Suspect: *culprit} // Nothing has been charged to it yet.
	}
	s.queue.add(f, s.limit(culprit.Overlaps), stall)
	stall.queue = s.queue
}

// latestIf returns the last pending frame if it is the suspect, or else nil.
func (s *series) latestIf(suspect *record.Suspect) *pending {
	if n := len(s.pending); n > 0 && s.pending[n-1].Index == suspect.Index && s.pending[n-1].Idle == suspect.Idle {
		return &s.pending[n-1]
	}
	return nil
}

// pendingFor returns a suspect's entry, which it adds if need be.
// A frame that was sampled as a good one has one already, should it turn out to make later ones miss.
func (s *series) pendingFor(suspect *record.Suspect) *pending {
	if p := s.latestIf(suspect); p != nil {
		return p
	}
	p := pending{Suspect: *suspect, peak: suspect.Latency()}
	if !p.Idle {
		p.queue = s.queue
	}
	if s.warmedUp {
		p.Gap = max(p.Gap, 0) // It was not the first on the GPU.
	}
	s.pending = append(s.pending, p)
	return &s.pending[len(s.pending)-1]
}

// noteLateInput tells the frames that were still under way when f began how late its input was.
func (s *series) noteLateInput(f *record.Frame, charges []record.Charge) {
	culprit := s.backlog.Culprit()
	if culprit.Index != f.Index || !culprit.Overlaps {
		return
	}
	start := f.Due + f.Wake
	late := start - culprit.From
	for _, charge := range charges {
		if charge.To.Idle {
			late = charge.To.Own()
		}
	}
	const deepest = 16 // entries, of which every other may be idle periods
	for i := max(len(s.pending)-deepest, 0); i < len(s.pending); i++ {
		if p := &s.pending[i]; p.End() > start {
			p.nextInputLate += late
		}
	}
}

// sample offers the latest frame to the samples from which the normal is found.
func (s *series) sample(f *record.Frame) {
	toAll := s.all.wants()
	toGood := !f.Has(record.Miss) && s.good.wants()
	if !toAll && !toGood {
		return
	}
	own := s.backlog.Culprit()
	if own.Index != f.Index {
		own = queuedBehind(own, f)
	}
	if toAll {
		s.all.keep(shapeOf(own), s.sampleSize)
	}
	if toGood {
		s.good.keep(shapeOf(own), s.sampleSize)
	}
}

// normal is that of the good frames, unless they are too rare to be typical.
func (s *series) normal() *normal {
	typical := s.all.kept
	if areTypical(s.good.seen, s.all.seen) {
		typical = s.good.kept
	}
	n := normalOf(typical, s.all.kept, s.aroundGood.kept)
	n.board = normalBoardOf(s.aroundGood.kept, &s.lastGood)
	n.period = s.period()
	n.budget = s.budget()
	n.sleeps = s.described.Sleeps
	n.limit = s.limit(n.overlaps)
	return n
}

// areTypical reports whether the good ones are enough of all to set the normal.
func areTypical(good, all int64) bool { return good >= 3 && 10*good >= all }

// hasUnjudged reports whether anything that counts is not yet in its tallies.
func (s *series) hasUnjudged() bool {
	lackedInput := s.stall.periods > 0 || s.silence.IsLong(fromUS(s.manifest.PeriodUS))
	return lackedInput || s.described.MissingAtEnd > 0 ||
		slices.ContainsFunc(s.pending, func(p pending) bool { return p.any() })
}

// attach gives evidence to its frame, if that is still pending. The idle periods before a frame share its index.
func (s *series) attach(e record.Evidence) {
	for _, frames := range [][]pending{s.pending, s.long} {
		first := sort.Search(len(frames), func(i int) bool { return frames[i].Index >= e.Frame })
		for i := first; i < min(first+2, len(frames)); i++ {
			if p := &frames[i]; p.Index == e.Frame && p.Idle == e.Idle {
				p.evidence = &e
				s.largestEvidence = max(s.largestEvidence, 2*e.Msgsize()) // A map takes more than its encoding.
			}
		}
	}
}

// size returns about how many bytes it holds, were each frame to have the largest evidence so far.
func (s *series) size() int {
	const pendingSize, surroundingsSize, shapeSize = 1000, 520, 130
	withEvidence := len(s.pending) + len(s.long) + len(s.aroundGood.kept)
	return (cap(s.pending)+cap(s.long))*pendingSize + len(s.aroundGood.kept)*surroundingsSize +
		(len(s.good.kept)+len(s.all.kept))*shapeSize + withEvidence*s.largestEvidence
}
