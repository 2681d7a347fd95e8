package cut

import (
	"fmt"
	"slices"
	"time"
)

const never = 2 * maxTime

// pattern is what was learnt of a thread's frames. Distances are counted in waits.
type pattern struct {
	anchor token
	every  int      // anchors in a frame; 0 if only pauses end one
	core   tokenSet // what nearly all frames hold

	opener           seam   // where a frame usually begins
	inner            []seam // those that belong after its last anchor
	lead             int64  // from its beginning to its first anchor
	minTail, maxTail int64  // from its last anchor to its end
	reach            int64  // the most that can lie between two anchors

	minPause time.Duration
	busy     bool // pauses are spent on the CPU
	paced    bool // they are not part of a frame
	guessed  bool // the CPU time in them is unknown
}

// horizon says what may follow the steps at hand.
type horizon int

const (
	more   horizon = iota
	silent         // nothing has, for a while
	final
)

type outcome int

const (
	undecided  outcome = iota // until more steps come
	whole                     // a frame
	partial                   // a piece of one
	unfinished                // one that the steps end in
	lost                      // the anchor is not in reach
)

// piece is a run of steps, from its first to before its last.
type piece struct {
	from, to int
	outcome  outcome
}

// next finds the first frame in steps. They are joined if they follow a frame.
func (p *pattern) next(steps []step, joined bool, h horizon) piece {
	first := p.anchorFrom(steps, 0)
	if first < 0 || steps[first].wait0-steps[0].wait0 > p.reach {
		if first >= 0 || len(steps) > 0 && p.outOfReach(steps, 0) {
			return piece{outcome: lost}
		}
		return piece{}
	}
	from := p.beginning(steps, first, joined)
	last := first
	for n := 1; ; n++ {
		next := p.anchorFrom(steps, last+1)
		if next < 0 || steps[next].wait0-steps[last].wait0 > p.reach {
			if next >= 0 || p.outOfReach(steps, last) {
				h = final
			}
			return p.lone(steps, from, last, n, h)
		}
		switch paused := p.every != 1 && p.pausedIn(steps, last, next); {
		case n == p.every, p.every == 0 && paused:
			return piece{from, p.ending(steps, last, next), whole}
		case p.every == 0 && steps[next].wait0-steps[first].wait0 > p.reach:
			return piece{from, p.ending(steps, last, next), partial}
		case paused:
			if shifted, known := p.shifted(steps, last, n); shifted {
				return piece{from, p.ending(steps, last, next), partial}
			} else if !known && h != final {
				return piece{}
			}
		}
		last = next
	}
}

func (p *pattern) anchorFrom(steps []step, from int) int {
	for i := from; i < len(steps); i++ {
		if steps[i].tokens.has(p.anchor) {
			return i
		}
	}
	return -1
}

func (p *pattern) outOfReach(steps []step, from int) bool {
	return steps[len(steps)-1].wait0-steps[from].wait0 > p.reach
}

func (p *pattern) pause(s *step) time.Duration {
	if p.busy {
		return s.gap
	}
	return s.asleep
}

func (p *pattern) paused(s *step) bool { return p.pause(s) >= p.minPause }

func (p *pattern) pausedIn(steps []step, anchor, next int) bool {
	for i := anchor + 1; i <= next; i++ {
		if p.breaks(&steps[i]) {
			return true
		}
	}
	return false
}

// breaks tells a pause between frames from a stall in one.
func (p *pattern) breaks(s *step) bool {
	return p.paused(s) && (s.afterWait || s.seam.before == p.opener.before) && !slices.Contains(p.inner, s.seam)
}

// shifted tells whether a pause after a frame's nth anchor means that the count has slipped:
// then it recurs a frame later, and there is none where this frame should end.
func (p *pattern) shifted(steps []step, anchor, n int) (shifted, known bool) {
	for ahead := 0; ; ahead++ {
		next := p.anchorFrom(steps, anchor+1)
		if next < 0 {
			return false, false
		}
		paused := p.pausedIn(steps, anchor, next)
		if ahead == p.every || n+ahead == p.every && paused {
			return ahead == p.every && paused, true
		}
		anchor = next
	}
}

