package cut

import (
	"cmp"
	"slices"
)

const (
	maxInner = 64
	// minReach leaves room for a chore that was not seen while learning.
	minReach = 64
)

type seamCount struct{ opened, plain, paused int }

// rotate finds where between two anchors a frame begins. It reports whether the pauses agree on that.
func (l *learner) rotate(steps []step, opening func(*pattern, []step) *step) bool {
	p := &l.candidate
	l.findAnchors(steps)
	clear(l.seams)
	p.reach, p.inner = minReach, p.inner[:0]
	voters, guesses := 0, 0
	l.lengths = l.lengths[:0]
	for i := 1; i < len(l.anchors); i++ {
		if s := opening(p, steps[l.anchors[i-1]+1:l.anchors[i]+1]); s != nil {
			count := l.seams[s.seam]
			count.opened++
			l.seams[s.seam] = count
			if count.opened > l.seams[p.opener].opened {
				p.opener = s.seam
			}
			voters, guesses = voters+1, guesses+points(s.guessed, 1)
			l.lengths = append(l.lengths, steps[l.anchors[i]].wait0-s.wait0)
		}
	}
	if voters == 0 {
		return false
	}
	p.lead, p.guessed = quantile(l.lengths, 0.5), 2*guesses > voters

	l.lengths = l.lengths[:0]
	for i := 1; i < len(l.anchors); i++ {
		l.lengths = append(l.lengths, steps[l.anchors[i]].wait0-steps[l.anchors[i-1]].wait0)
	}
	p.reach += 2 * quantile(l.lengths, 0.9) * int64(1+points(p.every == 0, maxRounds))
	l.findTail(steps)

	// Preemption leaves pauses too, but anywhere, and often between two launches.
	agreed := 0
	for s, count := range l.seams {
		agreed += points(
			s.before == p.opener.before && (s.before < anyGraph || s.before != s.after && s == p.opener),
			count.opened,
		)
	}
	return 2*agreed > voters
}

// afterGap is the step after the longest pause, or nil if there is none. Where the pattern has no
// pauses, it is that after the longest gap.
func afterGap(p *pattern, steps []step) (best *step) {
	for i := range steps {
		switch s := &steps[i]; {
		case p.minPause == never && (best == nil || s.gap > best.gap),
			p.paused(s) && (best == nil || p.pause(s) > p.pause(best)):
			best = s
		}
	}
	return best
}

// atInput is the first step to upload, or else the one whose kernel the thread launched first.
func atInput(_ *pattern, steps []step) (best *step) {
	bestScore, uploading := -1, false
	for i := range steps {
		s := &steps[i]
		begins := (s.seam.after == upload || s.tokens.has(upload)) && s.afterWait && !uploading
		uploading = s.launches == 0 && (begins || uploading)
		score := points(begins, 4) + points(s.afterWait, 2) + points(s.launches > 0, 1)
		if score > bestScore || score == bestScore && s.seam.after < best.seam.after {
			best, bestScore = s, score
		}
	}
	return best
}

// findTail learns what follows a frame's last anchor. What mostly comes after a pause, and not in
// every frame, is other work of the thread, such as a second callback.
func (l *learner) findTail(steps []step) {
	p := &l.candidate
	for i := 1; i < len(l.anchors); i++ {
		from := l.anchors[i-1] + 1
		for at, to := from, p.opening(steps, from, l.anchors[i], false); at < to; at++ {
			count, paused := l.seams[steps[at].seam], points(p.paused(&steps[at]), 1)
			count.paused, count.plain = count.paused+paused, count.plain+1-paused
			l.seams[steps[at].seam] = count
		}
	}
	cycles := len(l.anchors) - 1
	for s, count := range l.seams {
		if count.plain > count.paused || 10*count.paused >= 9*cycles && 10*count.paused <= 11*cycles {
			p.inner = append(p.inner, s)
		}
	}
	slices.SortStableFunc(p.inner, func(a, b seam) int {
		return cmp.Or(cmp.Compare(a.before, b.before), cmp.Compare(a.after, b.after))
	})
	p.inner = p.inner[:min(len(p.inner), maxInner)]

	l.lengths = l.lengths[:0]
	for i := 1; i < len(l.anchors); i++ {
		anchor := l.anchors[i-1]
		l.lengths = append(l.lengths, steps[p.ending(steps, anchor, l.anchors[i])].wait0-steps[anchor].wait0-1)
	}
	p.minTail, p.maxTail = quantile(l.lengths, 0.02), quantile(l.lengths, 0.98)
	p.minTail = max(2*p.minTail-p.maxTail, 0) // a tail that varies may be shorter than any seen
}
