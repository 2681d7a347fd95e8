package cut

import (
	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// A stint is how far a thread has got since it last ran out of things to do.
type stint struct {
	number, waits int
	polls         bool // its latest poll found the work not done
}

func (s *stint) note(e *event) {
	switch {
	case e.proof != nil:
		s.waits++
		s.polls = false
		e.proof.stint = *s
	case e.Has(calls.NotReady):
		s.polls = true
	case s.polls && e.On == record.BlockedSleep:
	case e.blocked() && !e.isWithinUse():
		*s = stint{number: s.number + 1}
	}
}

// isWithinUse reports whether a block cannot be a wait for the next frame, which would come from another thread with
// GPU work.
func (e *event) isWithinUse() bool {
	if e.On == record.BlockedSignal {
		return e.Waker != 0 && (e.Origin == 0 || e.Origin == e.Thread.TID)
	}
	return e.On == record.BlockedLock || e.On == record.BlockedDisk || e.On == record.BlockedWrite || e.Has(calls.Reply)
}

// Arrears follow a thread that waits for a pipeline's frames. A wait for a stream covers the later frames on it too.
// If the thread never rests, and has covered more frames than it has waited for, it takes each result some waits later.
type arrears struct {
	waiter *thread
	stint  int
	frames int // that it has covered in that stint
	streak int // of those, in a row, that were beyond its waits
}

// isLasting takes the wait that ended a turn's work, and reports whether its thread has been behind for long.
func (a *arrears) isLasting(t *turn, wait *proof) bool {
	if !wait.isWait || wait.thread == t.thread || wait.thread.role.launches {
		return false
	}
	if a.waiter != wait.thread || a.stint != wait.stint.number {
		*a = arrears{waiter: wait.thread, stint: wait.stint.number}
	}
	a.frames++
	a.streak++
	if a.frames <= wait.stint.waits {
		a.streak = 0
	}
	return a.streak > manyTurns
}