// opening returns the step in from..anchor that looks most like the first of a frame.
// The first frame follows no other, and is not to include what sets it up.
func (p *pattern) opening(steps []step, from, anchor int, first bool) int {
	best, bestScore, launched := anchor, -1, false
	for i := from; i <= anchor; i++ {
		s := &steps[i]
		score := points(s.seam.after == p.opener.after, 4) + points(steps[anchor].wait0-s.wait0 == p.lead, 3) +
			points(s.seam.before == p.opener.before && !first, 2) + points(p.breaks(s), 2)
		if score > bestScore || score == bestScore && first && !launched {
			best, bestScore, launched = i, score, false
		}
		launched = launched || s.launches > 0 && p.core.has(s.seam.after)
	}
	return best
}

func points(earned bool, n int) int {
	if earned {
		return n
	}
	return 0
}

func (p *pattern) beginning(steps []step, anchor int, joined bool) int {
	if !joined { // what lies further back is the start-up
		from := anchor
		for from > 0 && steps[anchor].wait0-steps[from-1].wait0 <= p.lead {
			from--
		}
		return p.opening(steps, from, anchor, true)
	}
	// Whatever the thread did since it woke belongs to the frame.
	from := p.opening(steps, 0, anchor, false)
	for from > 0 && !p.paused(&steps[from]) {
		from--
	}
	return from
}

func (p *pattern) ending(steps []step, anchor, next int) int {
	to, opening := anchor+1, p.opening(steps, anchor+1, next, false)
	for to < opening && !p.breaks(&steps[to]) {
		to++
	}
	return to
}

// lone ends a frame that has had n anchors, and after which none is in sight. It takes only what
// frames usually end with, since a shutdown or another pattern may follow.
func (p *pattern) lone(steps []step, from, anchor, n int, h horizon) piece {
	if h == more {
		return piece{}
	}
	to, tail := anchor+1, int64(0)
	for ; to < len(steps); to++ {
		s := &steps[to]
		usual := slices.Contains(p.inner, s.seam) || !s.afterWait && tail < p.maxTail && !p.breaks(s)
		freeing := h == final && !s.waits() && s.alloc > 0 && tail == p.maxTail
		if !usual || freeing || s.waits() && tail == p.maxTail {
			break
		}
		tail += int64(points(s.waits(), 1))
	}
	switch {
	case h == silent && (n != p.every || tail < p.maxTail || to < len(steps) && !p.paused(&steps[to])):
		return piece{} // it may have stalled
	case n < p.every || tail < p.minTail:
		return piece{from, to, unfinished}
	}
	return piece{from, to, whole}
}

// fits reports whether steps hold three quarters of what a frame should, with one of its kernels.
func (p *pattern) fits(steps []step) bool {
	all, kernels := union(steps), p.core.kernels()
	return 4*all.shared(&p.core) >= 3*p.core.size() && (kernels.size() == 0 || all.shared(&kernels) > 0)
}

func union(steps []step) (all tokenSet) {
	for i := range steps {
		all.merge(&steps[i].tokens)
	}
	return all
}

// start is when a frame began, if s is its first step and follows a frame.
func (p *pattern) start(s *step) time.Duration {
	if p.paced { // a thread that was preempted between frames might else have slept
		return s.start - s.gap + max(p.pause(s), s.idle)
	}
	return s.start - s.gap
}

func (p *pattern) describe(words *vocabulary) string {
	how := "one frame for each " + words.words(p.anchor)
	switch {
	case p.every == 0:
		how = "one frame from each pause to the next (frames with no pause between them merge)"
	case p.every > 1 && p.anchor == anyWait:
		how = fmt.Sprintf("one frame for every %d waits", p.every)
	case p.every > 1:
		how = fmt.Sprintf("one frame for every %d waits that follow a %s", p.every, words.words(p.anchor))
	}
	switch {
	case !p.paced:
		return how + ", each from the end of the one before"
	case p.busy:
		return how + ", each from its first call, as the thread seems to spin until it is due"
	case p.guessed:
		return how + ", each from its first call, as the gap before it is taken for a sleep"
	}
	return how + ", without the sleep before it"
}
