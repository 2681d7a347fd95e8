package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// An input describes the wait in which a thread gets its next frame.
type input struct {
	on    record.BlockKind
	api   string
	reply bool
	// source is the descriptor, plus one, or the thread that signals. If it is zero, the site tells the wait instead.
	source uint64
	site   uint32
	// birth says that each frame has a thread of its own, whose start is the input.
	birth bool
}

func (in *input) exists() bool { return *in != input{} }

func sourceOf(e *event) uint64 {
	switch e.On {
	case record.BlockedRead:
		return e.Object + 1
	case record.BlockedSignal:
		return uint64(e.Waker)
	}
	return 0
}

// inputsOf returns the descriptions that fit a block, if it is of a kind in which a thread may wait for input.
// Nobody waits for input on a mutex, on the disk or by writing.
func inputsOf(e *event) []input {
	in := input{on: e.On, api: e.API, reply: e.Has(calls.Reply)}
	switch e.On {
	case record.BlockedSleep, record.BlockedUnknown:
		return []input{in}
	case record.BlockedRead, record.BlockedSignal:
		bySite := in
		bySite.site = e.Site
		in.source = sourceOf(e)
		if in.source == 0 || e.Has(calls.TimedOut) {
			return []input{bySite}
		}
		return []input{in, bySite}
	}
	return nil
}

func (in *input) isSameCall(e *event) bool {
	return e.Kind == calls.Block && e.On == in.on && e.API == in.api
}

func (in *input) matches(e *event) bool {
	switch {
	case in.birth:
		return e.Kind == calls.Birth
	case !in.isSameCall(e), in.source == 0 && e.Has(calls.Reply) && !in.reply:
		return false
	case in.source != 0 && !e.Has(calls.Unfinished):
		return sourceOf(e) == in.source && !e.Has(calls.TimedOut)
	}
	return in.site == 0 || e.Site == in.site
}

// A candidate is an input, with how it fared in the calls that a pattern is learnt from.
type candidate struct {
	input
	wakes []wake // one for each gap in the work in which it blocked
	// followed counts the gaps in which another candidate blocked after it.
	followed int
	// midFrame counts those in which the thread went on to wait for work that it had queued before.
	midFrame int
	// own counts those whose end the thread itself brought about, and forWaiter those that gave a thread which only
	// waits for others' work its next piece.
	own, forWaiter int
	// Of such a waiter's, behind counts those that began when its next piece had been queued, and handed the others,
	// if the thread that queued it ended them.
	behind, handed int
	latest         *event
}

type wake struct {
	thread   *thread
	at, took time.Duration
	// asked and deadline are those of a timed sleep.
	asked, deadline time.Duration
	waits           int // that make it up
	stepsBefore     int // on its thread
	site            uint32
	// queue is that of the longest wait.
	queue   uint32
	longest time.Duration
}

// fewestTurns is the least that a pattern can be learnt from.
const fewestTurns = 3

// findCandidates lists the waits that came between pieces of work.
func findCandidates(threads []*thread, p *pattern) (all []*candidate, steps int) {
	byInput := map[input]*candidate{}
	for _, t := range threads {
		events := t.linkedEvents()
		var inGap []*candidate
		stepOpen := false
		for i := range events {
			e := &events[i]
			if p.consumes && e.isRealWait() && len(e.proof.works) > 0 {
				for _, earlier := range inGap {
					earlier.noteNextWork(e.proof.works[0])
				}
			}
			if p.isWork(e) {
				if !stepOpen {
					steps++
				}
				stepOpen = !p.waitsOnly
				inGap = inGap[:0]
			}
			if e.isRealWait() && len(e.proof.works) > 0 && !e.proof.foreign {
				for _, earlier := range inGap {
					earlier.midFrame++
				}
			}
			stepOpen = stepOpen && !e.isRealWait() && !e.blocked()
			if !e.blocked() || waitsForGPU(events, i) {
				continue
			}
			inputs := inputsOf(e)
			for _, earlier := range inGap {
				if len(inputs) > 0 && !slices.Contains(inputs, earlier.input) && e.Took() > time.Millisecond/4 {
					earlier.followed++
				}
			}
			for _, in := range inputs {
				c := byInput[in]
				if c == nil {
					c = &candidate{input: in}
					byInput[in] = c
					all = append(all, c)
				}
				if slices.Contains(inGap, c) {
					c.extend(e)
				} else {
					c.wakes = append(c.wakes, wake{thread: t, stepsBefore: steps})
					c.extend(e)
					c.noteOrigin(t, e, p)
					inGap = append(inGap, c)
				}
			}
		}
	}
	return all, steps
}

