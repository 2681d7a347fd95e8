package cut

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jetlag/internal/record"
)

// takeOver gives a new thread the pattern and the pipeline of others, if it is seen to share their loop.
func (p *process) takeOver(t *thread) {
	for _, known := range slices.Backward(p.patterns) {
		if !t.isLike(known.first) {
			continue
		}
		if known.waitsOnly == t.submits() && !known.rule.isMarked() {
			continue
		}
		steps := known.steps(t)
		i := slices.IndexFunc(steps, known.isOpener)
		if i < 0 {
			continue
		}
		successor := known.first.pipeline != nil && !known.first.pipeline.hasLiveThread()
		if known.pooled && steps[i].input != nil || successor && (steps[i].input != nil || !known.input.exists()) {
			t.adopt(known.pattern)
			t.pool = known.first
			return
		}
	}
}

// isLike reports whether two threads may share a loop.
func (t *thread) isLike(other *thread) bool {
	if t.rule != other.rule || labelOf(t).callback != labelOf(other).callback {
		return false
	}
	return stem(t.id.Name) == stem(other.id.Name)
}

// stem returns a thread's name without the number that tells a pool's threads apart.
func stem(name string) string { return strings.TrimRight(name, "0123456789 #:_-") }

// learnAll finds the patterns of the threads that have none, and whose calls suffice.
func (p *process) learnAll(now time.Duration, closing bool) {
	hasPattern := func(t *thread) bool { return t.pattern != nil }
	unlearnt := slices.DeleteFunc(slices.Clone(p.threads), hasPattern)
	// Once one thread has its pattern, its later stages must get their own at once, or it would be cut alone.
	left := slices.Clone(unlearnt)
	for eager := false; ; eager = true {
		for _, alike := range clusters(left) {
			for len(alike) > 0 {
				alike = p.learnCluster(alike, now, closing, eager)
			}
		}
		if !slices.ContainsFunc(left, hasPattern) {
			break
		}
		left = slices.DeleteFunc(left, hasPattern)
	}
	p.findStages(slices.DeleteFunc(unlearnt, func(t *thread) bool { return t.pattern == nil || t.stage.before != nil }))
}

// learnCluster learns the pattern of threads that do the same work, and returns those that turn out to have another.
func (p *process) learnCluster(threads []*thread, now time.Duration, closing, eager bool) (others []*thread) {
	rule := threads[0].rule
	oldest, newest := workSpan(threads, rule)
	urgent := closing || slices.ContainsFunc(threads, (*thread).mustLearn)
	if !urgent && !eager && now-oldest < learningTime {
		return nil
	}
	found, turns := learn(rule, threads, newest)
	patient := !urgent && now-oldest < slowLearning
	var sure bool
	switch {
	case eager:
		source := p.workerBehind(found.origin)
		sure = turns >= fewestTurns && source != nil && source.pattern != nil
	case !rule.IsAuto():
		sure = !patient || turns >= enoughTurns || rule.isMarked()
	case turns < fewestTurns || patient && turns < enoughTurns:
	case turns < enoughTurns && found.period == 0 && !urgent && now-oldest < 3*slowLearning:
	default:
		sure = !p.mayBeStartUp(threads, found, now, closing || now-oldest >= 3*slowLearning)
	}
	if !sure {
		p.keepPrevious(threads, now, !patient)
		return nil
	}
	var first *thread
	for _, t := range threads {
		switch {
		case t.previous != nil && t.established && t.previous.outweighs(found):
			t.adopt(t.previous)
		case len(threads) > 1 && hasOwnLoop(t, found):
			others = append(others, t)
			continue
		default:
			t.adopt(found)
			if first == nil || !found.pooled {
				first = t
				p.patterns = append(p.patterns[max(len(p.patterns)-record.MaxSeries, 0):], learnt{found, t})
			}
			if t.pool == nil {
				t.pool = first
			}
		}
		t.trustUntil = now
	}
	if len(others) == len(threads) {
		return nil
	}
	return others
}

// keepPrevious goes back to the pattern that a thread had, once it is clear that no other is to be found.
func (p *process) keepPrevious(threads []*thread, now time.Duration, isClear bool) {
	for _, t := range threads {
		if isClear && t.previous != nil {
			t.adopt(t.previous)
			t.trustUntil = now
		}
	}
}

// outweighs reports whether a new pattern only shows the old loop in trouble: it does the same work, and is held up in
// a wait that was no input before.
func (p *pattern) outweighs(other *pattern) bool {
	sameWork := slices.ContainsFunc(other.openers, func(s uint64) bool { return slices.Contains(p.openers, s) })
	sameWait := other.input.on == p.input.on && other.input.api == p.input.api && other.inputSite == p.inputSite
	return p.input.exists() && sameWork && !sameWait
}

