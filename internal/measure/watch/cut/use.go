package cut

import (
	"slices"
	"time"
)

// This file tells whose result a turn has waited for, and until when its thread used that.

// hadResult reports whether the turn itself waited for the work on its input, and not only for an earlier frame's.
func (turn *turn) hadResult() bool {
	if turn.waits == 0 || turn.onInput == nil {
		return turn.waits > 0
	}
	cover := turn.onInput.proofs[byCover]
	return cover != nil && cover.end <= turn.End
}

func (turn *turn) uses(p *proof) bool { return turn != nil && slices.Contains(turn.using, p) }

func (turn *turn) stopUsing(at time.Duration, which func(*proof) bool) {
	turn.using = slices.DeleteFunc(turn.using, func(p *proof) bool {
		if which(p) {
			p.usedAt = max(at, p.end)
		}
		return p.usedAt > 0
	})
}

// setAsideAt ends the use of the thread's own earlier results, since it has gone on to the work of another frame.
func (turn *turn) setAsideAt(at time.Duration) {
	isOwn := func(p *proof) bool { return !p.foreign }
	for _, p := range turn.using {
		if isOwn(p) {
			turn.setAside = append(turn.setAside, p)
		}
	}
	turn.stopUsing(at, isOwn)
}

// finishUsing ends every use with the turn. A thread that worked on once it had queued this frame had no result to work
// on but those that it had set aside.
func (turn *turn) finishUsing() {
	const shortestUse = 250 * time.Microsecond
	turn.stopUsing(turn.End, func(*proof) bool { return true })
	if turn.End-turn.queuedAt > shortestUse {
		for _, p := range turn.setAside {
			p.usedAt = turn.End
		}
	}
}

func (turn *turn) take(p *proof) {
	const kept = 64
	if len(turn.taken) == kept {
		turn.taken = slices.Delete(turn.taken, 0, kept/2)
	}
	turn.taken = append(turn.taken, p)
	if turn.holds[0].thread == nil && len(p.works) > 0 {
		turn.holds[0] = hold{thread: turn.thread, from: p.end}
	}
}

// noteHolds takes the thread to hand over whatever it has waited for by a time, or else to keep it.
func (turn *turn) noteHolds(until time.Duration) {
	for _, p := range turn.taken {
		p.hold = hold{turn.thread, p.end, until}
	}
	turn.holds[0].to = until
	turn.taken = nil
}

// goesOnAt returns when the thread next rested or queued work, from the event at index on. A loop that never waits
// begins its next turn as soon as it has a result, and so hands that over within the next.
func (t *thread) goesOnAt(index int, end time.Duration) time.Duration {
	for i := index; i < t.linked && !t.pattern.rule.isMarked(); i++ {
		if e := &t.events[i]; e.Submits() || e.isRealWait() || t.pattern.isIdle(e) {
			return e.Start
		}
	}
	return end
}
