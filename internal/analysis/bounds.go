package analysis

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// This file bounds a miss rate, by the method in docs/reference/figures.md. A period with no frame counts as a miss.

const (
	// Each bound is meant to be wrong at most this often.
	risk = 0.05
	// For the upper bound, misses with at most this many frames from one to the next are one burst.
	looseGap = 20
	// For the lower bound, no burst weighs more than this share of the run. Otherwise a short run
	// that misses throughout would be one observation, which proves next to nothing.
	heaviestBurst = 0.25
)

// A missPattern follows where a series' misses lie, in constant memory.
type missPattern struct {
	bursts bursts
	blocks blocks
}

// add takes count consecutive misses, from the given frame on. The gap is that of [bursts.add].
func (p *missPattern) add(frame, count, gap int64) {
	p.bursts.add(frame, count, gap)
	p.blocks.add(frame, count)
}

// count sums up a run of so many frames. Bursts are taken to come independently, unless the blocks vary more than that
// explains.
func (p *missPattern) count(frames int64) missCount {
	return missCount{
		misses:   p.bursts.misses,
		variance: max(p.bursts.squares, p.blocks.variance(p.bursts.misses, frames)),
		largest:  p.bursts.largest,
	}
}

// missPatterns has a pattern for each bound, since they must err to opposite sides.
type missPatterns struct {
	upper missPattern // all misses, in loose bursts
	lower missPattern // those that are surely the workload's own, in unbroken bursts
}

// add takes count consecutive misses. They are excused if waiting for jetlag's input may have caused them.
func (p *missPatterns) add(frame, count int64, excused bool) {
	p.upper.add(frame, count, looseGap)
	if !excused {
		p.lower.add(frame, count, 1)
	}
}

// A missCount is a number of misses, with how much it would vary from one run to the next.
type missCount struct {
	misses, variance float64
	largest          float64 // burst
}

// merge takes in the count of another run.
func (c *missCount) merge(other missCount) {
	c.misses += other.misses
	c.variance += other.variance
	c.largest = max(c.largest, other.largest)
}

// lowerBound is on the expected misses of a run that is scale times as long as this one of so many frames, and like it.
//
// Both bounds are the gamma interval of Fay and Feuer (1997) for a weighted sum of Poisson counts.
// With lone misses that is the exact Poisson interval.
func (c missCount) lowerBound(frames int64, scale float64) float64 {
	if c.misses == 0 {
		return 0
	}
	variance := min(c.variance, c.misses*max(heaviestBurst*float64(frames), 1))
	return gammaQuantile(risk, c.misses*scale, variance*scale)
}

// upperBound is the counterpart of lowerBound. Fay and Feuer allow for one more burst of the largest size.
// A few bursts seldom show how large they get, so here that burst is twice as long.
func (c missCount) upperBound(scale float64) float64 {
	extra := max(2*c.largest-1, 1)
	return gammaQuantile(1-risk, c.misses*scale+extra, c.variance*scale+extra*extra)
}

func gammaQuantile(p, mean, variance float64) float64 {
	shape := mean * mean / variance
	if shape > 1e6 { // as good as normal, and beyond the library's range of convergence
		return mean + math.Sqrt(variance)*mathext.NormalQuantile(p)
	}
	return mathext.GammaIncRegInv(shape, p) * variance / mean
}
