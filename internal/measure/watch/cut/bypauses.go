package cut

import "time"

// maxRounds is the most identical waits that pauses may group into a frame.
const maxRounds = 32

// findBursts lists the steps that follow a pause. Pauses far shorter than the usual long one are stalls.
func (l *learner) findBursts(steps []step) (asleep time.Duration) {
	idles := l.times[0][:0]
	for i := range steps {
		if steps[i].asleep >= minIdle {
			idles = append(idles, steps[i].asleep)
		}
	}
	l.times[0], l.bursts = idles, l.bursts[:0]
	if len(idles) == 0 {
		return 0
	}
	usual := min(quantile(idles, 0.9), idles[max(len(idles)-2, 0)])
	l.candidate.minPause = max(usual/8, minIdle)
	for i := range steps {
		if l.candidate.paused(&steps[i]) {
			l.bursts = append(l.bursts, i)
			asleep += min(steps[i].asleep, usual)
		}
	}
	return asleep
}

func (l *learner) burstEnd(steps []step, i int) int {
	if i+1 < len(l.bursts) {
		return l.bursts[i+1]
	}
	return len(steps)
}

// habit is how a token is spread over the bursts between pauses.
type habit struct {
	token   token
	usual   int // steps with it in a burst
	hits    int // bursts with that many
	present int // bursts with any
}

func (h habit) steady() bool { return 10*h.hits >= 7*h.present }

func (l *learner) habit(steps []step, t token) habit {
	h := habit{token: t, usual: 1}
	var bursts [maxRounds + 2]int
	for i, from := range l.bursts {
		n := 0
		for at, to := from, l.burstEnd(steps, i); at < to; at++ {
			n += points(steps[at].tokens.has(t), 1)
		}
		bursts[min(n, maxRounds+1)]++
	}
	for n := 1; n <= maxRounds; n++ {
		if bursts[n] > h.hits {
			h.usual, h.hits = n, bursts[n]
		}
	}
	h.present = len(l.bursts) - bursts[0]
	return h
}

// anchorByPauses reports whether the thread does the same after most of its pauses.
func (l *learner) anchorByPauses(steps []step) bool {
	asleep := l.findBursts(steps)
	bursts := len(l.bursts)
	if bursts < 2 {
		return false
	}
	var kernel, once habit
	for t := range l.all.all {
		if 4*l.counts[t] < bursts {
			continue
		}
		h := l.habit(steps, t)
		if t >= anyGraph && (h.hits > kernel.hits || h.hits == kernel.hits && h.usual < kernel.usual) {
			kernel = h
		}
		if h.usual == 1 && (h.hits > once.hits || h.hits == once.hits && once.token < anyGraph && t >= anyGraph) {
			once = h
		}
	}
	regular := max(kernel.hits, once.hits)
	if kernel.hits == 0 ||
		regular < lookahead && (regular < 2 || 2*(l.bursts[bursts-1]-l.bursts[0]) < len(steps)-len(steps)/3) {
		return false
	}

	p := &l.candidate
	p.anchor = kernel.token
	// A short pause now and then is more likely a frame's chore than the end of one.
	mayGroup := 10*asleep >= steps[len(steps)-1].end-steps[l.bursts[0]].start
	often := 10*kernel.hits >= 3*bursts
	switch {
	case kernel.usual == 1 && kernel.steady():
		return often
	case mayGroup && 10*once.hits >= 7*bursts && 10*once.hits >= 9*kernel.hits &&
		l.counts[kernel.token] <= maxRounds*l.counts[once.token]:
		p.anchor = once.token
		return true
	case mayGroup && kernel.steady() && often:
		p.every = kernel.usual
		return true
	case mayGroup && l.counts[kernel.token] <= maxRounds*bursts && l.burstsKeepTime(steps):
		p.every = 0
		return true
	}
	return kernel.usual == 1 && often
}

func (l *learner) burstsKeepTime(steps []step) bool {
	intervals := l.times[0][:0]
	for i := 1; i < len(l.bursts); i++ {
		intervals = append(intervals, steps[l.bursts[i]].start-steps[l.bursts[i-1]].start)
	}
	l.times[0] = intervals
	return len(intervals) >= lookahead &&
		quantile(intervals, 0.85)-quantile(intervals, 0.15) <= quantile(intervals, 0.5)/4
}
