package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// learn returns the pattern of threads that do the same work, and how many turns it rests on.
func learn(rule Rule, threads []*thread, newest time.Duration) (p *pattern, turns int) {
	p = &pattern{rule: rule}
	p.waitsOnly = !rule.isMarked() && !slices.ContainsFunc(threads, (*thread).submits)
	p.consumes = p.waitsOnly && consumes(threads)
	candidates, stepCount := findCandidates(threads, p)
	if best, rated := chooseInput(candidates, newest, stepCount, len(threads)); best != nil {
		p.input = best.input
		p.inputSite = best.usualSite()
		p.queue = best.usualQueue()
		isService := p.input.reply && rated.slack < keepsNoTime
		p.clocked = !rated.fixed && !isService && !wakesItself(threads, &p.input)
		p.mayAwaitService = p.input.reply && rated.slack < keepsTime
		turns = len(best.wakes)
	}
	if born := shortLived(threads); born >= fewestTurns && 2*born > turns {
		p.input = input{birth: true}
		p.clocked = true
	}
	var steps [][]step
	for _, t := range threads {
		steps = append(steps, p.steps(t))
	}
	all := slices.Concat(steps...)
	if p.input.exists() {
		turns = p.learnTurns(steps)
		p.learnPool(threads, steps)
		p.origin = usualOrigin(all)
		p.circles = circles(threads, all) || p.input.birth && startAsOthersEnd(threads)
	} else {
		// A loop that leaves its results to be awaited elsewhere or later need not wait between two frames.
		strongest := gpuWait
		if haveWaiter(threads) || uploadsBehindDownloads(all) {
			strongest = handOver
		}
		turns = p.learnCycle(slices.Clone(all), newest, strongest)
	}
	p.learnNames(all)
	p.shared = p.pooled && len(threads) > 1
	p.how = p.describe()
	return p, turns
}

// learnNames describes the first step of a turn, and finds how often that comes.
func (p *pattern) learnNames(steps []step) {
	var starts []time.Duration
	for i, s := range steps {
		if !p.begins(s) {
			continue
		}
		starts = append(starts, s.Start)
		if p.opener == "" {
			p.opener = describeWork(s.event)
			if launch := slices.IndexFunc(steps[i:], func(s step) bool { return s.isLaunch() }); launch >= 0 {
				p.kernel = steps[i+launch].Name
			}
		}
	}
	if late := starts[len(starts)/3:]; len(late) > 1 {
		between := (slices.Max(late) - slices.Min(late)) / time.Duration(len(late)-1)
		p.interval = between * time.Duration(max(p.perTurn, 1))
	}
}

// haveWaiter reports whether a thread that launches nothing waits for the work of these.
func haveWaiter(threads []*thread) bool {
	return slices.ContainsFunc(threads[0].process.threads, func(other *thread) bool {
		return !other.role.launches && slices.Contains(threads, other.waitsFor) && !slices.Contains(threads, other)
	})
}

// uploadsBehindDownloads reports whether a loop keeps queueing its next input without having waited for its result.
func uploadsBehindDownloads(steps []step) bool {
	var downloads, followed int
	for i := 1; i < len(steps); i++ {
		if steps[i-1].Has(calls.ToHost) {
			downloads++
			if steps[i].Has(calls.ToDevice) && steps[i].after < gpuWait {
				followed++
			}
		}
	}
	return followed >= fewestTurns && 4*followed >= downloads
}

// consumes reports whether the threads wait mostly for what others have queued, or for nothing at all.
func consumes(threads []*thread) bool {
	var waits, own int
	for _, t := range threads {
		for i := range t.linkedEvents() {
			switch e := &t.events[i]; {
			case e.isRealWait() && (e.proof.foreign || e.Took() < shortestWait):
				waits++
			case e.isRealWait() || e.Kind == calls.RecordEvent:
				own++
			}
		}
	}
	return waits > own
}

// shortLived counts the threads whose start and end were both seen, and which were gone soon.
func shortLived(threads []*thread) (n int) {
	for _, t := range threads {
		whole := t.exitedAt > 0 && len(t.events) > 0 && t.events[0].Kind == calls.Birth
		if whole && t.exitedAt-t.events[0].At < learningTime {
			n++
		}
	}
	return n
}