// extend takes a further wait in the same gap, as of a loop that polls.
func (c *candidate) extend(e *event) {
	last := &c.wakes[len(c.wakes)-1]
	last.at = e.End
	last.waits++
	last.took += e.Took()
	last.asked += e.At - e.Start
	last.deadline = e.At
	last.site = e.Site
	if e.Took() > last.longest {
		last.longest = e.Took()
		last.queue = e.Queue
	}
	c.latest = e
}

// noteNextWork takes the work that a waiter went on to after the candidate's latest wait.
func (c *candidate) noteNextWork(w *work) {
	switch {
	case w.queuedAt < c.latest.Start:
		c.behind++
	case c.latest.Waker == w.thread.id.TID:
		c.handed++
	}
}

func (c *candidate) noteOrigin(t *thread, e *event, p *pattern) {
	switch {
	case e.Origin == t.id.TID || e.Has(calls.Reply):
		c.own++
	case p.consumes && t.waitsFor != nil && e.Origin == t.waitsFor.id.TID:
		c.forWaiter++
	}
}

// rating is how much a candidate looks like the wait for input.
type rating struct {
	score float64
	// slack is how much the lengths of its waits vary, over how much the intervals between their ends do.
	slack float64
	// fixed says that it is a sleep of the same length each time, which sets no clock.
	fixed bool
}

// A wait with slack above keepsTime surely ends by a clock, and one with slack below keepsNoTime surely does not.
const keepsNoTime, keepsTime = 0.8, 1.2

// rate goes by two facts. A loop spends its spare time waiting for input. And that wait takes up the slack: its length
// varies as the frames do while its ends keep time, where any other wait passes its own variation on.
func (c *candidate) rate(newest time.Duration, allSteps, pool int) rating {
	var steps []int
	var asleep, span, latest, longest time.Duration
	for i, w := range c.wakes {
		latest = max(latest, w.at)
		if i > 0 && c.wakes[i-1].thread == w.thread {
			steps = append(steps, w.stepsBefore-c.wakes[i-1].stepsBefore)
			asleep += w.took
			span += w.at - c.wakes[i-1].at
			longest = max(longest, w.at-c.wakes[i-1].at)
		}
	}
	if len(steps) < fewestTurns-1 || span <= 0 {
		return rating{}
	}
	// Turns that hold more than the usual work may be several frames, and would blur the picture.
	usualSteps := median(steps)
	var lengths, asked, intervals, deadlines, sinceWakes []time.Duration
	for i, w := range c.wakes[1:] {
		if before := c.wakes[i]; before.thread == w.thread && w.stepsBefore-before.stepsBefore <= usualSteps {
			lengths = append(lengths, w.took)
			asked = append(asked, w.asked)
			intervals = append(intervals, w.at-before.at)
			deadlines = append(deadlines, w.deadline-before.deadline)
			sinceWakes = append(sinceWakes, w.deadline-before.at)
		}
	}
	// What stopped long ago belonged to the start-up.
	if newest-latest > max(4*longest, span/time.Duration(2*pool)) {
		return rating{}
	}
	// So did what stopped before nearly all of the work, however fast that was done.
	if pool == 1 && allSteps-c.wakes[len(c.wakes)-1].stepsBefore > max(manyTurns*slices.Max(steps), allSteps*3/4) {
		return rating{}
	}
	share := float64(asleep) / float64(span)
	slack := min(max(float64(spread(lengths))/float64(max(spread(intervals), 1)), 0.1), 3)
	r := rating{score: share * slack * slack, slack: slack}
	// A loop keeps time either by its deadlines, or by sleeping for what is left of the period since it woke.
	r.fixed = c.on == record.BlockedSleep && isFixed(asked, deadlines) && isFixed(asked, sinceWakes) && !c.polls()

	// A waiter that has more work before it is not asking for any.
	const shortest = 20 * time.Microsecond
	if median(lengths) < shortest || c.reply && 4*c.behind > len(c.wakes) {
		return rating{}
	}
	// A wait that comes once in several steps, and neither fills the time nor keeps it, is a stall. A waiter that has
	// run out of work is idle, however seldom that happens.
	midFrame := 2*c.midFrame > len(c.wakes)
	if usualSteps >= 3 && (share < 0.5 || midFrame) && slack < keepsTime && 2*c.handed <= len(c.wakes) {
		return rating{}
	}
	// It is one even if it fills the time, where the thread asked for it. Under a source with a clock of its own,
	// the lengths would vary at least as much as the intervals.
	if usualSteps >= 3 && 2*c.own > len(c.wakes) && slack < keepsNoTime {
		return rating{}
	}
	// So is a short one that only passes its variation on, unless the program asked to sleep, or it brought a waiter
	// its work.
	isMeant := c.on == record.BlockedSleep || 2*c.forWaiter > len(c.wakes)
	if !isMeant && share < 0.3 && (slack < 0.7 || c.reply && slack < keepsTime) {
		return rating{}
	}
	switch {
	case c.reply:
		r.score /= 50
	case r.fixed && 2*c.followed > len(c.wakes): // it limits the rate, and the input comes after it
		r.score /= 50
	case c.on == record.BlockedUnknown:
		r.score /= 10
	case c.source != 0: // of two descriptions of one wait, this is the narrower
		r.score *= 1.5
	}
	return r
}

