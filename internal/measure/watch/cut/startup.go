package cut

import "time"

// open passes a frame on, and holds the first ones back until they can be compared with those that follow.
func (p *Pipeline) open(t *turn) {
	const compared = 12
	if p.steady {
		t.StartUp = false
		p.schedule.add(t)
		return
	}
	if t.StartUp && len(p.opening) == 0 {
		p.pass(t)
		return
	}
	p.opening = append(p.opening, t)
	if len(p.opening) == compared {
		p.finishOpening()
	}
}

// finishOpening adds to the start-up the first frames if they are far slower than the next, and the backlog that they
// left.
func (p *Pipeline) finishOpening() {
	const mostSlow = 3
	if len(p.opening) == 0 {
		return
	}
	slow := slowLength(p.opening)
	startUp := true
	var slowUntil time.Duration
	for i, t := range p.opening {
		isSlow := i < mostSlow && t.Length() > slow
		queued := t.pattern.input.exists() && !t.waited && (i > 0 || p.hadStartUp) && i < len(p.opening)-1
		startUp = startUp && (isSlow || queued || t.Start < slowUntil && i < len(p.opening)-1)
		if isSlow {
			slowUntil = t.End
		}
		t.StartUp = startUp
		p.pass(t)
	}
	p.opening = nil
	p.steady = true
}

// slowLength is twice the usual length of the turns, or one more interval between them where they overlap.
func slowLength(turns []*turn) time.Duration {
	var lengths, starts []time.Duration
	for _, t := range turns {
		lengths = append(lengths, t.Length())
		starts = append(starts, t.Start)
	}
	usual := median(lengths)
	margin := usual
	if len(turns) > fewestTurns {
		margin = min(usual, median(intervalsOf(starts)))
	}
	return usual + margin + time.Millisecond
}

// pass sends a frame of the opening on its way.
func (p *Pipeline) pass(t *turn) {
	if t.StartUp && !p.cutter.options.CountStartUp {
		p.hadStartUp = true
		p.emit(t)
		return
	}
	if steady := &t.thread.process.steadyFrom; *steady == 0 {
		*steady = t.Start
	}
	t.StartUp = false
	p.schedule.add(t)
}
