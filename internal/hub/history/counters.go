package history

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/hub/fleet"
)

type counterKey struct {
	twin string
	fleet.Subject
}

type counter struct {
	fleet.Counter
	judged bool
	at     time.Time // of its latest batch
}

// uncounted is what one subject of a run has for its board's counter. That waits until the subject has a name.
type uncounted struct {
	fleet.Counter
	unjudged []byte
	// ahead is what the counter has of the periods after the last frame. The next frame brings them again.
	ahead, unservedAhead int64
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

// count brings the counters of some of a run's subjects up to date. What is no news only moves their starting point.
func (b *board) count(r *run, ids []int, at time.Time, isNews bool) {
	for _, id := range ids {
		s := r.Subjects[id]
		if s == nil || id != 0 && s.Seq == 0 || s.Part || r.isApart() {
			continue
		}
		judged := r.termsOf(id)
		missing, unserved := r.ending(id)
		if !isNews && missing+unserved == 0 {
			continue
		}
		u := r.uncountedOf(id)
		if !judged.countsMissing {
			u.Missing = 0
		}
		newMissing := max(u.Missing+missing-u.ahead, 0)
		newUnserved := max(unserved-u.unservedAhead, 0)
		if c := b.counterOf(r, judged, at); c != nil && isNews {
			c.Latency.Merge(&u.Latency)
			c.Sum += u.Sum
			c.Misses += u.Misses + over(u.unjudged, judged.budgetUS)
			c.Missing += newMissing + newUnserved
		}
		*u = uncounted{ahead: missing, unservedAhead: unserved}
		if missing+unserved == 0 {
			delete(r.uncounted, id)
		}
	}
}

// counterOf returns nil if the board has too many. One with a budget may take the place of one with none.
func (b *board) counterOf(r *run, judged *terms, at time.Time) *counter {
	key := counterKey{b.twinOf(r), judged.Subject}
	if b.counters[key] == nil {
		if !b.makeRoom(key.twin, judged.budgetUS > 0, at) {
			return nil
		}
		b.counters[key] = &counter{Counter: fleet.Counter{Subject: judged.Subject}}
	}
	c := b.counters[key]
	c.judged = judged.budgetUS > 0
	c.at = at
	return c
}

func (b *board) makeRoom(twin string, judged bool, at time.Time) bool {
	var others int
	var spare *counterKey
	for key, c := range b.counters {
		if key.twin != twin {
			continue
		}
		others++
		if at.Sub(c.at) > time.Hour || judged && !c.judged {
			spare = &key
		}
	}
	if others >= fleet.MostRecent && spare != nil {
		delete(b.counters, *spare)
		others--
	}
	return others < fleet.MostRecent
}

// Counters returns copies. A frame that never ended has no latency, and so counts as missing.
func (k *Book) Counters(id fleet.ID) (all []fleet.Counter) {
	k.each(id.Name, func(b *board) {
		for key, c := range b.counters {
			if key.twin == id.Twin {
				copied := fleet.Counter{Subject: c.Subject, Misses: c.Misses, Missing: c.Missing, Sum: c.Sum}
				copied.Latency.Merge(&c.Latency)
				all = append(all, copied)
			}
		}
	})
	slices.SortFunc(all, func(x, y fleet.Counter) int { return compareSubjects(x.Subject, y.Subject) })
	return all
}

// compareSubjects puts pipelines before chains.
func compareSubjects(x, y fleet.Subject) int {
	return cmp.Or(cmp.Compare(y.Kind, x.Kind), cmp.Compare(x.Name, y.Name))
}