// mayBeStartUp reports whether a loop that keeps no clock may be the program loading or warming up. If its process has
// gone on without it, it was. If it only copies or has stopped, that is suspected until the last moment.
func (p *process) mayBeStartUp(threads []*thread, found *pattern, now time.Duration, lastMoment bool) bool {
	hadLoop := slices.ContainsFunc(threads, func(t *thread) bool { return t.previous != nil })
	if hadLoop || found.clocked && found.period > 0 {
		return false
	}
	// A loop repeats itself, where a compiler that tunes a network keeps coming up with new kernels.
	first, last := workSpan(threads, found.rule)
	settled := last-p.newKernelAt > learningTime/2 || mostWorkCameAfter(threads, p.newKernelAt)
	if last < p.steadyFrom || !settled && p.newKernelAt > first {
		return true
	}
	copies := !found.waitsOnly && !slices.ContainsFunc(threads, func(t *thread) bool { return t.role.launches })
	// A loop that works on demand pauses too, so it takes another thread that began only afterwards.
	onDemand := found.input.exists() && !copies
	if p.submittedAt > last+learningTime/4 && (!onDemand || p.joinedAt > last) {
		return true
	}
	return !lastMoment && (copies || !onDemand && now-last > learningTime/4)
}

func mostWorkCameAfter(threads []*thread, at time.Duration) bool {
	lead := 0
	for _, t := range threads {
		for i := range t.linkedEvents() {
			if e := &t.events[i]; e.Submits() {
				lead += cmp.Compare(e.Start, at)
			}
		}
	}
	return lead > 0
}

// hasOwnLoop reports whether a thread keeps working with no sign of the pattern's input, or of its opener if it has
// no input.
func hasOwnLoop(t *thread, p *pattern) bool {
	steps := p.steps(t)
	if p.input.birth {
		return shortLived([]*thread{t}) == 0 && len(steps) > 0 && t.lastEnd-steps[0].Start > learningTime/2
	}
	if len(steps) == 0 || steps[len(steps)-1].Start-steps[0].Start <= learningTime/4 {
		return false
	}
	if p.input.exists() {
		return !slices.ContainsFunc(steps, func(s step) bool { return s.input != nil })
	}
	// It may have begun as the pattern does while it warmed up.
	later := steps[len(steps)/2:]
	return p.rule.IsAuto() && !slices.ContainsFunc(later, p.isOpener)
}

// activity returns what counts as a thread's work before it has a pattern.
func (t *thread) activity(rule Rule) *pattern {
	return &pattern{rule: rule, waitsOnly: !t.submits()}
}

func (t *thread) hasWork() bool {
	p := t.activity(t.rule)
	for i := range t.linkedEvents() {
		if e := &t.events[i]; p.isWork(e) || e.Submits() {
			return true
		}
	}
	return false
}

// workSpan returns when the first work of the threads began, and the last.
func workSpan(threads []*thread, rule Rule) (oldest, newest time.Duration) {
	for _, t := range threads {
		p := t.activity(rule)
		for i := range t.linkedEvents() {
			if e := &t.events[i]; p.isWork(e) {
				newest = max(newest, e.Start)
				if oldest == 0 || e.Start < oldest {
					oldest = e.Start
				}
			}
		}
	}
	return oldest, newest
}

// clusters groups the threads that have one name and do much the same work. It leaves out those that do none.
func clusters(threads []*thread) (all [][]*thread) {
	var keysOf []map[uint64]bool
	for _, t := range threads {
		keys := t.workKeys(t.rule)
		if len(keys) == 0 {
			continue
		}
		i := 0
		for i < len(all) && (!t.isLike(all[i][0]) || !overlap(keysOf[i], keys)) {
			i++
		}
		if i == len(all) {
			all = append(all, nil)
			keysOf = append(keysOf, keys)
		}
		all[i] = append(all[i], t)
	}
	return all
}

// workKeys returns the thread's kernels, or its other work if it launches none.
func (t *thread) workKeys(rule Rule) map[uint64]bool {
	p := t.activity(rule)
	launches, others := map[uint64]bool{}, map[uint64]bool{}
	for i := range t.linkedEvents() {
		e := &t.events[i]
		if e.isLaunch() {
			launches[e.key()] = true
		}
		if p.isWork(e) {
			others[e.key()] = true
		}
	}
	if len(launches) > 0 && len(others) > 0 {
		return launches
	}
	return others
}

// overlap reports whether most of the smaller set is in the larger.
func overlap(a, b map[uint64]bool) bool {
	shared := 0
	for key := range a {
		if b[key] {
			shared++
		}
	}
	return 3*shared > 2*min(len(a), len(b))
}
