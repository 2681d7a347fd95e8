package analysis

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	// Misses with at most this many frames from one to the next count as one burst.
	burstGap = 20
	// A burst is cut after this many frames, so that a run that misses throughout is many
	// observations and not one.
	burstSpan = 1000
	// Each bound is wrong at most this often.
	risk = 0.05
)

// bursts sums up the misses of a run as bursts, which are taken to come independently.
type bursts struct {
	misses, squares, largest float64 // over the sizes of all bursts, the open one included
	first, last, size        int64   // the open burst
}

// add takes count consecutive misses, from the given frame on.
func (b *bursts) add(frame, count int64) {
	for count > 0 {
		if b.size == 0 || frame-b.last > burstGap || uint64(frame-b.first) >= burstSpan {
			// Whole bursts need no loop, however many there are.
			whole := (count - 1) / burstSpan
			b.grow(float64(whole), 0, burstSpan)
			frame += whole * burstSpan
			count -= whole * burstSpan
			b.first = frame
			b.size = 0
		}
		n := min(count, burstSpan-(frame-b.first))
		b.grow(1, float64(b.size), float64(b.size+n))
		frame += n
		count -= n
		b.size += n
		b.last = frame - 1
	}
}

// merge takes in the bursts of another run.
func (b *bursts) merge(other bursts) {
	b.misses += other.misses
	b.squares += other.squares
	b.largest = max(b.largest, other.largest)
}

// grow accounts for so many bursts growing from one size to another.
func (b *bursts) grow(count, from, to float64) {
	if count > 0 {
		b.misses += count * (to - from)
		b.squares += count * (to*to - from*from)
		b.largest = max(b.largest, to)
	}
}

// bounds returns one-sided 95% bounds on the expected number of misses in a run that is scale
// times as long as this one and like it.
//
// This is the gamma interval of Fay and Feuer (1997) for a weighted sum of Poisson counts. Their upper
// bound allows for one more burst of the largest size. A few bursts seldom show how large they get,
// so here that burst is twice as long. With lone misses the result is the exact Poisson interval.
func (b *bursts) bounds(scale float64) (lower, upper float64) {
	mean := b.misses * scale
	variance := b.squares * scale
	extra := max(2*b.largest-1, 1)
	if mean > 0 {
		lower = gammaQuantile(risk, mean, variance)
	}
	return lower, gammaQuantile(1-risk, mean+extra, variance+extra*extra)
}

func gammaQuantile(p, mean, variance float64) float64 {
	shape := mean * mean / variance
	if shape > 1e6 { // as good as normal, and beyond the library's range of convergence
		return mean + math.Sqrt(variance)*mathext.NormalQuantile(p)
	}
	return mathext.GammaIncRegInv(shape, p) * variance / mean
}
