package cut

import (
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
)

const (
	// firstFrames are held back to show a pipeline's rhythm, and laterIntervals show whether that has changed.
	firstFrames    = 32
	laterIntervals = 64
	settleFrames   = 3   // in a row that waited for their input show that no backlog is left
	maxHeldFrames  = 256 // while a backlog lasts
	// A source may be this much slower than the given period, as 29.97 Hz is for 33 ms, and miss nothing.
	toleratedDrift = 0.02
)

// A schedule holds a pipeline's frames to the given period, or to a rhythm of their own.
//
// Its slots follow the frames that are on time, since the source has its own clock. Frames behind their slots are held
// back until it is clear how far they catch up: the slots that they do not make good are missing.
type schedule struct {
	pipeline *Pipeline
	begun    bool
	held     []*turn

	// intervals are the latest from one frame that waited for its input to the next, and steps the latest between any
	// two.
	intervals, steps  []time.Duration
	lengths           []time.Duration // of the latest frames
	busyUntil         time.Duration   // the latest end of those
	lastWake          time.Duration
	observed          int
	previous          struct{ start, end time.Duration }
	lastStart         time.Duration // of the frames observed
	own               time.Duration // its rhythm, or zero
	clocked           bool
	backToBack        time.Duration // the usual interval of a loop that has no input
	keeps, keptBefore bool          // the given period
	keptOnAverage     bool          // likewise, with no rhythm to show it

	period  float64       // as measured; zero while no slots are kept
	due     time.Duration // the slot of the first held frame or of the next, or zero if frames may have been lost
	debt    time.Duration // by which the slots have fallen behind the given period
	settled int
	jitter  jitter
}

func (s *schedule) given() time.Duration {
	if s.pipeline.OtherRate {
		return 0
	}
	return s.pipeline.Given
}

func (s *schedule) add(t *turn) {
	// A thread of a pool that was held up for seconds brings its frame after its slot has been judged.
	if t.Start < s.lastStart {
		s.pipeline.emit(t)
		return
	}
	s.observe(t)
	if s.begun {
		s.judge(t)
		return
	}
	s.held = append(s.held, t)
	if len(s.held) == firstFrames {
		s.begin()
	}
}

// keepLatest appends in place, and drops the oldest beyond so many.
func keepLatest[T any](list []T, latest T, most int) []T {
	return append(slices.Delete(list, 0, max(len(list)+1-most, 0)), latest)
}

func (s *schedule) observe(t *turn) {
	if s.lastStart > 0 {
		s.steps = keepLatest(s.steps, t.Start-s.lastStart, laterIntervals)
	}
	s.lastStart = t.Start
	if t.waited && s.lastWake > 0 && !t.pattern.borrowsRhythm {
		s.intervals = keepLatest(s.intervals, t.Start-s.lastWake, laterIntervals)
	}
	if t.waited {
		s.lastWake = t.Start
	}
	s.clocked = t.pattern.clocked
	s.backToBack = 0
	if !t.pattern.input.exists() && !t.waited && len(s.steps) > 0 {
		s.backToBack = s.steps[len(s.steps)-1]
	}
	s.observed++
	if s.begun && s.observed%(laterIntervals/2) == 0 && len(s.steps) == laterIntervals {
		s.review()
	}
}

// observeLoad allows for a closed loop, whose inputs come as its results do. A pipeline that is never idle may be one.
// Its rhythm then slips by as much as a frame is slow, and while that is within the budget, nothing is missing.
// If its inputs are seen to follow from its results, none is missing unless it has been idle.
func (s *schedule) observeLoad(t *turn) {
	const recent = 4
	idle := t.Start - s.busyUntil
	s.busyUntil = max(s.busyUntil, t.End)
	s.lengths = keepLatest(s.lengths, t.Length(), 4*recent)
	busy := s.own * 3 / 4
	if s.own == 0 || s.given() > 0 || t.pattern.input.on == record.BlockedSleep || slices.Max(s.lengths) <= busy {
		return
	}
	usual := median(s.lengths)
	slowest := slices.Max(s.lengths[max(len(s.lengths)-recent-1, 0):])
	switch {
	case usual <= busy:
	case t.pattern.circles && idle < s.own:
		t.slipped = math.MaxInt64
	case len(s.lengths) > recent+1 && slowest <= max(s.pipeline.Budget, usual):
		t.slipped = int64((slowest - usual + s.own*2/3) / s.own)
	}
}

