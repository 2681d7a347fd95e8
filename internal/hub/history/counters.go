package history

import (
	"cmp"
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/hub/fleet"
)

// uncounted is what one subject of a run has for its board's counter. That waits until the subject has a name.
type uncounted struct {
	counters.Counts
	unjudged []byte
	silence  counters.Silence
	// unservedAhead is what the counter has of the frames that have not ended.
	unservedAhead int64
}

func (r *run) uncountedOf(id int) *uncounted {
	if r.uncounted == nil {
		r.uncounted = map[int]*uncounted{}
	}
	if r.uncounted[id] == nil {
		r.uncounted[id] = new(uncounted)
	}
	return r.uncounted[id]
}

func (u *uncounted) add(t *tally) {
	u.Latency.Merge(&t.latency)
	u.Sum += t.sum
	u.Misses += t.Misses
	u.Missing += t.missing
	if t.Seldom != nil && t.Unjudged != nil {
		u.unjudged = unpack(u.unjudged, t.Unjudged).Pack()
	}
}

// count brings the counter of one of a run's subjects up to date. What is no news only moves its starting point.
func (b *board) count(r *run, id int, at time.Time, isNews bool) {
	s := r.Subjects[id]
	if s == nil || id != 0 && s.Seq == 0 || s.Part || r.isApart() {
		return
	}
	judged := r.termsOf(id)
	missing, unserved := r.ending(id)
	if !isNews && missing+unserved == 0 {
		return
	}
	u := r.uncountedOf(id)
	if !judged.countsMissing {
		u.Missing = 0
	}
	u.Misses += over(u.unjudged, judged.budgetUS)
	told := counters.Told{Brought: u.Missing, FramesSeq: s.FramesSeq, AtEnd: missing, Seq: s.Seq}
	u.Missing = u.silence.News(told)
	u.Missing += max(unserved-u.unservedAhead, 0)
	if isNews {
		key := counters.Key(judged.Subject)
		b.countersOf(r).Add(&counters.Counter{Key: key, Counts: u.Counts, HasBudget: judged.budgetUS > 0, At: at})
	}
	*u = uncounted{silence: u.silence, unservedAhead: unserved}
	if u.silence.IsOver() && unserved == 0 {
		delete(r.uncounted, id)
	}
}

func (b *board) countersOf(r *run) *counters.Set {
	twin := b.twinOf(r)
	if b.counters[twin] == nil {
		b.counters[twin] = new(counters.Set)
	}
	return b.counters[twin]
}

// Counters returns copies. A frame that never ended has no latency, and so counts as missing.
func (k *Book) Counters(id fleet.ID) (all []counters.Counter) {
	k.each(id.Name, func(b *board) { all = b.counters[id.Twin].All() })
	return all
}

// compareSubjects puts pipelines before chains.
func compareSubjects(x, y fleet.Subject) int {
	return cmp.Or(cmp.Compare(y.Kind, x.Kind), cmp.Compare(x.Name, y.Name))
}
