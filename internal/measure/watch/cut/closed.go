package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// This file finds closed loops, whose inputs follow from their own results and keep no time of their own.

// wakesItself reports whether the input comes from a thread that waits for the loop's own work, as a free buffer does.
func wakesItself(threads []*thread, in *input) bool {
	return in.on == record.BlockedSignal && slices.ContainsFunc(threads[0].process.threads, func(waker *thread) bool {
		return uint64(waker.id.TID) == in.source && slices.Contains(threads, waker.waitsFor)
	})
}

// circles reports whether most inputs began with a result of these threads, on them or on one that waits for them.
func circles(threads []*thread, steps []step) bool {
	var waits, own int
	for _, s := range steps {
		if s.input == nil || !s.input.blocked() {
			continue
		}
		waits++
		source := threads[0].process.workerBehind(s.origin)
		// A thread whose own work ended with the loading only passes on what woke it.
		if source != nil && source.submittedAt < steps[0].Start && !slices.Contains(threads, source) {
			source = source.process.workerBehind(source.wokenBy)
		}
		if slices.Contains(threads, source) {
			own++
		}
	}
	return 2*own > waits
}

// startAsOthersEnd reports whether most of the threads were started just as another of them ended.
func startAsOthersEnd(threads []*thread) bool {
	var ends, lives []time.Duration
	for _, t := range threads {
		ends = append(ends, t.exitedAt)
		lives = append(lives, t.exitedAt-t.events[0].At)
	}
	slices.Sort(ends)
	soon := min(median(lives)/20, time.Millisecond/2)
	prompt := 0
	for _, t := range threads {
		born := t.events[0].At
		i, _ := slices.BinarySearch(ends, born-soon)
		if t.events[0].Kind == calls.Birth && i < len(ends) && ends[i] < born+soon {
			prompt++
		}
	}
	return 2*prompt > len(threads)
}

// noteCircle looks for a later stage from which the first one gets its inputs, as it does a buffer that is free again.
func (t *thread) noteCircle() {
	for t.stage.before != nil {
		t = t.stage.before
	}
	if t.pattern != nil && t.isFollowedBy(t.process.workerBehind(t.pattern.origin)) {
		t.pattern.circles = true
	}
}

// findWaitForBuffer returns the place of the longest wait among some events that a later stage ended, or -1.
func (t *thread) findWaitForBuffer(from, to int) int {
	found := -1
	for i := from; i < to && t.stage.next != nil; i++ {
		e := &t.events[i]
		isLonger := found < 0 || e.Took() > t.events[found].Took()
		if e.blocked() && isLonger && t.isFollowedBy(t.process.workerBehind(e.Origin)) {
			found = i
		}
	}
	return found
}

func (t *thread) isFollowedBy(other *thread) bool {
	next := t.stage.next
	return next != nil && (next == other || next.isFollowedBy(other))
}
