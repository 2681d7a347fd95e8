package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// This file finds threads that poll for results between short sleeps. Nobody wakes them, so all that shows whose work
// they take is that they find some just after a result, time after time.

// A poller is the history of one such thread.
type poller struct {
	findings int
	// score rises with each finding that followed a result, the latest of which is followed, and falls with the others.
	score, followed int
}

func (q *sequels) beginPolling(t *taker, spell *calls.Call) {
	s := &sequel{thread: spell.Thread, givenAt: spell.At, site: spell.Site, start: spell.Start}
	t.before, t.latest = t.latest, s
	// What brings the inputs is in step with the results too.
	if !t.feedsAt(s.start) && (spell.Took() > 0 || spell.Has(calls.Unfinished)) {
		s.poller = &t.poller
		q.keep(s)
	}
}

// foundAt returns the longest sequel of the threads that may have found a result which was left for them at a time, or
// nil. Results come an interval apart, and a sleep of about that length would hold one by chance.
func (q *sequels) foundAt(at, interval time.Duration) (longest *sequel) {
	const near = 500 * time.Microsecond
	longestSleep := interval * 3 / 5
	for _, s := range q.givenDuring(at-longestSleep, at+near) {
		if s.finding == 0 || s.start < at-near || s.start-s.givenAt > longestSleep {
			continue
		}
		// One that has fallen behind finds nothing anew.
		if s.poller.follows(s.finding) || s.reach-s.start > overdue {
			longest = longer(longest, s)
		}
	}
	return longest
}

// follows takes a finding that came just after a result, and reports whether that is the thread's habit.
func (p *poller) follows(finding int) bool {
	const enough = 12
	if finding > p.followed {
		others := finding - p.followed - 1
		p.score = min(max(p.score-2*others, 0)+1, 2*enough)
		p.followed = finding
	}
	return p.score >= enough
}
