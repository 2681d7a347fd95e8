package preload

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
)

// reader turns one ring's records into calls. The program can write anything into the ring at
// any moment, so each value is copied before it is checked, and all of the reader's tables are fixed.
type reader struct {
	decoder

	ring     *ring
	position uint32
	horizon  time.Duration
	toldWait uint32 // the number of the last wait that was told as unfinished

	dropped, droppedBeforeCall wrappingCounter
	unreadable                 int64 // records since the last call that made no sense
	lostBeforeCall             int64 // calls since then that did not fit
	lost                       int64 // since it was last taken
}

const (
	longestHeld        = 2 * time.Second
	shortestUnfinished = 20 * time.Millisecond
)

func newReader(r *ring, p *process, opened, horizon time.Duration) *reader {
	return &reader{ring: r, horizon: horizon, decoder: decoder{
		process:          p.Process,
		threadIDs:        p.threadIDs,
		functions:        p.functions,
		processEndpoints: p.endpoints,
		opened:           opened,
		endpoints:        endpoints{},
	}}
}

// drain delivers the calls that are ready, and returns a time by which no other had ended.
// With all, it also delivers those that are held back.
func (r *reader) drain(began time.Duration, all, alive bool, deliver func(*calls.Call)) time.Duration {
	// The order of these matters: a thread that is not writing now ends its next call after the drain began.
	writing := r.ring.writing.Load() != 0
	wait := r.longWait(began)
	ready := r.ring.ready.Load()
	written := r.ring.written.Load()
	now := mono.Now()

	horizon := began
	// A counter that is out of range is put right by the thread's next call.
	for written-r.position <= capacity && r.position != written {
		next := r.ring.records[r.position%capacity]
		if held := int32(r.position-ready) >= 0; held && !all {
			isLastPoll := r.position+1 == written && isOpenPoll(&next)
			// A poll cannot go on once the thread has been in another wait for long.
			if isLastPoll && (wait.number == 0 || wait.start < next.end) {
				break
			}
			// The device time is worth waiting for, and so is the end of a poll that has just succeeded.
			if end := time.Duration(next.end); !isOpenPoll(&next) && isCall(&next) && began-end < longestHeld {
				horizon = min(horizon, end)
				break
			}
		}
		r.position++
		r.ring.read.Store(r.position)
		r.take(&next, now, deliver)
	}
	r.ring.read.Store(r.position)
	r.lost += r.dropped.advance(r.ring.dropped.Load())

	if alive && !writing && r.position == written {
		r.tellUnfinished(&wait, began, deliver)
	}
	if writing && !all {
		horizon = min(horizon, r.horizon)
	}
	r.horizon = max(horizon, began-longestHeld)
	return r.horizon
}

func isCall(c *record) bool { return c.kind <= uint16(calls.Exit) }

func isOpenPoll(c *record) bool {
	return c.kind == uint16(calls.Query) && calls.Flags(c.flags)&calls.NotReady != 0
}

func (r *reader) take(c *record, now time.Duration, deliver func(*calls.Call)) {
	switch {
	case isText(c):
		r.addText(c)
	case isEndpoint(c):
		r.addEndpoint(c)
	case c.kind == kindContext:
		r.context = c.object
	case c.kind == kindLoss:
		r.lostBeforeCall += r.droppedBeforeCall.advance(uint32(c.object))
	case c.kind == uint16(calls.Birth) && c.name < nameSlots && c.start <= int64(now):
		r.endThread(r.lastEnd, deliver) // only damage leaves one
		r.deliver(r.beginThread(c), deliver)
	case r.plausible(c, now):
		call := r.decode(c, r.context)
		r.lastEnd = call.End
		if call.Kind == calls.Exit {
			r.thread = nil
		}
		r.deliver(call, deliver)
	default:
		r.unreadable++
		r.lost++
	}
}

func (r *reader) deliver(c *calls.Call, deliver func(*calls.Call)) {
	c.Dropped = r.unreadable + r.lostBeforeCall
	r.unreadable = 0
	r.lostBeforeCall = 0
	// After a loss, the CPU time covers only the gap since the last of the lost calls.
	if c.Dropped > 0 {
		c.CPUBefore = -1
	}
	deliver(c)
}

// shownWait is a copy of the wait that a ring's header shows.
type shownWait struct {
	record

	number  uint32 // zero if there is none
	context uint64
}

// longWait returns the wait in progress, if it has lasted long enough to be told.
func (r *reader) longWait(now time.Duration) shownWait {
	number := r.ring.waitNumber.Load()
	wait := shownWait{record: r.ring.wait, number: number, context: r.ring.waitContext}
	if r.ring.waitNumber.Load() != number || wait.start > int64(now-shortestUnfinished) {
		return shownWait{}
	}
	return wait
}

func (r *reader) tellUnfinished(wait *shownWait, now time.Duration, deliver func(*calls.Call)) {
	wait.end = int64(now)
	kind := calls.Kind(wait.kind)
	mayWait := kind == calls.Block || kind == calls.Copy || kind >= calls.SyncDevice && kind <= calls.SyncEvent
	if wait.number == 0 || wait.number == r.toldWait || !mayWait || !r.plausible(&wait.record, now) {
		return
	}
	r.toldWait = wait.number
	call := r.decode(&wait.record, wait.context)
	call.Flags = call.Flags&^calls.Immediate | calls.Unfinished
	deliver(call)
}

// endThread delivers the exit of a thread that could not tell of it, because its whole process has ended.
func (r *reader) endThread(at time.Duration, deliver func(*calls.Call)) {
	if r.thread == nil {
		return
	}
	r.call = instant(r.thread, calls.Exit, max(at, r.lastEnd))
	r.thread = nil
	r.lostBeforeCall += r.droppedBeforeCall.advance(r.dropped.seen)
	r.deliver(&r.call, deliver)
}
