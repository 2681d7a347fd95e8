package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// ranges cuts a thread by the NVTX ranges or marks of the rule's name.
type ranges struct {
	thread *thread
	open   openFrame
	calls  []calls.Call
	spans  []span // ranges with an id, in the order in which they began
}

// openFrame is the frame that the thread's calls now go into.
type openFrame struct {
	tally
	kind  frameKind
	began time.Duration
	name  string // without its number
	depth int    // of the ranges within it
	id    uint64
	// overlaps says that an earlier span was still open when it began.
	overlaps bool
}

type frameKind int

const (
	noFrame frameKind = iota
	nestedFrame
	markedFrame
	spanFrame
)

func (r *ranges) add(c *calls.Call) {
	if c.Dropped != 0 {
		r.noteLoss(c)
	}
	switch nests := c.Object == 0; {
	case c.Kind < calls.RangeBegin && r.open.kind == noFrame:
		r.thread.uncut++
	case c.Kind < calls.RangeBegin:
		if len(r.calls) < r.thread.cutter.callQuota() && int64(len(r.calls)) == r.open.calls {
			r.calls = append(r.calls, *c)
		}
		r.open.add(c)
	case c.Kind == calls.Mark:
		r.mark(c)
	case c.Kind == calls.RangeBegin && nests:
		r.push(c)
	case c.Kind == calls.RangeBegin:
		r.beginSpan(c)
	case !nests:
		r.endSpan(c)
	case r.open.kind == nestedFrame:
		if r.open.depth--; r.open.depth < 0 {
			r.finish(c.End)
		}
	}
}

func (r *ranges) noteLoss(c *calls.Call) {
	r.open.dropped = true
	for i := range r.spans {
		r.spans[i].damaged = true
	}
	if r.open.kind == nestedFrame { // which pop is the frame's can no longer be told
		r.finish(c.Start)
	}
	r.thread.schedule.interrupt()
}

func (r *ranges) push(c *calls.Call) {
	matches := r.thread.cutter.options.Rule.matchesRange(c.Name)
	// The frame's own name within it means that a pop was left out.
	if r.open.kind == nestedFrame && (!matches || unnumbered(c.Name) != r.open.name) {
		r.open.depth++
	} else if matches {
		r.drop(false)
		r.begin(c, nestedFrame)
	}
}

func (r *ranges) mark(c *calls.Call) {
	if r.open.kind == nestedFrame || r.open.kind == spanFrame || !r.thread.cutter.options.Rule.matchesRange(c.Name) {
		return
	}
	if r.open.kind == markedFrame {
		r.finish(c.Start)
	}
	r.begin(c, markedFrame)
}

func (r *ranges) begin(c *calls.Call, kind frameKind) {
	r.open = openFrame{kind: kind, began: c.Start, name: unnumbered(c.Name), id: c.Object, overlaps: len(r.spans) > 0}
	if r.thread.how != "" {
		return
	}
	r.thread.how = "one frame for each NVTX range " + r.thread.cutter.options.Rule.nvtx
	if kind == markedFrame {
		r.thread.how = "from each NVTX mark " + r.thread.cutter.options.Rule.nvtx + " to the next, any sleep included"
	}
}

func (r *ranges) finish(end time.Duration) {
	r.thread.found(r.open.frame(r.open.began, end, r.calls))
	r.open, r.calls = openFrame{}, r.calls[:0]
}

// drop gives up the open frame. A last mark with no call after it began none, and a span lives on.
func (r *ranges) drop(last bool) {
	if r.open.kind == nestedFrame || r.open.kind == markedFrame && r.open.launches > 0 {
		r.thread.abandon(r.open.began, last)
	}
	if r.open.kind != noFrame {
		r.thread.uncut += r.open.calls
	}
	r.open, r.calls = openFrame{}, r.calls[:0]
}

func (r *ranges) tick(now time.Duration) { r.releaseSpans(now - patience) }

func (r *ranges) forget() { r.giveUp(false) }

func (r *ranges) close() {
	r.releaseSpans(never)
	r.giveUp(true)
}

func (r *ranges) giveUp(last bool) {
	r.drop(last)
	for len(r.spans) > 0 {
		r.abandonSpan(last)
	}
}
