package cut

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// This file follows what a thread hands over through threads that have no GPU work.

const (
	mostRelays  = 8
	mostSequels = 8192
	// A thread that has been busy for overdue is no longer taken to be preparing work for the GPU.
	overdue = time.Second
)

// A sequel is what one thread did after another had woken or started it, until it went back to waiting for input.
type sequel struct {
	thread  *calls.Thread
	giver   int // or zero
	givenAt time.Duration
	cause   *sequel // the one in which the giver was, or nil
	relays  int     // how many causes there are
	site    uint32  // where it had been waiting, or zero if it was started
	finding         // if its thread found its input by itself, in the sleep from givenAt to start
	// usual says that its thread got its last input at the same site. Waits elsewhere are then no waits for input.
	usual bool

	start, spellStart, end time.Duration
	busy                   bool
	aside                  bool // it is in a wait elsewhere, and may go on
	awaitsReply, sleeps    bool
	// reach is until when it, or any sequel that it caused, is known to have lasted, and reachedBy on which thread.
	reach     time.Duration
	reachedBy *calls.Thread
	// deserter is one of those sequels, if its thread had taken one input after another and ended with it.
	deserter *sequel
}

// A taker is a thread that has been handed something.
type taker struct {
	latest, before *sequel
	ended          bool
	poller         poller
	site           uint32        // of its latest input
	fedAt          time.Duration // when it last led to work for the GPU
}

// sequels holds those of one process.
type sequels struct {
	spells   []calls.Call // not yet taken
	takers   map[int]*taker
	given    []*sequel // by givenAt
	restless map[int]*restless
	vigils   vigils
}

func (q *sequels) add(spell *calls.Call) {
	switch {
	case spell.Has(calls.Restless):
		q.noteRestless(spell)
	case spell.Has(calls.Vigil):
		q.vigils.add(spell)
	default:
		q.spells = append(q.spells, *spell)
	}
}

// advance takes the spells that began before the horizon.
func (q *sequels) advance(horizon time.Duration, closing bool) {
	slices.SortStableFunc(q.spells, func(a, b calls.Call) int { return cmp.Compare(a.Start, b.Start) })
	n := 0
	for ; n < len(q.spells) && q.spells[n].Start <= horizon; n++ {
		q.take(&q.spells[n])
	}
	q.spells = slices.Delete(q.spells, 0, n)
	maps.DeleteFunc(q.takers, func(_ int, t *taker) bool {
		s := t.latest
		if s.isOpen() && (closing || horizon-s.start > overdue) {
			s.extend(horizon)
		}
		return !s.isOpen() && horizon-s.end > slowLearning || t.ended && horizon-s.end > overdue/2
	})
}

func (q *sequels) take(spell *calls.Call) {
	t := q.takers[spell.Thread.TID]
	if t == nil {
		t = &taker{latest: new(sequel)}
		q.takers[spell.Thread.TID] = t
	}
	if spell.Start != t.latest.spellStart {
		q.begin(t, spell)
	}
	if spell.Has(calls.Polling) {
		q.noteWork(t, spell)
	}
	t.ended = spell.Has(calls.Last)
	s := t.latest
	s.spellStart = spell.Start
	s.end = spell.End
	s.busy = spell.Has(calls.Unfinished)
	s.aside = spell.Object != 0 && spell.Object != uint64(s.site)
	s.awaitsReply = spell.Has(calls.Reply)
	s.sleeps = spell.Has(calls.Sleeping)
	// It may sleep after each input that it finds. One that goes on to sleep elsewhere was only waiting to start.
	if s.poller != nil && s.sleeps {
		s.aside = spell.Object == uint64(s.site)
	}
	switch {
	case spell.Has(calls.Framed):
		q.noteFeeding(t, spell.Start)
	case spell.Has(calls.Unseen) && !s.usual, spell.Has(calls.AfterSleep) && t.feedsAt(spell.End):
		// It was woken once, as when it is told to start, or it paces the inputs.
		t.latest = &sequel{thread: spell.Thread, spellStart: spell.Start, end: spell.End}
	case spell.Has(calls.AfterSleep) && s.aside && !s.usual && s.site != 0 && spell.Took() < overdue:
		// It may yet turn out to pace the inputs.
	case !s.busy && spell.Took() > 0:
		s.extend(s.end)
	}
	for each := s; each != nil && s.usual && t.ended; each = each.cause {
		each.deserter = s
	}
}

