package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	maxSpans     = 256  // open on one thread
	maxEarlyEnds = 4096 // in each of two generations
)

// span is an NVTX range with an id, which any thread may end. It is a frame of the thread that began it.
type span struct {
	id         uint64
	start, end time.Duration // end is negative while it is open
	damaged    bool
}

type spanKey struct {
	pid int
	id  uint64
}

// spanIndex brings the two ends of spans together. Threads are read in turn, so the end may come first.
type spanIndex struct {
	open         map[spanKey]*ranges
	early, older map[spanKey]time.Duration
}

func newSpanIndex() spanIndex {
	return spanIndex{map[spanKey]*ranges{}, map[spanKey]time.Duration{}, map[spanKey]time.Duration{}}
}

func (x *spanIndex) putEarly(key spanKey, end time.Duration) {
	if len(x.early) == maxEarlyEnds {
		x.early, x.older = x.older, x.early
		clear(x.early)
	}
	x.early[key] = end
}

func (x *spanIndex) takeEarly(key spanKey) (time.Duration, bool) {
	end, ok := x.early[key]
	if !ok {
		end, ok = x.older[key]
	}
	delete(x.early, key)
	delete(x.older, key)
	return end, ok
}

func (r *ranges) key(id uint64) spanKey { return spanKey{r.thread.id.Process.PID, id} }

func (r *ranges) beginSpan(c *calls.Call) {
	index := &r.thread.cutter.spans
	end, ended := index.takeEarly(r.key(c.Object))
	if r.open.kind == nestedFrame || !r.thread.cutter.options.Rule.matchesRange(c.Name) {
		return
	}
	if len(r.spans) == maxSpans {
		r.releaseSpans(never)
	}
	if len(r.spans) == maxSpans {
		r.abandonSpan(false)
	}
	r.drop(false)
	r.begin(c, spanFrame)
	s := span{id: c.Object, start: c.Start, end: -1}
	if ended && end >= c.Start {
		s.end = end
	} else {
		index.open[r.key(s.id)] = r
	}
	r.spans = append(r.spans, s)
	r.releaseSpans(-1)
}

func (r *ranges) endSpan(c *calls.Call) {
	index, key := &r.thread.cutter.spans, r.key(c.Object)
	owner := index.open[key]
	if owner == nil {
		index.putEarly(key, c.End)
		return
	}
	delete(index.open, key)
	// Only if it is the thread's one span, and ends here, are the calls known to be its own.
	if owner == r && len(r.spans) == 1 && r.open.kind == spanFrame && r.open.id == c.Object && !r.open.overlaps {
		r.spans = r.spans[:0]
		r.finish(c.End)
		return
	}
	for i := range owner.spans {
		if s := &owner.spans[i]; s.id == c.Object && s.end < 0 && c.End >= s.start {
			s.end = c.End
		}
	}
	owner.releaseSpans(-1)
}

// releaseSpans emits the spans that have ended, in the order in which they began. They do not wait
// for an open one that began before overdue.
func (r *ranges) releaseSpans(overdue time.Duration) {
	for i := 0; i < len(r.spans); {
		s := r.spans[i]
		switch {
		case s.end >= 0:
			if r.open.kind == spanFrame && r.open.id == s.id {
				r.drop(false)
			}
			r.spans = slices.Delete(r.spans, i, i+1)
			f := (&tally{dropped: s.damaged}).frame(s.start, s.end, nil)
			f.Unsplit = true
			r.thread.found(f)
		case s.start < overdue:
			i++
		default:
			return
		}
	}
}

func (r *ranges) abandonSpan(last bool) {
	delete(r.thread.cutter.spans.open, r.key(r.spans[0].id))
	r.thread.abandon(r.spans[0].start, last)
	r.spans = slices.Delete(r.spans, 0, 1)
}
