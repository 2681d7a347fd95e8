package cut

import (
	"cmp"
	"slices"
	"time"
)

// learner finds the pattern in a window of steps. All threads share one, for its scratch space.
type learner struct {
	Options
	candidate, found pattern

	all     tokenSet
	counts  [tokenCount]int // the steps that hold each token
	anchors []int
	bursts  []int
	seams   map[seam]seamCount
	times   [3][]time.Duration
	lengths []int64
}

func (p *pattern) copy(from *pattern) {
	inner := p.inner[:0]
	*p = *from
	p.inner = inner
	p.inner = append(p.inner, from.inner...)
}

// learn reports whether steps have a pattern, which it leaves in l.candidate.
func (l *learner) learn(steps []step) bool {
	p := &l.candidate
	p.copy(&pattern{every: 1, minPause: never})
	l.all = union(steps)
	for t := range l.all.all {
		l.counts[t] = 0
	}
	for i := range steps {
		for t := range steps[i].tokens.all {
			l.counts[t]++
		}
	}
	if !l.all.has(anyWait) {
		return false
	}

	forced := l.Rule.waits > 0
	if forced {
		p.anchor, p.every = anyWait, l.Rule.waits
		l.findBursts(steps)
		p.paced = len(l.bursts) >= min(lookahead, max(l.counts[anyWait]/p.every/3, 1)) && l.burstsAreFrames(steps)
	} else {
		p.paced = l.anchorByPauses(steps)
	}
	if !p.paced || !l.rotate(steps, afterGap) {
		p.copy(&pattern{anchor: p.anchor, every: p.every, minPause: never})
		if !forced && !l.anchorByWork(steps) {
			return false
		}
		// The longest gap is where frames begin only if the thread spins in it.
		if l.rotate(steps, afterGap); !l.findSpinning(steps) && !p.busy {
			l.rotate(steps, atInput)
		}
	}
	return forced || l.findCore(steps)
}

// burstsAreFrames reports whether pauses often come as many waits apart as the rule says, or closer.
func (l *learner) burstsAreFrames(steps []step) bool {
	short := 0
	for i, from := range l.bursts {
		short += points(steps[l.burstEnd(steps, i)-1].wait0-steps[from].wait0 <= int64(l.Rule.waits), 1)
	}
	return 3*short >= len(l.bursts)
}

// findCore notes what frames have in common, and reports whether they are alike and fill the window.
func (l *learner) findCore(steps []step) bool {
	p, frames := &l.candidate, 0
	for t := range l.all.all {
		l.counts[t] = 0
	}
	p.frames(steps, func(from, to int) {
		frames++
		all := union(steps[from:to])
		for t := range all.all {
			l.counts[t]++
		}
	})
	var core, common tokenSet
	for t := range l.all.all {
		if 20*l.counts[t] >= 19*frames {
			core.add(t)
		}
		if 4*l.counts[t] >= frames && l.counts[t] > 1 {
			common.add(t)
		}
	}
	// A library that tries its kernels out launches another one each time, beside the same helpers.
	familiar := 0
	p.frames(steps, func(from, to int) {
		all := union(steps[from:to])
		kernels := all.kernels()
		familiar += points(2*kernels.shared(&common) > kernels.size() || all.has(anyGraph), 1)
	})
	p.core = core
	run, kernels := p.survey(steps), core.kernels()
	return run.frames >= 3 && kernels.size() > 0 && 2*familiar > frames && 3*run.covered >= len(steps) &&
		4*run.hole <= len(steps)
}

// findSpinning sees a thread that spins until a frame is due, by frames that begin far more evenly
// than they last.
func (l *learner) findSpinning(steps []step) bool {
	p := &l.candidate
	intervals, lengths, gaps := l.times[0][:0], l.times[1][:0], l.times[2][:0]
	previous := -1
	p.frames(steps, func(from, to int) {
		if previous >= 0 {
			intervals = append(intervals, steps[from].start-steps[previous].start)
			lengths = append(lengths, steps[to-1].end-steps[from].start)
			gaps = append(gaps, steps[from].gap)
		}
		previous = from
	})
	l.times = [3][]time.Duration{intervals, lengths, gaps}
	if len(gaps) >= 3*lookahead && quantile(gaps, 0.5) >= minIdle && 3*spread(intervals) < spread(lengths) {
		p.paced, p.busy, p.minPause = true, true, quantile(gaps, 0.5)/2
	}
	return p.paced
}

// quantile sorts values, of which there must be some.
func quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[int(q*float64(len(values)-1)+0.5)]
}

func spread(values []time.Duration) time.Duration {
	return quantile(values, 0.75) - quantile(values, 0.25)
}
