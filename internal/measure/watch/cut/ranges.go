package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// linkRange follows the NVTX ranges that have an id, which any thread may end. Such a range is like work on a stream
// of its own, which its end covers.
func (p *process) linkRange(t *thread, e *event) {
	p.cutter.noteName(t, e)
	switch {
	case e.Object == 0:
	case e.Kind == calls.RangeBegin && t.rule.nvtx != "" && t.rule.matchesRange(e.Name):
		e.work = &work{stream: new(stream), thread: t, queuedAt: e.End}
		put(p.ranges, e.Object, e.work, maxTickets)
	case e.Kind == calls.RangeEnd && p.ranges[e.Object] != nil:
		e.work = p.ranges[e.Object]
		e.work.proofs[byCover] = &proof{start: e.End, end: e.End, usedAt: e.End, thread: t}
		delete(p.ranges, e.Object)
	}
}

// openRange is the state of a turn that an NVTX range or mark began.
type openRange struct {
	name  string // without its number
	mark  bool
	depth int   // of the ranges within it
	span  *work // if the range has an id
}

// cutRanges is like cut, for a thread whose frames are callbacks or the rule's NVTX ranges, or lie between its marks.
func (t *thread) cutRanges(closing bool) {
	for ; t.scanned < t.linked; t.scanned++ {
		i := t.scanned
		e := &t.events[i]
		t.idled = t.idled || e.blocked() || e.Kind == calls.Invoke && !e.Has(calls.Immediate)
		if t.open != nil {
			t.followRange(i)
		}
		if t.pattern.isWork(e) && t.beginsRange(e) {
			t.leaveRange(i)
			t.open = t.process.cutter.newTurn(t, e.Start)
			t.open.waited = t.idled
			t.open.hadInput = true
			t.folded = i
			t.inRange = openRange{name: unnumbered(e.Name), mark: e.Kind == calls.Mark, span: e.work}
			t.idled = false
		}
	}
	if t.open != nil {
		t.fold(t.scanned)
	}
	if closing && t.open != nil {
		t.open.unended = !t.inRange.mark && t.inRange.span == nil
		t.open.skipped = t.inRange.mark && len(t.open.works) == 0 // a last mark begins no frame
		t.open.stuckSince = t.open.Start
		t.leaveRange(t.linked)
	}
	// The last events may yet show a pause between two polls.
	t.drop(max(t.scanned-1, 0))
}

// beginsRange reports whether a range or mark of the rule's name begins a frame, or only lies within one.
func (t *thread) beginsRange(e *event) bool {
	if t.open == nil || t.inRange.mark || e.Kind == calls.Invoke {
		return true
	}
	if e.Kind == calls.Mark {
		return false
	}
	// The frame's own name within it means that a pop was left out.
	return t.inRange.span != nil || e.Object == 0 && unnumbered(e.Name) == t.inRange.name
}

// followRange ends the open turn if the event at i ends its range.
func (t *thread) followRange(i int) {
	e := &t.events[i]
	r := &t.inRange
	nests := !r.mark && r.span == nil && !t.rule.callbacks
	if nests && e.Object == 0 && e.Kind == calls.RangeBegin {
		r.depth++
	}
	if nests && e.Object == 0 && e.Kind == calls.RangeEnd {
		r.depth--
	}
	// After a loss, which pop is the frame's can no longer be told.
	ended := nests && (r.depth < 0 || e.Dropped > 0) || r.span != nil && e.Kind == calls.RangeEnd && e.work == r.span
	if ended || t.rule.callbacks && e.Kind == calls.Return {
		t.closeTurn(i+1, e.End, false)
		t.idled = false
	}
}

// leaveRange closes the open turn at the event at i, which is not the end of its range.
func (t *thread) leaveRange(i int) {
	if t.open == nil {
		return
	}
	var end time.Duration
	switch {
	case t.inRange.span != nil:
		t.fold(i)
		t.open.Unsplit = true
		t.open.works = append(t.open.works[:0], t.inRange.span)
	case i < t.linked:
		end = t.events[i].Start
		t.open.unended = !t.inRange.mark
	default:
		end = t.endOfCalls(i)
	}
	t.closeTurn(i, end, false)
}