// polls reports whether the thread waits again and again until something comes. One long sleep that is taken in pieces
// has the same number of them each time.
func (c *candidate) polls() bool {
	const fewestWaits = 3
	var counts []int
	for _, w := range c.wakes[1:] {
		counts = append(counts, w.waits)
	}
	usual := median(counts)
	others := slices.DeleteFunc(counts, func(n int) bool { return n == usual })
	return usual >= fewestWaits && 10*len(others) > len(c.wakes)
}

// isFixed reports whether sleeps keep their length better than the intervals between their deadlines do.
func isFixed(asked, intervals []time.Duration) bool {
	const clockNoise = 20 * time.Microsecond
	return medianSpread(asked) <= min(medianSpread(intervals), clockNoise)
}

// followsFixedSleep reports whether the steps with a signature come after a sleep that sets no clock.
func followsFixedSleep(steps []step, signature uint64) bool {
	var asked, deadlines []time.Duration
	for _, s := range steps {
		if s.signature == signature && s.input != nil && s.input.On == record.BlockedSleep {
			asked = append(asked, s.input.At-s.input.Start)
			deadlines = append(deadlines, s.input.At)
		}
	}
	return len(asked) >= fewestTurns && isFixed(asked, intervalsOf(deadlines))
}

// chooseInput returns the best candidate, or nil.
func chooseInput(all []*candidate, newest time.Duration, steps, pool int) (best *candidate, top rating) {
	for _, c := range all {
		// If a wait has several sources, as a queue with two producers has, none of them describes it.
		if c.source != 0 && hasOtherSources(c, all) {
			continue
		}
		if r := c.rate(newest, steps, pool); r.score > top.score {
			best, top = c, r
		}
	}
	return best, top
}

// hasOtherSources reports whether the same wait ends in many gaps in which this source has no part.
func hasOtherSources(c *candidate, all []*candidate) bool {
	return slices.ContainsFunc(all, func(bySite *candidate) bool {
		same := bySite.source == 0 && bySite.api == c.api && bySite.site == c.usualSite()
		return same && 4*len(bySite.wakes) > 5*len(c.wakes)
	})
}

func (c *candidate) usualSite() uint32 {
	var sites []uint32
	for _, w := range c.wakes[len(c.wakes)/2:] {
		sites = append(sites, w.site)
	}
	return median(sites)
}

// usualQueue is zero unless most of the later waits were on one.
func (c *candidate) usualQueue() uint32 {
	var queues []uint32
	for _, w := range c.wakes[len(c.wakes)/2:] {
		queues = append(queues, w.queue)
	}
	usual := median(queues)
	all := len(queues)
	if others := slices.DeleteFunc(queues, func(queue uint32) bool { return queue == usual }); 2*len(others) >= all {
		return 0
	}
	return usual
}
