package compare

import (
	"slices"
	"time"
)

// A pulse follows when frames began, in little memory. The zero value is ready.
type pulse struct {
	marks     []time.Duration // the start of every 1<<doublings frames
	doublings int
	count     int64
	latest    time.Duration
}

func (p *pulse) add(start time.Duration) {
	if p.count == 0 || start > p.latest { // Frames that overlap may be stored in another order than they began in.
		p.latest = start
	}
	if p.count == mostPieces<<p.doublings {
		for i := range mostPieces / 2 {
			p.marks[i] = p.marks[2*i]
		}
		p.marks = p.marks[:mostPieces/2]
		p.doublings++
	}
	if p.count>>p.doublings == int64(len(p.marks)) {
		p.marks = append(p.marks, p.latest)
	}
	p.count++
}

// A rate is how often a run's frames came. The zero value is unknown.
type rate struct {
	hertz float64
	// spread is the standard error as a share of it, from how the run's blocks differ.
	spread float64
}

func (p *pulse) rate() rate {
	steps := len(p.marks) - 1
	if steps < blocksPerRun || slices.Max(p.marks) == p.marks[0] {
		return rate{}
	}
	r := rate{hertz: float64(p.count-1) / (p.latest - p.marks[0]).Seconds()}
	gaps := make([]float64, blocksPerRun)
	for block := range gaps {
		from := block * steps / blocksPerRun
		to := (block + 1) * steps / blocksPerRun
		gaps[block] = (p.marks[to] - p.marks[from]).Seconds() / float64(int64(to-from)<<p.doublings)
	}
	r.spread = errorOfMean(gaps) * r.hertz
	return r
}
