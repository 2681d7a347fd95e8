package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// A stage links a thread to the one that goes on with its frames, as an inference thread does with those that a
// capture thread has uploaded. A frame then lasts from the first thread's input to the last thread's result.
type stage struct {
	before, next *thread
	// handed holds this thread's turns until the next has taken them up, and taking those of this thread until the
	// ones that they go on with are known.
	handed, taking []*turn
	idleSince      time.Duration // the end of the last turn that was taken up
	joined         bool          // a turn has been taken up
}

// originOf returns the origin of an input, whose wait is the first event. That of a poll shows in the next read,
// unless that read waits for the answer to a request of the frame's own.
func originOf(events []event) int {
	wait := &events[0]
	if len(events) == 1 || wait.Origin != 0 || wait.On != record.BlockedRead {
		return wait.Origin
	}
	next := &events[1]
	if next.On != record.BlockedRead || next.blocked() && next.Has(calls.Reply) && !wait.Has(calls.Reply) {
		return 0
	}
	return next.Origin
}

// usualOrigin returns the thread that ended most of the waits for input, or zero.
func usualOrigin(steps []step) int {
	counts := map[int]int{}
	waits := 0
	for _, s := range steps {
		if s.input != nil && s.input.blocked() {
			counts[s.origin]++
			waits++
		}
	}
	for origin, n := range counts {
		if 5*n >= 4*waits {
			return origin
		}
	}
	return 0
}

// workerBehind returns the thread whose work led to an input of this origin, or nil. It may have handed that on
// through one which only waits for it, or through a callback.
func (p *process) workerBehind(origin int) *thread {
	source := p.threadOf(origin)
	if source != nil && source.submittedAt == 0 {
		return source.waitsFor
	}
	return source
}

// findStages links each of the threads to the one that wakes it, if that has a turn for each of its own.
func (p *process) findStages(threads []*thread) {
	for _, t := range threads {
		before := p.workerBehind(t.pattern.origin)
		if before == nil || t.pattern.waitsOnly || !t.pattern.rule.IsAuto() || !before.mayHandOver(t) {
			continue
		}
		if before.mayGiveBuffersBack(t) {
			t.pattern.clocked = false
			t.pattern.borrowsRhythm = true
			continue
		}
		t.stage.before = before
		before.stage.next = t
		before.noteCircle()
		if before.pipeline != nil {
			t.pool = before.pool
		}
	}
}

func (t *thread) mayHandOver(to *thread) bool {
	if t.pattern == nil || t.pattern.waitsOnly || t.stage.next != nil || t.pattern == to.pattern || to.pipeline != nil {
		return false
	}
	// One of several threads that only copy has a part in some of the frames, and is a helper.
	isFellow := func(other *thread) bool { return other != to && other.pattern == to.pattern && other.runsErrands() }
	if slices.ContainsFunc(t.process.threads, isFellow) {
		return false
	}
	// Two threads that wake each other are one loop, which begins with whichever was linked first.
	for earlier := t; earlier != nil; earlier = earlier.stage.before {
		if earlier == to {
			return false
		}
	}
	own, other := t.pattern.interval, to.pattern.interval
	return own > 0 && (own-other).Abs() <= own/5
}

// hasQueuedInput reports whether the stage before had taken more inputs, by a time, than this one has begun since it
// last woke.
func (t *thread) hasQueuedInput(at time.Duration) bool {
	before := t.stage.before
	if before == nil {
		return false
	}
	offered := before.arrivalsBefore(at) - before.arrivalsBefore(t.lastWake)
	return offered > t.arrivalsBefore(at)-t.arrivalsBefore(t.lastWake+1)
}

// takeUp joins the turns of a later stage to those of the stage before, as far as those are known.
func (t *thread) takeUp(now time.Duration, closing bool) {
	before := t.stage.before
	handed := &before.stage.handed
	for len(t.stage.taking) > 0 {
		turn := t.stage.taking[0]
		if before.mayYetHand(turn) && !closing && now-turn.Start < slowLearning {
			return
		}
		t.stage.taking = t.stage.taking[1:]
		// It took the oldest input. If it had to wait, those from before its wait had been dropped.
		taken := 0
		for i, first := range *handed {
			if first.Start > turn.Start {
				break
			}
			taken = i + 1
			stale := turn.waited && first.End < t.stage.idleSince || len(*handed)-i > maxPending/2
			if !stale && (!first.StartUp || !turn.waited) {
				break
			}
		}
		t.stage.idleSince = turn.End
		for _, dropped := range (*handed)[:max(taken-1, 0)] {
			t.process.cutter.discard(dropped)
		}
		if taken > 0 {
			turn = t.process.cutter.join((*handed)[taken-1], turn)
			*handed = (*handed)[taken:]
		} else if !t.stage.joined {
			turn.StartUp = true
		}
		t.stage.joined = t.stage.joined || taken > 0
		t.process.passOn(t, turn)
	}
}

// mayYetHand reports whether the turn that a later stage's goes on with may still be to come.
func (t *thread) mayYetHand(later *turn) bool {
	if t.pattern == nil || len(t.doubtful) > 0 || len(t.stage.taking) > 0 && t.stage.taking[0].Start <= later.Start {
		return true
	}
	return t.open != nil && t.open.Start <= later.Start && (later.waited || len(t.stage.handed) == 0)
}

// join makes one turn of a first stage's and of the one that went on with it.
func (c *Cutter) join(first, second *turn) *turn {
	if second.Start > first.End {
		second.addBlock(record.BlockedJoin, second.Start-first.End)
	}
	second.Parts.add(&first.Parts)
	second.Start = first.Start
	second.End = max(first.End, second.End)
	second.StartUp = first.StartUp || second.StartUp
	second.Damaged = first.Damaged || second.Damaged
	second.waited = first.waited
	second.hadInput = first.hadInput
	second.forReply = first.forReply
	second.due = first.due
	second.overslept = first.overslept
	second.passedOver = first.passedOver
	second.origin = first.origin
	second.search = first.search
	second.feeding = first.feeding
	second.awaited = first.awaited
	second.awaitedAt = first.awaitedAt
	second.pattern = first.pattern
	second.works = append(second.works, first.works...)
	if first.Omitted > 0 {
		first.Calls, second.Calls = second.Calls, first.Calls
		second.Omitted += first.Omitted + int64(len(first.Calls))
	} else {
		second.Calls = slices.Insert(second.Calls, 0, first.Calls...)
		first.Calls = first.Calls[:0]
	}
	c.discard(first)
	return second
}
