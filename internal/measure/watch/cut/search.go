package cut

import "time"

const (
	// minPassing is the number of frames that a pattern needs if something else has followed it.
	minPassing = 32
	// maxLoading is how long the loading of weights is taken to last at most.
	maxLoading = 10 * time.Second
)

// evidence says what it takes to believe a pattern.
type evidence struct {
	atEnd       int // frames, if the steps end in it
	final, full bool
}

// earliest finds the first pattern in steps, leaves it in l.found, and returns where it begins.
func (l *learner) earliest(steps []step, e evidence) (first int, found bool) {
	if l.Rule.waits > 0 {
		found = l.learn(steps)
		l.found.copy(&l.candidate)
		return max(l.found.anchorFrom(steps, 0)-int(l.found.reach), 0), found
	}
	for {
		begins, ok := l.largest(steps, e)
		if !ok {
			return first, found
		}
		l.found.copy(&l.candidate)
		first, found = begins, true
		steps, e = steps[:begins], evidence{atEnd: minPassing}
	}
}

// largest tries ever smaller windows, so that neither a start-up nor a change hides a pattern.
func (l *learner) largest(steps []step, e evidence) (first int, found bool) {
	for size := len(steps); size >= max(min(len(steps), 4), 1); size /= 2 {
		var refused tokenSet
		for from := len(steps) - size; from > -size/2 || from == 0; from -= size / 2 {
			if size < minPassing && from < len(steps)-4*minPassing {
				break
			}
			window := steps[max(from, 0):][:size]
			if l.learn(window) && !refused.has(l.candidate.anchor) {
				refused.add(l.candidate.anchor)
				if first, found = l.confirm(steps, e); found {
					return first, true
				}
			}
			if from <= 0 {
				break
			}
		}
	}
	return 0, false
}

// confirm learns the candidate again from all the steps that it seems to hold for.
func (l *learner) confirm(steps []step, e evidence) (first int, confirmed bool) {
	run := l.candidate.survey(steps)
	if !run.convinces(steps, e) || !l.learn(steps[run.from:run.to]) {
		return 0, false
	}
	run = l.candidate.survey(steps)
	return run.from, run.convinces(steps, e)
}

// survey is what a pattern makes of some steps.
type survey struct {
	from, to int // from the first frame to the last
	frames   int
	covered  int // steps
	hole     int // the most steps in a row that are in no frame
	loading  bool
}

func (p *pattern) survey(steps []step) (s survey) {
	var launches, uploaded int64
	resized := 0
	p.frames(steps, func(from, to int) {
		if s.frames == 0 {
			s.from = from
		}
		var bytes int64
		for i := from; i < to; i++ {
			launches += steps[i].launches
			bytes += steps[i].uploaded
		}
		resized += points(bytes != uploaded, 1)
		s.frames, s.covered, s.hole = s.frames+1, s.covered+to-from, max(s.hole, from-s.to)
		s.to, uploaded = to, bytes
	})
	s.hole = max(s.hole, len(steps)-s.to)
	// Weights go up in pieces of many sizes, are at most converted, and nothing comes back.
	s.loading = resized > 1+s.frames/4 && launches <= 2*int64(s.frames) && !p.core.has(download)
	return s
}

// frames visits the frames in steps that fit the pattern.
func (p *pattern) frames(steps []step, visit func(from, to int)) {
	for at, joined := 0, false; at < len(steps); {
		next := p.next(steps[at:], joined, final)
		switch next.outcome {
		case undecided:
			return
		case lost:
			anchor := p.anchorFrom(steps, at)
			if anchor < 0 {
				return
			}
			next.to = p.beginning(steps[at:], anchor-at, false)
		}
		if joined = next.outcome == whole && p.fits(steps[at+next.from:at+next.to]); joined {
			visit(at+next.from, at+next.to)
		}
		at += max(next.to, 1)
	}
}

func (s *survey) convinces(steps []step, e evidence) bool {
	if s.frames == 0 {
		return false
	}
	later := 0
	for i := s.to; i < len(steps); i++ {
		later += points(steps[i].launches > 0, 1)
	}
	atEnd := later <= 4+s.covered/s.frames && s.frames >= e.atEnd
	if s.loading {
		lasting := e.full && s.hole <= len(steps)/8 || steps[s.to-1].end-steps[s.from].start >= maxLoading
		return atEnd && (e.final || lasting)
	}
	return atEnd || s.frames >= minPassing
}