// begin judges the first frames, once they have shown their rhythm.
func (s *schedule) begin() {
	s.begun = true
	s.review()
	first := s.held
	s.held = nil
	for _, t := range first {
		s.judge(t)
	}
}

// review decides what the frames are held to from now on.
func (s *schedule) review() {
	p := s.pipeline
	rhythm := SteadyPeriod(s.intervals)
	if 4*len(s.intervals) < len(s.steps) {
		rhythm = 0
	}
	// A rhythm that slows down or falls apart has been broken, and is still what the frames are held to.
	if rhythm > 0 && (s.own == 0 || rhythm < s.own*21/20) {
		s.own = rhythm
	}
	if wanted := p.Given; wanted > 0 {
		rate := rhythm
		if rate == 0 {
			rate = SteadyPeriod(s.steps)
		}
		s.keeps = (rate-wanted).Abs() <= wanted/20 || keepsInStep(s.steps, wanted)
		s.keptBefore = s.keptBefore || s.keeps
		// Inputs that are often over a period late show no rhythm, or only that of their bursts.
		if rhythm == 0 || rhythm > wanted*3/2 {
			s.keptOnAverage = s.keptOnAverage || (meanInterval(s.steps)-wanted).Abs() <= wanted/5
		}
		p.cutter.periodIsKept = p.cutter.periodIsKept || s.keeps && p.Entry == nil
		s.yield()
	}
	s.choosePeriod()
}

// yield leaves the given period to another pipeline, if that keeps it and this one never has.
func (s *schedule) yield() {
	p := s.pipeline
	if s.begun && p.Entry == nil && !p.OtherRate && !s.keptBefore && p.cutter.periodIsKept {
		p.OtherRate = true
		s.choosePeriod()
	}
}

func (s *schedule) choosePeriod() {
	p := s.pipeline
	p.Period = s.given()
	var slots time.Duration
	switch {
	case p.Period == 0 && s.clocked:
		p.Period, slots = s.own, s.own
	case p.Period == 0:
		p.Period = s.own
	case s.keptBefore && s.own > 0 && (s.own-p.Period).Abs() <= p.Period/20:
		slots = s.own
	case s.keptBefore, s.keptOnAverage,
		4*len(s.intervals) < len(s.steps): // one that cannot keep up falls ever further behind
		slots = p.Period
	}
	if (time.Duration(s.period)-slots).Abs() > slots/10 || slots == 0 {
		if s.period > 0 {
			s.interrupt()
		}
		s.period = float64(slots)
	}
	if slots > 0 {
		s.jitter.measure(s.steps, slots)
	}
}

func (s *schedule) judge(t *turn) {
	s.observeLoad(t)
	previous := s.previous
	s.previous.start, s.previous.end = t.Start, t.End
	// Of two timers on one thread, the second queues behind the first, though the thread as a whole keeps its slots.
	if period := s.pipeline.Period; period > 0 && previous.start > 0 && t.due >= previous.start-period/4 {
		t.Late = max(t.Start-t.due, 0)
	}
	s.countOversleeping(t)
	switch {
	case t.Damaged:
		s.interrupt()
	case s.period > 0:
		s.fillSlot(t, t.Start-previous.start)
		return
	case previous.start == 0:
	case s.given() > 0:
		t.Missing = s.fallBehind(t.Start-previous.start-s.given(), 1)
	default:
		t.Missing = s.gap(t, previous.start, previous.end)
		if delay := t.Start - previous.start - s.own; s.own > 0 && delay > s.own/4 && t.Missing == 0 {
			t.Late = delay
		}
	}
	s.pipeline.emit(t)
}

// gap counts the periods that a loop lost which no clock paces. Such a loop slips whenever a frame is slow,
// so only a delay beyond the budget counts; and for one with no input, only the time in which it did nothing.
func (s *schedule) gap(t *turn, previousStart, previousEnd time.Duration) int64 {
	period, delay := s.own, t.Start-previousStart-s.own
	if !t.pattern.input.exists() && len(s.steps) > 0 && s.own == 0 {
		delay = t.Start - previousEnd
		if delay > s.pipeline.Budget {
			period = median(s.steps)
		}
	}
	if period <= 0 {
		return 0
	}
	// It has not slipped if it woke as usual, and then did nothing. Such a turn lasts only as long as its rest.
	var skipped int64
	if t.passedOver > 0 {
		rest := max(period-median(s.lengths), period/4)
		skipped = min(t.passedOver, max(int64((delay+rest/4)/rest), 0))
	}
	if delay <= max(period, s.pipeline.Budget) {
		return skipped
	}
	return max(skipped, int64(delay/period))
}

