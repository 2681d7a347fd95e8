package cut

import (
	"slices"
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

// justThen is as closely as the times of two threads are held against each other.
const justThen = 500 * time.Microsecond

// Results come an interval apart, and a sleep of about that length would hold one by chance.
func longestPoll(interval time.Duration) time.Duration { return interval * 3 / 5 }

// foundIn returns the longest sequel of the threads that may have found a result which was left for them during a hold,
// or that one of them left for the next when it had done. It is nil if there is none.
func (q *sequels) foundIn(h hold, interval time.Duration, isTaker func(*sequel) bool) (last *sequel) {
	from, to := h.from, h.to
	var relays []*poller
	for range mostRelays {
		longest := last
		for _, s := range q.givenDuring(from-longestPoll(interval), to+justThen) {
			isInTime := s.start >= from-justThen && s.start-s.givenAt <= longestPoll(interval)
			if s.finding > 0 && isInTime && !slices.Contains(relays, s.poller) && isTaker(s) {
				longest = longer(longest, s)
			}
		}
		if longest == last {
			break
		}
		last = longest
		relays = append(relays, last.poller)
		from, to = last.reach, last.reach
	}
	return last
}

// followsResult takes a finding that came just after a result, and reports whether that is its thread's habit. One that
// has fallen behind finds nothing anew.
func (s *sequel) followsResult() bool {
	s.poller.noteFollowing(s.finding)
	return s.poller.isFollower() || s.reach-s.start > overdue
}

const enoughFollowings = 12

func (p *poller) noteFollowing(finding int) {
	if finding > p.followed {
		others := finding - p.followed - 1
		p.score = min(max(p.score-2*others, 0)+1, 2*enoughFollowings)
		p.followed = finding
	}
}

func (p *poller) isFollower() bool { return p.score >= enoughFollowings }
