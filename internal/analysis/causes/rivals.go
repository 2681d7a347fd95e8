package causes

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"jetlag/internal/record"
)

const (
	// historyLength outlasts the time until a frame is set against the other series, and the disorder of batches.
	historyLength = 3 * evidenceDelay
	// mostSpans bounds the histories of all series together, and mostLong their long frames.
	mostSpans = 1 << 18
	mostLong  = 1 << 13
	// mostRivals bounds what is kept for one frame.
	mostRivals = 4
)

// A history says when a watched series' latest frames were on the GPU, or when they were under way.
type history struct {
	spans     []frameSpan   // They are in order, and do not overlap.
	forgotten time.Duration // the end of the last span that was dropped
}

// A frameSpan is a frame, of whose time a part counts. Which part is not known.
type frameSpan struct {
	from, to time.Duration
	used     time.Duration
	before   time.Duration // the sum of used over all earlier spans
}

func timeOnGPU(f *record.Frame) time.Duration {
	if f.Has(record.Unsplit) {
		return f.Work
	}
	return f.Launch + f.Copy + f.Wait
}

func (h *history) add(f *record.Frame, used time.Duration) {
	if f.Kind() != record.WatchRun {
		return
	}
	span := frameSpan{from: f.Due + f.Wake, to: f.End(), used: used}
	if n := len(h.spans); n > 0 {
		last := &h.spans[n-1]
		span.from = max(span.from, last.to)
		span.before = last.before + last.used
	}
	span.used = min(span.used, span.to-span.from)
	if span.used > 0 {
		h.spans = append(h.spans, span)
	}
}

// firstAfter returns the place of the first span that ends after a moment.
func (h *history) firstAfter(at time.Duration) int {
	return sort.Search(len(h.spans), func(i int) bool { return h.spans[i].to > at })
}

// trim drops the spans that ended by a moment, and the oldest of too many.
func (h *history) trim(until time.Duration, most int) {
	if n := max(h.firstAfter(until), len(h.spans)-most); n > 0 {
		h.forgotten = h.spans[n-1].to
		h.spans = h.spans[n:]
	}
}

// within returns the most time that the series can have used between two moments, and when that began.
func (h *history) within(from, to time.Duration) (used, began time.Duration) {
	spans := h.spans[h.firstAfter(from):]
	spans = spans[:sort.Search(len(spans), func(i int) bool { return spans[i].from >= to })]
	if len(spans) == 0 {
		return 0, 0
	}
	part := func(s *frameSpan) time.Duration { return min(s.used, min(s.to, to)-max(s.from, from)) }
	used = part(&spans[0])
	if last := len(spans) - 1; last > 0 {
		used += spans[last].before - spans[1].before + part(&spans[last])
	}
	return used, spans[0].from
}

// straddles reports whether a frame was under way from before a moment until after it, by more than a margin.
func (h *history) straddles(at, margin time.Duration) bool {
	i := h.firstAfter(at + margin)
	return i < len(h.spans) && h.spans[i].from < at-margin
}

// rivals are the other series of the program that were on the GPU during a frame.
type rivals struct {
	list      []rival // those with the most time first
	looked    bool    // whether the list has been drawn up
	forgotten bool    // whether a history did not reach back far enough
}

type rival struct {
	id          int
	sameProcess bool
	used, began time.Duration
}

// rivalsOf sets a frame against what is known so far of the other series.
func (a *Analyzer) rivalsOf(p *pending) rivals {
	if p.rivals.looked {
		return p.rivals
	}
	found := rivals{looked: true}
	own := a.series[p.Series]
	if p.Idle || own == nil {
		return found
	}
	start := p.Due + p.Wake
	for id, other := range a.series {
		if other == own {
			continue
		}
		found.forgotten = found.forgotten || other.onGPU.forgotten > start
		if used, began := other.onGPU.within(start, p.End()); used > 0 {
			same := other.described.PID == own.described.PID
			found.list = append(found.list, rival{id: id, sameProcess: same, used: used, began: began})
		}
	}
	slices.SortFunc(found.list, func(a, b rival) int { return cmp.Or(cmp.Compare(b.used, a.used), a.id-b.id) })
	if len(found.list) > mostRivals {
		found.list = slices.Clone(found.list[:mostRivals])
	}
	return found
}

// latestFrame returns when the last frame of any series ended.
func (a *Analyzer) latestFrame() (end time.Duration) {
	for _, s := range a.series {
		end = max(end, s.backlog.End())
	}
	return end
}

// settleRivals draws up for good the rivals of the frames that all series have had time to pass,
// and drops the history that is then not needed.
func (a *Analyzer) settleRivals() {
	now := a.latestFrame()
	for _, s := range a.series {
		next := sort.Search(len(s.pending), func(i int) bool { return !s.pending[i].rivals.looked })
		for ; next < len(s.pending) && now-s.pending[next].End() >= evidenceDelay; next++ {
			s.pending[next].rivals = a.rivalsOf(&s.pending[next])
		}
	}
	for _, s := range a.series {
		s.forget(now-historyLength, len(a.series))
	}
}

// rival returns the series that the frame waited for on the GPU, or nil.
func (c *clues) rival() *rival {
	if !c.onGPU() {
		return nil
	}
	for i := range c.rivals.list {
		r := &c.rivals.list[i]
		// One that began after the frame should have ended did not hold it up, and may have waited for it.
		inTime := r.began < c.Due+c.Wake+c.normal.own
		if inTime && r.used >= c.excess/2 && c.normal.isMostlyFreeOf(r.id) {
			return r
		}
	}
	return nil
}

// isMostlyFreeOf reports whether most good frames had next to nothing of another series' time on the GPU.
func (n *normal) isMostlyFreeOf(id int) bool {
	if free, known := n.freeOf[id]; known {
		return free
	}
	matters := func(r rival) bool { return r.id == id && r.used > n.own/10 }
	shared := 0
	for i := range n.aroundGood {
		if slices.ContainsFunc(n.aroundGood[i].rivals.list, matters) {
			shared++
		}
	}
	n.freeOf[id] = 2*shared < len(n.aroundGood)
	return n.freeOf[id]
}
