package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// This file finds threads that poll for results between short sleeps. Nobody wakes them, so all that shows whose work
// they take is that they find some just after a result, time after time.

// A habit is the history of a thread's findings.
type habit struct {
	findings int
	// score rises with each finding that followed a result, the latest of which is followed, and falls with the others.
	score, followed int
}

const enoughFollowings = 12

func (h *habit) newFinding() (number int) {
	h.findings++
	return h.findings
}

func (h *habit) noteFollowing(finding int) {
	if finding > h.followed {
		others := finding - h.followed - 1
		h.score = min(max(h.score-2*others, 0)+1, 2*enoughFollowings)
		h.followed = finding
	}
}

func (h *habit) isFollowing() bool { return h.score >= enoughFollowings }

// A poller may have other, shorter work, which would hide that its long work follows the results.
type poller struct {
	all, long habit
	longest   time.Duration // of late
}

// A finding is work that a poller found. Its numbers are zero until it is known to have had some, or long work.
type finding struct {
	poller     *poller // nil if its thread did not poll
	number     int
	longNumber int
	// chores is how long its thread works in any case, and so how long before or after its sleep it may have looked.
	chores time.Duration
}

func (f *finding) count(length time.Duration) {
	p := f.poller
	p.longest = max(length, p.longest-p.longest/1024)
	f.number = p.all.newFinding()
	if length > p.longest/3 {
		f.longNumber = p.long.newFinding()
	}
}

func (t *taker) beginPolling(spell *calls.Call) {
	t.before = t.latest
	t.latest = &sequel{thread: spell.Thread, givenAt: spell.At, site: spell.Site, start: spell.Start}
}

// noteWork takes a poller's spell, which may at first have been told with no work, as when that began with a lock.
func (q *sequels) noteWork(t *taker, spell *calls.Call) {
	if s := t.latest; s.poller == nil && (spell.Took() > 0 || spell.Has(calls.Unfinished)) {
		s.finding = finding{poller: &t.poller, chores: spell.CPUBefore}
		q.keep(s)
	}
}

// justThen is as closely as the times of two threads are held against each other.
const justThen = 500 * time.Microsecond

// Results come an interval apart, and a sleep of about that length would hold one by chance.
func longestPoll(interval time.Duration) time.Duration { return interval * 3 / 5 }

// mayHaveFound reports whether a poller's sleep can have held something that was left for it between two times. That
// may have come through another poller, which took too little time over it to be seen.
func (s *sequel) mayHaveFound(from, to, interval time.Duration) bool {
	sleep := s.start - s.givenAt
	if s.number == 0 || s.givenAt-s.chores > to+justThen+min(sleep, longestRelay) {
		return false
	}
	// It may have found that first, and then slept over it for long.
	if sleep+s.chores > longestPoll(interval) {
		return s.givenAt >= from-justThen && s.givenAt <= to+justThen+longestRelay
	}
	return s.start+s.chores >= from-justThen
}

const longestRelay = 2 * time.Millisecond

// foundAfter goes on from the last sequel that a hold is known to have had, or nil, through the pollers that may have
// found the result while any of these had it. It returns the sequel that lasted the latest, or nil.
func (q *sequels) foundAfter(h hold, last *sequel, interval time.Duration, isTaker func(*sequel) bool) *sequel {
	var relays []*poller
	for range mostRelays {
		to := h.to
		// One that has fallen behind hands on earlier results.
		if last != nil && last.reach-h.to < overdue {
			to = max(to, last.reach)
		}
		longest := last
		var takers []*poller
		for _, s := range q.givenDuring(h.from-longestPoll(interval), to+justThen+longestRelay+longestPoll(interval)) {
			if s.mayHaveFound(h.from, to, interval) && !slices.Contains(relays, s.poller) && isTaker(s) {
				longest = longer(longest, s)
				takers = append(takers, s.poller)
			}
		}
		if longest == last {
			break
		}
		last = longest
		relays = append(relays, takers...)
	}
	return last
}

// followsResult takes a finding that came just after a result, and reports whether that is its thread's habit. One that
// has fallen behind finds nothing anew.
func (s *sequel) followsResult() bool {
	p := s.poller
	p.all.noteFollowing(s.number)
	p.long.noteFollowing(s.longNumber)
	return p.all.isFollowing() || s.longNumber > 0 && p.long.isFollowing() || s.reach-s.start > overdue
}