// learnTurns finds how the work begins after an input, by which turns are told apart when the input is there at once.
func (p *pattern) learnTurns(steps [][]step) (turns int) {
	type count struct {
		first, all int
		latest     time.Duration
	}
	counts := map[uint64]*count{}
	var order []uint64
	var ends []stepEnd
	var leads, starts []time.Duration
	var once, waitsFirst int
	for _, s := range slices.Concat(steps...) {
		if s.input == nil {
			continue
		}
		turns++
		ends = append(ends, s.after)
		leads = append(leads, s.Start-wakeOf(s.input))
		if counts[s.signature] == nil {
			counts[s.signature] = new(count)
			order = append(order, s.signature)
		}
		counts[s.signature].first++
		counts[s.signature].latest = max(counts[s.signature].latest, s.Start)
		starts = append(starts, s.Start)
		if s.inputs == 1 {
			once++
		}
		if s.waitFirst {
			waitsFirst++
		}
	}
	if turns == 0 {
		return 0
	}
	p.after = median(ends)
	p.lead = median(leads)
	p.once = 2*once > turns
	p.waitsFirst = 2*waitsFirst > turns
	// What began no turn in the last third of them belonged to the start-up.
	slices.Sort(starts)
	lastThird := starts[turns*2/3]
	order = slices.DeleteFunc(order, func(signature uint64) bool { return counts[signature].latest < lastThird })
	order = p.withoutPauses(order, slices.Concat(steps...))
	usual := slices.MaxFunc(order, func(a, b uint64) int { return counts[a].first - counts[b].first })
	for _, s := range slices.Concat(steps...) {
		if c := counts[s.signature]; c != nil && (s.after >= p.after || s.input != nil) {
			c.all++
		}
	}
	for _, signature := range order {
		if c := counts[signature]; signature == usual || 2*c.first > c.all {
			p.openers = append(p.openers, signature)
		}
	}
	p.learnInner(steps)
	return turns
}

// withoutPauses leaves out the steps that only go on after a pause within a frame. A program may take such a pause
// through the same function that keeps its time.
func (p *pattern) withoutPauses(signatures []uint64, steps []step) []uint64 {
	paused := func(signature uint64) bool { return followsFixedSleep(steps, signature) }
	onTheBeat := slices.DeleteFunc(slices.Clone(signatures), paused)
	var starts []time.Duration
	for _, s := range steps {
		if s.input != nil && slices.Contains(onTheBeat, s.signature) {
			starts = append(starts, s.input.At)
		}
	}
	if len(onTheBeat) == len(signatures) || SteadyPeriod(intervalsOf(starts)) == 0 {
		return signatures
	}
	p.clocked = true
	return onTheBeat
}

// learnInner counts the openers in each turn, and lists the steps that never begin one.
func (p *pattern) learnInner(steps [][]step) {
	var perTurn []int
	seen := map[uint64]int{}
	for _, own := range steps {
		begun := false
		for _, s := range own {
			opens := p.isOpener(s)
			switch {
			case opens && s.input != nil:
				perTurn = append(perTurn, 1)
				begun = true
			case opens && begun && s.after >= p.after:
				perTurn[len(perTurn)-1]++
			case !opens && begun:
				seen[s.signature]++
			}
		}
	}
	for signature, n := range seen {
		if 2*n >= len(perTurn) {
			p.inner = append(p.inner, signature)
		}
	}
	// Turns that were merged hold a multiple of the usual count. Any other count shows that frames vary.
	slices.Sort(perTurn)
	usual := perTurn[len(perTurn)/4]
	var alike, multiples int
	for _, n := range perTurn {
		if n == usual {
			alike++
		}
		if n%usual == 0 {
			multiples++
		}
	}
	if 5*alike >= 2*len(perTurn) && 10*multiples >= 9*len(perTurn) {
		p.perTurn = usual
	}
}