// fallBehind adds to the debt what so many frames took more than the given period, and returns the whole periods in
// that.
func (s *schedule) fallBehind(excess time.Duration, frames int) (missing int64) {
	given := s.given()
	if given == 0 {
		return 0
	}
	s.debt = max(s.debt+excess-time.Duration(toleratedDrift*float64(given))*time.Duration(frames), 0)
	missing = int64((s.debt + given/10) / given)
	s.debt -= time.Duration(missing) * given
	return missing
}

func (s *schedule) slots(n int64) time.Duration { return time.Duration(float64(n) * s.period) }

func (s *schedule) fillSlot(t *turn, interval time.Duration) {
	period := time.Duration(s.period)
	if s.due == 0 {
		s.due = t.Start
	}
	delay := t.Start - s.due - s.slots(int64(len(s.held)))
	if delay > period/4 {
		s.settled++
		if !t.waited || interval < period*3/4 {
			s.settled = 0
		}
		// A frame that comes after a longer interval than the one before may only be late. The next will show that.
		if n := len(s.held); s.settled > settleFrames && interval > s.held[n-1].Start-s.held[n-2].Start+period/4 {
			s.settled--
		}
		s.held = append(s.held, t)
		if s.settled > settleFrames || len(s.held) == maxHeldFrames || t.Start-s.held[0].Start > learningTime {
			s.resolve(false, 0)
		}
		return
	}
	s.resolve(true, delay)
	step := period + delay
	if delay >= -period/4 {
		step = period
	}
	if delay >= -period/4 && (t.waited || delay < 0) {
		step += delay / 8
		nominal := float64(s.pipeline.Period)
		s.period = min(max(s.period+float64(delay)/512, 0.9*nominal), 1.1*nominal)
	}
	s.due += step
	t.Missing = s.fallBehind(step-s.given(), 1)
	if !t.waited {
		t.Late = max(delay, t.Late)
	}
	s.fill(t, 0)
}

// resolve lets the held frames out. If they have caught up, next is the delay of the frame after them.
func (s *schedule) resolve(caughtUp bool, next time.Duration) {
	if len(s.held) == 0 {
		return
	}
	period, last := time.Duration(s.period), len(s.held)-1
	delay := func(i int) time.Duration { return s.held[i].Start - s.due - s.slots(int64(i)) }
	settled := !caughtUp && s.settled > settleFrames
	if !caughtUp {
		next = delay(last)
		if !settled && delay(last) < delay(0)-period/2 {
			next = 0 // they are still catching up
		}
	}
	// A slot is missing before a frame if neither that nor any later one made it good.
	for i := last; i >= 0; i-- {
		next = min(next, delay(i))
		s.held[i].Missing = int64(max(next+period/3, 0) / period)
	}
	var missing int64
	var rest time.Duration
	for i, t := range s.held {
		t.Missing -= missing
		missing += t.Missing
		rest = delay(i) - s.slots(missing)
		if rest > period/4 || rest > 0 && !t.waited {
			t.Late = max(rest, t.Late)
		}
	}
	s.due += s.slots(int64(len(s.held)) + missing)
	var behind int64
	if settled { // the source has shifted, or the program has set itself a new schedule
		s.due += rest
		behind = s.fallBehind(rest, 0)
		for _, t := range s.held[max(last-settleFrames+1, 1):] {
			if (t.Late - rest).Abs() <= period/4 {
				t.Late = 0
			}
		}
	}
	s.settled = 0
	for i, t := range s.held {
		empty := t.Missing
		if i == last {
			t.Missing += behind
		}
		t.Missing = max(t.Missing-t.slipped, 0)
		s.fill(t, empty)
	}
	s.held = slices.Delete(s.held, 0, len(s.held))
}

// tick lets out frames for which no more are coming.
func (s *schedule) tick(now time.Duration, closing bool) {
	s.yield()
	if !s.begun && len(s.held) > 0 {
		age := now - s.held[0].Start
		if closing || age > slowLearning || len(s.held) > enoughTurns && age > 2*learningTime {
			s.begin()
		}
	}
	if s.begun && (closing || now-s.pipeline.Active > 2*learningTime+2*s.pipeline.Period) {
		s.resolve(false, 0)
		s.letOut(true)
	}
}

// interrupt says that frames may have been lost here, which were not missing.
func (s *schedule) interrupt() {
	if s.begun {
		s.resolve(false, 0)
	}
	s.letOut(true)
	s.jitter.earlier = nil
	s.due = 0
	s.previous.start = 0
}
