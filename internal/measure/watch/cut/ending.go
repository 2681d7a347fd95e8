package cut

import (
	"slices"
	"time"
)

// An ending is what has become of a turn's work.
type ending int

const (
	notYet ending = iota
	ended
	unknown // nothing showed its end
	stuck   // a thread was still at it when the recording ended
)

// end finds when the first of the turns ended, and completes its frame if it has.
func (p *Pipeline) end(turns []*turn, now time.Duration, forced bool) ending {
	t := turns[0]
	if t.unended {
		return stuck
	}
	var last *proof
	byStampAlone := false
	for _, w := range t.works {
		shown, state := p.endOf(w, turns, now, forced)
		if state != ended {
			return state
		}
		if last == nil || shown.finishedAt() > last.finishedAt() {
			last = shown
			byStampAlone = shown != w.proofs[byCover]
		}
	}
	if last == nil {
		return ended
	}
	last, known := t.takingOf(last, len(turns)-1, now)
	if !known && !forced {
		return notYet
	}
	if last.isWait && !t.addSyncCost(last) && !forced && now-last.end < time.Second {
		return notYet
	}
	if p.arrears.isLasting(t, last) {
		p.UnknownEnds++
	}
	if p.headStart.isKept(t, last) {
		p.MayBeUsedLate++
	}
	p.Unawaited = byStampAlone && !last.isWait && t.waits == 0
	if last.end > t.End {
		t.Wait += last.end - t.End
		t.addBlocks(&last.use)
	}
	t.holds[1] = last.hold
	t.End = max(t.End, last.finishedAt())
	t.fit(t.Length())
	return ended
}

// finishedAt returns when all that followed from a proof was over.
func (p *proof) finishedAt() time.Duration { return max(p.end, p.usedAt) }

// endOf returns what shows the end of one of the first turn's works: the program's own wait, or else a stamp.
func (p *Pipeline) endOf(w *work, turns []*turn, now time.Duration, forced bool) (*proof, ending) {
	t, cover, stamp := turns[0], w.proofs[byCover], w.proofs[byStamp]
	if stamp != nil && stamp.start > t.End {
		stamp = nil // it lies behind later work too
	}
	later := len(turns) - 1
	isUnawaited := cover != nil && (w.inPassing || t.isLeftToTheGPU(cover))
	switch {
	case isUnawaited && stamp != nil && (stamp.end > 0 || !forced && later < manyTurns):
		if stamp.end == 0 {
			return nil, notYet
		}
		return stamp, ended
	case isUnawaited && stamp == nil && p.mayBeFirstUnstamped(t):
		return nil, unknown
	case cover != nil && !p.isSweepingUp(cover, turns):
		// Its thread may still be using the result. One that has no pattern by now will never show for how long.
		known := cover.usedAt > 0 || t.pattern.rule.isMarked()
		if known || forced || cover.thread.pattern == nil && now-cover.end > slowLearning+learningTime {
			return cover, ended
		}
		return nil, notYet
	case stamp != nil && stamp.end > 0:
		silence := now - stamp.end
		if cover != nil || forced || p.Unawaited && later >= 2 ||
			later >= manyTurns && silence > time.Second || later >= 4 && silence > slowLearning {
			return stamp, ended
		}
		return nil, notYet
	case !forced && (later < manyTurns || now-t.End < slowLearning):
		return nil, notYet
	}
	return nil, unknown
}

// isLeftToTheGPU reports whether a turn had its result from a wait of its own, and queued more that the host has no use
// for, such as drawing on the image. A later frame's wait for its own work then covers that only in passing.
func (t *turn) isLeftToTheGPU(cover *proof) bool {
	// A thread that launches nothing has no frames of its own, and has come to fetch this one's result.
	if !cover.thread.role.launches && cover.thread != t.thread {
		return false
	}
	return t.hadResult() && !t.expectsResult && t.isOvertakenBy(cover)
}

// isSweepingUp reports whether a wait covers so many frames at once that it was not for the first of them, as when a
// program synchronizes before it exits.
func (p *Pipeline) isSweepingUp(cover *proof, turns []*turn) bool {
	if !cover.sweepsUp && len(turns) > manyTurns {
		isCovered := func(w *work) bool { return w.proofs[byCover] == cover }
		cover.sweepsUp = slices.ContainsFunc(turns[manyTurns].works, isCovered)
	}
	// The last frames of a pipeline that nobody waits for are too few to show it.
	if p.Unawaited && cover.start > turns[0].End && cover.thread == turns[0].thread && p.cutter.closing {
		cover.sweepsUp = true
	}
	return cover.sweepsUp
}

// addSyncCost reports whether there is nothing more to learn of what a frame's last wait cost.
func (t *turn) addSyncCost(wait *proof) bool {
	gpuEnd, pending := wait.gpuEnd()
	if gpuEnd > 0 {
		t.SyncCost = max(wait.end-max(gpuEnd, wait.start), 0)
		t.WaitCPU = wait.cpu
		t.WaitTook = wait.end - wait.start
	}
	return !pending
}

// lose accounts for a turn that makes no frame, and that so many later ones follow.
func (p *Pipeline) lose(t *turn, later int, why ending, now time.Duration) {
	// The leeway is for shutting down. A loop that went on taking input was not doing that.
	wentOn := later > deepestPipelining && p.Active-t.Start > p.Budget+stuckAfter
	age := t.thread.process.endsAt(now) - t.Start
	inFlight := p.cutter.closing && age <= p.Budget+leeway && !wentOn
	// The driver calls back as soon as the work has ended, whatever the program is doing by then.
	isOverdue := p.cutter.closing && t.callsBack && age > p.Budget+stuckAfter
	switch {
	case inFlight && !isOverdue, t.StartUp && !p.steady:
	case p.mayBeFirstUnstamped(t):
		t.thread.hadUnstamped = true
	case isOverdue, why == stuck && t.stuckSince > 0, p.StuckSince > 0 && p.cutter.closing:
		p.noteStuck(t.Start)
	default:
		p.UnknownEnds++
	}
	p.schedule.interrupt()
	p.cutter.discard(t)
}

// mayBeFirstUnstamped reports whether a turn is the one from which the stand-in learnt that nothing waits for its
// thread's work. A later stamp shows that it ended, but not when, so it belongs to the start-up.
func (p *Pipeline) mayBeFirstUnstamped(t *turn) bool {
	isFirst := !p.steady && len(p.opening) == 0 && !t.thread.hadUnstamped && !t.pattern.input.birth
	mayGoOn := func(w *work) bool { return w.proofs[byStamp] == nil || w.proofs[byStamp].end == 0 }
	return isFirst && !p.cutter.options.CountStartUp && !t.unended && !slices.ContainsFunc(t.works, mayGoOn)
}

func (p *Pipeline) noteStuck(since time.Duration) {
	if p.StuckSince == 0 || since < p.StuckSince {
		p.StuckSince = since
	}
}
