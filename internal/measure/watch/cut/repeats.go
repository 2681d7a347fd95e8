package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	// patience is how long a pattern is watched before it is believed, lest it be a frame's inner loop.
	patience = 2 * time.Second
	// silence is how long a thread must make no call before its last frame is taken to be over.
	silence = 500 * time.Millisecond
	// lookahead is the number of frames that show whether an odd one was only that.
	lookahead = 8
	// restless is by how many the frames with no pause must outnumber the others to end pacing.
	restless = 64
)

// repeats cuts a thread by the pattern of its calls.
type repeats struct {
	backlog
	pattern pattern
	known   bool // the pattern is in force
	joined  bool // the pending steps follow one of its frames
	tainted bool // calls were lost in that frame

	doubting  bool          // a pause that the pattern does not explain awaits a second look
	explained time.Duration // pauses up to then have had it
	unpaused  int

	searched      time.Duration
	searchedWaits int64
}

func (r *repeats) add(c *calls.Call) {
	if r.push(c) == 0 {
		return
	}
	if r.full() || r.known && !r.doubting && r.steps[len(r.steps)-1].tokens.has(r.pattern.anchor) {
		r.advance(c.End, more)
	}
}

func (r *repeats) tick(now time.Duration) {
	h := more
	if now-r.thread.last >= silence {
		r.seal()
		h = silent
	}
	r.advance(now, h)
}

func (r *repeats) forget() {
	r.backlog.forget()
	r.joined, r.doubting, r.explained, r.searched = false, false, 0, 0
}

func (r *repeats) close() {
	r.seal()
	r.advance(r.thread.last, final)
	r.backlog.forget()
}

func (r *repeats) advance(now time.Duration, h horizon) {
	for len(r.pending()) > 0 && (r.known || r.search(now, h)) && r.cutOne(now, h) {
		continue
	}
	if r.full() {
		r.discard(len(r.pending()) / 2)
		r.known = false
	}
	r.compact()
}

// search reports whether it found a pattern that has lasted long enough to go by.
func (r *repeats) search(now time.Duration, h horizon) bool {
	steps, full := r.pending(), r.full()
	if h != final && !full {
		if now-steps[0].start < patience || now-r.searched < patience/4 || r.searchedWaits == r.waitCount {
			return false
		}
	}
	r.searched = now
	learner := &r.thread.cutter.learner
	first, found := learner.earliest(steps, r.evidence(h))
	switch {
	case !found:
		r.searchedWaits = r.waitCount
		return false
	case h == final, now-steps[first].start >= patience, full && first < len(steps)/2:
		r.discard(first)
		r.adopt(&learner.found)
		r.joined = false
		return true
	case full:
		r.discard(first)
	}
	return false
}

func (r *repeats) evidence(h horizon) evidence {
	e := evidence{atEnd: 8, final: h == final, full: len(r.pending()) >= r.thread.cutter.stepQuota()}
	if e.final && r.thread.pipeline == nil {
		e.atEnd = 3
	}
	return e
}

func (r *repeats) adopt(p *pattern) {
	r.pattern.copy(p)
	r.known, r.doubting, r.unpaused, r.searched = true, false, 0, 0
	r.thread.how = p.describe(&r.words)
}

// cutOne reports whether it got any further.
func (r *repeats) cutOne(now time.Duration, h horizon) bool {
	p, steps := &r.pattern, r.pending()
	next := p.next(steps, r.joined, h)
	if next.outcome == whole && !p.fits(steps[next.from:next.to]) && !sum(steps[:next.to]).dropped {
		next.outcome = p.resumes(steps[next.to:], h)
	}
	switch next.outcome {
	case undecided:
		return h == final && r.cutRest()
	case lost:
		r.known = false
		if !r.joined { // so that the same steps are not tried again
			r.discard(1)
		}
		return true
	case unfinished:
		r.thread.abandon(steps[next.from].start, h == final && !p.outOfReach(steps, next.from))
		fallthrough
	case partial:
		r.tainted = sum(steps[:next.to]).dropped
		r.discard(next.to)
		r.joined = false
		return true
	}
	if pause := r.surprise(steps[next.from:next.to]); pause != nil {
		return r.reconsider(pause, now, h)
	}
	r.emit(next)
	return true
}

// cutRest deals with the last steps of a thread, which hold no anchor: they may be a new pattern,
// the beginning of a frame, or the shutdown.
func (r *repeats) cutRest() bool {
	steps, opener := r.pending(), r.pattern.opener
	r.known = false
	if r.search(r.thread.last, final) {
		return true
	}
	last := &steps[len(steps)-1]
	begun := steps[0].seam == opener && opener.after != free && r.waitCount-steps[0].wait0 <= r.pattern.lead
	if begun || r.tokens.shared(&r.pattern.core) > 0 && last.launches > 0 {
		r.thread.abandon(steps[0].start, true)
	}
	return false
}

// resumes tells from the steps after an odd frame whether that was a frame, or the pattern's end.
func (p *pattern) resumes(steps []step, h horizon) outcome {
	for range lookahead {
		next := p.next(steps, true, h)
		switch {
		case next.outcome == undecided && h != final:
			return undecided
		case next.outcome == whole && p.fits(steps[next.from:next.to]):
			return whole
		}
		steps = steps[next.to:]
	}
	return lost
}

// surprise returns the step of a frame that follows a pause which the pattern would count into it.
func (r *repeats) surprise(frame []step) *step {
	p := &r.pattern
	for i := range frame {
		s := &frame[i]
		if s.start <= r.explained || i == 0 && (p.paced || !r.joined) {
			continue
		}
		if p.paced && p.breaks(s) || !p.paced && s.asleep >= minIdle {
			return s
		}
	}
	return nil
}

// reconsider waits for what follows a pause, to see whether it was a stall or a new rhythm.
func (r *repeats) reconsider(pause *step, now time.Duration, h horizon) bool {
	steps, p := r.pending(), &r.pattern
	ripe := now-pause.start >= patience &&
		r.waitCount-pause.wait0 >= lookahead*(p.lead+p.maxTail+int64(max(p.every, 1)))
	if r.doubting = !ripe && h != final && !r.full(); r.doubting {
		return false
	}
	r.explained = max(pause.start, steps[len(steps)/2].start)
	if learner := &r.thread.cutter.learner; learner.learn(steps) && learner.candidate.paced && !learner.candidate.busy {
		r.adopt(&learner.candidate)
	}
	return true
}

func (r *repeats) emit(frame piece) {
	p, steps := &r.pattern, r.pending()
	total, first := sum(steps[frame.from:frame.to]), &steps[frame.from]
	start := total.start
	if r.joined && (frame.from == 0 || p.paused(first)) {
		start = p.start(first)
	}

	// A loss anywhere between the anchors on either side may have moved a cut.
	horizon, lostAfter := p.anchorFrom(steps, frame.to)+1, false
	if horizon == 0 {
		horizon, lostAfter = len(steps), r.open.dropped || r.dropped || r.thread.lost
	}
	lostWithin := sum(steps[:frame.to]).dropped
	total.dropped = r.tainted || lostAfter || sum(steps[:horizon]).dropped
	r.tainted, r.joined = lostWithin, true

	if r.unpaused = max(r.unpaused+1-points(p.paused(first), 2), 0); r.unpaused == restless && p.paced && !p.busy {
		p.paced = false
		r.thread.how = p.describe(&r.words)
	}
	r.discard(frame.from)
	r.thread.found(total.frame(start, total.end, r.take(frame.to-frame.from)))
}
