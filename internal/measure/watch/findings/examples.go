package findings

import (
	"math"
	"time"

	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/sys/stats"
)

const (
	worstCount = 5
	maxCalls   = 512 // of one example
	// Lengths are counted in bins 2% apart, from 1 µs to over an hour.
	binsPerOctave = 32
	bins          = 32 * binsPerOctave
)

// Examples keeps the slowest frames of one series and a typical one, each with its first 512 calls.
// Damaged frames are left out. The zero value is ready for use.
type Examples struct {
	worst   []cut.Frame // slowest first
	typical cut.Frame

	frames  int64
	lengths [bins]int64
	median  int   // the bin of the median
	below   int64 // frames in lower bins
}

// Add takes the next frame of the series, and reports whether the examples changed.
func (e *Examples) Add(f *cut.Frame) (changed bool) {
	if f.Damaged {
		return false
	}
	e.count(bin(f.Length()))
	if e.frames == 1 || e.distanceFromMedian(f) < e.distanceFromMedian(&e.typical) {
		copyFrame(&e.typical, f)
		changed = true
	}
	if len(e.worst) < worstCount {
		e.worst = append(e.worst, cut.Frame{})
	} else if f.Length() <= e.worst[worstCount-1].Length() {
		return changed
	}
	at := len(e.worst) - 1
	copyFrame(&e.worst[at], f)
	for ; at > 0 && e.worst[at-1].Length() < f.Length(); at-- {
		e.worst[at-1], e.worst[at] = e.worst[at], e.worst[at-1]
	}
	return true
}

// Worst lists up to five frames, slowest first.
func (e *Examples) Worst() []cut.Frame {
	list := make([]cut.Frame, len(e.worst))
	for i := range list {
		copyFrame(&list[i], &e.worst[i])
	}
	return list
}

// Typical returns a frame whose length is near the median, if there were any frames.
func (e *Examples) Typical() (f cut.Frame, ok bool) {
	copyFrame(&f, &e.typical)
	return f, e.frames > 0
}

// copyFrame copies a frame with its first calls. It reuses the memory that the copy had for calls.
func copyFrame(to, from *cut.Frame) {
	n := min(len(from.Calls), maxCalls)
	kept := to.Calls[:0]
	kept = append(kept, from.Calls[:n]...)
	*to = *from
	to.Calls = kept
	to.Omitted += int64(len(from.Calls) - n)
}

func bin(length time.Duration) int {
	return min(int(binsPerOctave*math.Log2(max(float64(length)/float64(time.Microsecond), 1))), bins-1)
}

// count adds a frame to the histogram, and moves the median's bin to match.
func (e *Examples) count(bin int) {
	e.frames++
	e.lengths[bin]++
	if bin < e.median {
		e.below++
	}
	rank := stats.Rank(e.frames, 500)
	for e.below >= rank {
		e.median--
		e.below -= e.lengths[e.median]
	}
	for e.below+e.lengths[e.median] < rank {
		e.below += e.lengths[e.median]
		e.median++
	}
}

// distanceFromMedian returns by how many bins a frame differs from the median.
func (e *Examples) distanceFromMedian(f *cut.Frame) int {
	off := bin(f.Length()) - e.median
	return max(off, -off)
}