// begin gives a thread a new sequel, unless the spell goes on with its latest.
func (q *sequels) begin(t *taker, spell *calls.Call) {
	if spell.Has(calls.Polling) {
		t.beginPolling(spell)
		return
	}
	cause := q.takers[spell.Waker].sequelAt(spell.At)
	cameBack := cause.followsFrom(spell.Thread.TID)
	// Another thread that is in a sequel may only have let go of a lock.
	isNewInput := spell.Waker != 0 && !cameBack && (cause == nil || spell.Waker == t.latest.giver)
	if !isNewInput && (t.latest.isOpen() || t.latest.aside && t.latest.sleeps) {
		return
	}
	s := &sequel{thread: spell.Thread, giver: spell.Waker, givenAt: spell.At, site: spell.Site, start: spell.Start}
	t.before, t.latest = t.latest, s
	if s.giver == 0 {
		return
	}
	if cause != nil && cause.relays < mostRelays {
		s.cause = cause
		s.relays = cause.relays + 1
	}
	if !cameBack {
		// A thread that also brings the inputs waits for them elsewhere.
		s.usual = s.site != 0 && s.site == t.site && !t.feedsAt(s.start)
		t.site = s.site
	}
	q.keep(s)
}

func (t *taker) feedsAt(at time.Duration) bool { return at-t.fedAt < overdue }

// sequelAt returns nil if the thread was in none at that time.
func (t *taker) sequelAt(at time.Duration) *sequel {
	if t == nil {
		return nil
	}
	s := t.latest
	if at < s.start {
		s = t.before
	}
	if s == nil || at < s.start || at > s.end && !s.busy {
		return nil
	}
	return s
}

func (s *sequel) followsFrom(tid int) bool {
	return s != nil && (s.giver == tid || s.cause.followsFrom(tid))
}

func (s *sequel) isOpen() bool { return s.busy || s.aside && !s.sleeps && (s.usual || s.awaitsReply) }

func (s *sequel) extend(until time.Duration) {
	for each := s; each != nil && each.reach < until; each = each.cause {
		if each.poller != nil && each.reach == 0 {
			each.count(until - each.start)
		}
		each.reach = until
		each.reachedBy = s.thread
	}
}

// noteFeeding marks a thread that has work for the GPU, and those that led to it.
func (q *sequels) noteFeeding(t *taker, at time.Duration) {
	for range mostRelays {
		t.fedAt = at
		if r := q.restless[t.latest.giver]; r != nil {
			r.fedAt = at
		}
		if t = q.takers[t.latest.giver]; t == nil {
			return
		}
	}
}

// keep makes room by forgetting the shorter half, since a busy pool of threads has thousands of sequels a second.
func (q *sequels) keep(s *sequel) {
	if len(q.given) == mostSequels {
		var lengths []time.Duration
		for _, each := range q.given {
			lengths = append(lengths, each.reach-each.givenAt)
		}
		usual := median(lengths)
		q.given = slices.DeleteFunc(q.given, func(each *sequel) bool {
			isOld := s.givenAt-each.givenAt > 3*slowLearning
			return isOld || !each.isOpen() && each.reach-each.givenAt <= usual
		})
		q.given = q.given[max(len(q.given)-mostSequels*3/4, 0):]
	}
	q.given = slices.Insert(q.given, q.givenBefore(s.givenAt), s)
}

func (q *sequels) givenBefore(at time.Duration) int {
	byTime := func(s *sequel, at time.Duration) int { return cmp.Compare(s.givenAt, at) }
	n, _ := slices.BinarySearchFunc(q.given, at, byTime)
	return n
}

// givenDuring returns the sequels of what any thread handed over within a time.
func (q *sequels) givenDuring(from, to time.Duration) []*sequel {
	return q.given[q.givenBefore(from):q.givenBefore(max(from, to)+1)]
}
