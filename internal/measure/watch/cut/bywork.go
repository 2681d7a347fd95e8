package cut

import (
	"math"
	"slices"
	"time"
)

// maxStages is the most waits with the same kernel that are grouped into a frame with no pause to go by.
const maxStages = 8

// anchorByWork reports whether a thread that does not pause has a kernel that repeats.
func (l *learner) anchorByWork(steps []step) bool {
	p := &l.candidate
	if p.anchor, p.every = l.mainKernel(steps), 1; p.anchor == noToken {
		return false
	}
	l.findAnchors(steps)
	if t := l.oncePerInput(steps); t != noToken {
		p.anchor = t
	} else if t := l.oncePerCycle(steps); t != noToken {
		p.anchor = t
	} else {
		l.groupByPeriod(steps)
	}
	return true
}

func (l *learner) findAnchors(steps []step) {
	l.anchors = l.anchors[:0]
	for i := range steps {
		if steps[i].tokens.has(l.candidate.anchor) {
			l.anchors = append(l.anchors, i)
		}
	}
}

// mainKernel is the most frequent kernel whose steps all come to a third of the work, by launches and
// time. What is more frequent is a loop within the frame, and what is rarer is an extra.
func (l *learner) mainKernel(steps []step) token {
	lengths := l.times[0][:0]
	for i := range steps {
		lengths = append(lengths, steps[i].end-steps[i].start+1)
	}
	l.times[0] = lengths
	slices.Sort(lengths)
	longest := lengths[max(len(lengths)-3, 0)] // a cold start or a stall would outweigh the rest
	var allTime, allLaunches float64
	for i := range steps {
		allTime += float64(min(lengths[i], longest))
		allLaunches += float64(steps[i].launches)
	}

	// A mean that leans to the smallest steps, so that a kernel gains nothing from also being in a big one.
	var weights [tokenCount]float64
	share := 0.0
	for i := range steps {
		s := &steps[i]
		share += (float64(min(s.end-s.start+1, longest))/allTime + float64(s.launches)/max(allLaunches, 1)) / 2
		if s.waits() {
			for t := range s.tokens.all {
				weights[t] += 1 / (share * share)
			}
			share = 0
		}
	}
	var kernels tokenSet
	heaviest, most := 0.0, 0
	for t := range l.all.all {
		if n := float64(l.counts[t]); t >= anyGraph && n >= 3 {
			kernels.add(t)
			weights[t] = n * math.Sqrt(n/weights[t])
			heaviest = max(heaviest, weights[t])
		}
	}
	for t := range kernels.all {
		if weights[t] >= min(1.0/3, heaviest) {
			most = max(most, l.counts[t])
		}
	}
	best := noToken
	for t := range kernels.all {
		if l.counts[t] <= most && 10*l.counts[t] >= 7*most && (best == noToken || weights[t] > weights[best]) {
			best = t
		}
	}
	return best
}

// oncePerInput finds a better anchor where several anchors share an upload, which is then a frame's input.
func (l *learner) oncePerInput(steps []step) token {
	inputs, from := 0, 0
	for _, anchor := range l.anchors {
		round := union(steps[from : anchor+1])
		inputs, from = inputs+points(round.has(upload), 1), anchor+1
	}
	best, miss := noToken, inputs/10+2
	if inputs < 3 || 4*inputs > 3*len(l.anchors) || maxStages*inputs < len(l.anchors) {
		return best
	}
	for t := range l.all.all {
		if off := max(l.counts[t]-inputs, inputs-l.counts[t]); off < miss {
			best, miss = t, off
		}
	}
	return best
}

// oncePerCycle finds a better anchor where the anchor's steps take strict turns at different things.
// If just one of them does more than the others, that is an extra.
func (l *learner) oncePerCycle(steps []step) token {
	var seen [maxStages + 1]token
	for t := range l.all.all {
		if l.counts[t] < 3 || 5*l.counts[t] > 3*len(l.anchors) {
			continue
		}
		var distances [maxStages + 2]int
		anchors, last := 0, -1
		for i := range steps {
			anchors += points(steps[i].tokens.has(l.candidate.anchor), 1)
			if steps[i].tokens.has(t) {
				distances[min(anchors, maxStages+1)] += points(last >= 0, 1)
				anchors, last = 0, i
			}
		}
		at := &steps[last].tokens
		for n := 2; n <= maxStages; n++ {
			switch {
			case 10*distances[n] < 9*(l.counts[t]-1), !at.has(l.candidate.anchor) && t != upload && t != download:
			case seen[n] == noToken:
				seen[n] = t
			case !at.has(seen[n]):
				return t
			}
		}
	}
	return noToken
}

// groupByPeriod groups identical waits of which a whole number fills the period.
func (l *learner) groupByPeriod(steps []step) {
	p := &l.candidate
	for n := 2; n <= maxStages && l.Period > 0 && len(l.anchors) > 2*n; n++ {
		spans := l.times[0][:0]
		for i, anchor := range l.anchors[n:] {
			spans = append(spans, steps[anchor].end-steps[l.anchors[i]].end)
		}
		l.times[0] = spans
		if (quantile(spans, 0.5) - l.Period).Abs() > l.Period/50 {
			continue
		}
		p.every = n
		// If one gap in each frame stands out, frames begin there.
		gaps := l.times[0][:0]
		for i := 1; i < len(l.anchors); i++ {
			var longest time.Duration
			for at := l.anchors[i-1] + 1; at <= l.anchors[i]; at++ {
				longest = max(longest, steps[at].gap)
			}
			gaps = append(gaps, longest)
		}
		l.times[0] = gaps
		if long := quantile(gaps, 1-0.5/float64(n)); long >= max(4*quantile(gaps, 0.25), minIdle) {
			p.busy, p.minPause = true, long/2
		}
		return
	}
}
