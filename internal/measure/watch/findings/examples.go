package findings

import (
	"math"
	"time"

	"jetlag/internal/measure/watch/cut"
)

const (
	worstCount = 5
	maxCalls   = 512 // of one example
	// Lengths are counted in bins 2% apart, from 1 µs to over an hour.
	binsPerOctave = 32
	bins          = 32 * binsPerOctave
)

// Examples keeps one pipeline's slowest frames and a typical one, each with its first 512 calls.
// Damaged frames are left out. The zero value is ready for use.
type Examples struct {
	worst   []cut.Frame // slowest first
	typical cut.Frame

	frames  int64
	lengths [bins]int64
	median  int   // its bin
	below   int64 // frames in lower bins
}

// Add takes the pipeline's next frame, and reports whether the examples changed.
func (e *Examples) Add(f *cut.Frame) (changed bool) {
	if f.Damaged {
		return false
	}
	e.count(bin(f.Length()))
	if e.frames == 1 || e.offMedian(f) < e.offMedian(&e.typical) {
		keep(&e.typical, f)
		changed = true
	}
	if len(e.worst) < worstCount {
		e.worst = append(e.worst, cut.Frame{})
	} else if f.Length() <= e.worst[worstCount-1].Length() {
		return changed
	}
	at := len(e.worst) - 1
	keep(&e.worst[at], f)
	for ; at > 0 && e.worst[at-1].Length() < f.Length(); at-- {
		e.worst[at-1], e.worst[at] = e.worst[at], e.worst[at-1]
	}
	return true
}

// Worst lists up to five frames, slowest first.
func (e *Examples) Worst() []cut.Frame {
	list := make([]cut.Frame, len(e.worst))
	for i := range list {
		keep(&list[i], &e.worst[i])
	}
	return list
}

// Typical returns a frame whose length is near the median, if there were any frames.
func (e *Examples) Typical() (f cut.Frame, ok bool) {
	keep(&f, &e.typical)
	return f, e.frames > 0
}

func keep(to, from *cut.Frame) {
	n := min(len(from.Calls), maxCalls)
	kept := to.Calls[:0]
	kept = append(kept, from.Calls[:n]...)
	*to = *from
	to.Calls, to.Omitted = kept, from.Omitted+int64(len(from.Calls)-n)
}

func bin(length time.Duration) int {
	return min(int(binsPerOctave*math.Log2(max(float64(length)/float64(time.Microsecond), 1))), bins-1)
}

func (e *Examples) count(bin int) {
	e.frames++
	e.lengths[bin]++
	if bin < e.median {
		e.below++
	}
	rank := (e.frames + 1) / 2
	for e.below >= rank {
		e.median--
		e.below -= e.lengths[e.median]
	}
	for e.below+e.lengths[e.median] < rank {
		e.below += e.lengths[e.median]
		e.median++
	}
}

func (e *Examples) offMedian(f *cut.Frame) int {
	off := bin(f.Length()) - e.median
	return max(off, -off)
}