// learnPool decides whether several threads share one loop, and finds the period of the input.
func (p *pattern) learnPool(threads []*thread, steps [][]step) {
	var all []time.Duration
	var own [][]time.Duration
	objects := map[uint64]bool{}
	for _, each := range steps {
		var wakes, intervals []time.Duration
		openers := 0
		for _, s := range each {
			if !p.begins(s) {
				continue
			}
			if s.input != nil && !s.input.Has(calls.Immediate) {
				// An interval in which the loop was catching up says nothing of its input's period.
				if len(wakes) > 0 && (openers <= p.perTurn || p.perTurn == 0) {
					intervals = append(intervals, wakeOf(s.input)-wakes[len(wakes)-1])
				}
				wakes = append(wakes, wakeOf(s.input))
				objects[s.input.Object] = true
				openers = 0
			}
			openers++
		}
		all = append(all, wakes...)
		if len(intervals) > 0 {
			own = append(own, intervals)
		}
	}
	slices.Sort(all)
	together := intervalsOf(all)
	isIrregular := func(intervals []time.Duration) bool { return !isRegular(intervals) }
	eachKeepsTime := !slices.ContainsFunc(own, isIrregular)
	switch {
	case p.input.birth:
		p.pooled = true
	case p.input.on != record.BlockedSignal && (p.input.on != record.BlockedRead || len(objects) > 1):
	case len(own) < 2:
		p.pooled = true
	default:
		// Threads that wake together have each been given the same input.
		broadcast := stats.Percentile(slices.Sorted(slices.Values(together)), 350) < median(slices.Concat(own...))/40
		p.pooled = !broadcast && (len(objects) == 1 || !eachKeepsTime || SteadyPeriod(together) > 0)
	}
	if p.pooled && len(threads) > 1 {
		p.period = SteadyPeriod(together)
	} else {
		p.period = SteadyPeriod(slices.Concat(own...))
	}
}

// wakeOf returns when an input gave its thread something to do.
func wakeOf(e *event) time.Duration {
	if e.Kind == calls.Birth {
		return e.At
	}
	return e.End
}

// learnCycle finds the step with which a loop begins that never waits for input: an upload if it has one, and otherwise
// the first of the steps that it keeps repeating.
func (p *pattern) learnCycle(steps []step, newest time.Duration, strongest stepEnd) (turns int) {
	if len(steps) == 0 {
		return 0
	}
	var ends [gpuWait + 1]int
	for _, s := range steps {
		ends[min(s.after, strongest)]++
	}
	for p.after = strongest; p.after > anyCall && ends[p.after] < fewestTurns; {
		p.after--
	}
	steps = slices.DeleteFunc(steps, func(s step) bool { return s.after < p.after })
	counts := map[uint64]int{}
	latest := map[uint64]time.Duration{}
	for _, s := range steps {
		counts[s.signature]++
		latest[s.signature] = max(latest[s.signature], s.Start)
	}
	// What stopped long ago belonged to the start-up.
	most := 0
	for signature, at := range latest {
		if newest-at > (newest-steps[0].Start)/2 {
			delete(counts, signature)
		}
		most = max(most, counts[signature])
	}
	repeats := func(s step) bool { return counts[s.signature] >= max(most/8, fewestTurns) }
	first := slices.IndexFunc(steps, func(s step) bool { return repeats(s) && s.Has(calls.ToDevice) })
	if first < 0 {
		first = slices.IndexFunc(steps, repeats)
	}
	if first < 0 {
		return 0
	}
	opener := steps[first]
	p.openers = []uint64{opener.signature}
	p.perTurn = 1
	p.spins = spins(slices.DeleteFunc(steps, func(s step) bool { return s.signature != opener.signature }))
	return counts[opener.signature]
}

// spins reports whether the time before each opener takes up the slack, so that the openers keep a steadier time than
// it.
func spins(openers []step) bool {
	const fewest = 16
	var gaps, starts []time.Duration
	for _, s := range openers[1:] {
		gaps = append(gaps, s.gap)
		starts = append(starts, s.Start)
	}
	return len(gaps) >= fewest && medianSpread(gaps) > 4*medianSpread(intervalsOf(starts))
}
