package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	lockFrames    = 16  // show whether a pipeline runs at the period
	settleFrames  = 3   // in a row that waited for their input show that no backlog is left
	maxHeldFrames = 256 // while a backlog lasts
)

// schedule holds a thread's frames against the period. Its slots follow the frames that are on time,
// as the source has a clock of its own. Frames behind their slots are held back until it is clear
// how far they catch up: the slots that they do not make good are missing.
type schedule struct {
	thread *thread
	given  time.Duration

	locked  bool
	period  float64       // as measured
	due     time.Duration // the slot of the first held frame, or of the next
	adrift  bool          // due is unknown, since frames may have been lost
	early   int           // recent frames that came too soon
	settled int
	lead    time.Duration // the host time before the first call of the latest frame on time

	previous Frame
	held     []Frame
	calls    []calls.Call // of held
	out      Frame
	scratch  []time.Duration
}

func (s *schedule) add(f *Frame) {
	if s.given <= 0 {
		s.emit(f)
		return
	}
	previous := s.previous
	if f.Damaged || f.Start < previous.Start {
		s.interrupt()
		s.emit(f)
		return
	}
	s.previous = *f
	if s.thread.turns.relievedUntil > previous.End && previous.End > 0 {
		f.Pipeline.Shared = true
		if f.Start-previous.Start > s.given*3/2 {
			s.interrupt()
		}
	}
	if !s.locked {
		if s.hold(f); len(s.held) >= lockFrames {
			s.lock(lockFrames / 2)
		}
		return
	}
	s.judge(f, &previous)
}

func (s *schedule) judge(f, previous *Frame) {
	period := time.Duration(s.period)
	if s.adrift {
		s.due, s.adrift = f.Start, false
	}
	delay := f.Start - s.due - s.slots(int64(len(s.held)))
	if delay > period/4 {
		waited := f.Start-previous.End > period/50 && f.Start-previous.Start > period*3/4
		if s.settled++; !waited {
			s.settled = 0
		}
		if s.hold(f); s.settled > settleFrames || len(s.held) == maxHeldFrames {
			s.resolve(never)
		}
		return
	}
	// Host time between two frames counts before the second. If that takes more than usual, it may have
	// come before the sleep, and then the frame only seems early.
	if lead := leadOf(f); delay < -period/4 && lead > s.lead {
		delay = min(delay+lead-s.lead, 0)
	} else {
		s.lead = lead
	}
	s.resolve(delay)
	if delay < -period/4 {
		s.due, s.early = f.Start, s.early+2
	} else {
		s.due, s.early = s.due+delay/8, max(s.early-1, 0)
		s.period = min(max(s.period+float64(delay)/512, 0.9*float64(s.given)), 1.1*float64(s.given))
	}
	s.due += period
	s.locked = s.early < lockFrames
	f.Late = 0
	s.emit(f)
}

func leadOf(f *Frame) time.Duration {
	if len(f.Calls) == 0 {
		return 0
	}
	return f.Calls[0].Start - f.Start
}

func (s *schedule) slots(n int64) time.Duration { return time.Duration(float64(n) * s.period) }

// resolve lets the held frames out. next is the delay of the frame after them, or never.
func (s *schedule) resolve(next time.Duration) {
	if len(s.held) == 0 {
		return
	}
	period, last := time.Duration(s.period), len(s.held)-1
	delay := func(i int) time.Duration { return s.held[i].Start - s.due - s.slots(int64(i)) }
	settled := next == never && s.settled > settleFrames
	if next == never && !settled && delay(last) < delay(0)-period/2 {
		next = 0 // they are still catching up
	}
	// A slot is missing before a frame if neither that nor any later one made it good.
	for i := last; i >= 0; i-- {
		next = min(next, delay(i))
		s.held[i].Missing = int64(max(next+period/3, 0) / period)
	}
	var missing int64
	var rest time.Duration
	for i := range s.held {
		f := &s.held[i]
		missing, f.Missing = f.Missing, f.Missing-missing
		if rest, f.Late = delay(i)-s.slots(missing), 0; rest > period/4 {
			f.Late = rest
		}
	}
	s.due += s.slots(int64(len(s.held)) + missing)
	if settled { // the source has shifted, or the program has set itself a new schedule
		s.due += rest
		for i := 1; i <= last; i++ {
			if f := &s.held[i]; (f.Late-rest).Abs() <= period/4 && i > last-settleFrames {
				f.Late = 0
			}
		}
	}
	s.settled = 0
	s.release(len(s.held))
}

// lock starts the schedule if the held frames come at the period. If not, it lets n of them out.
func (s *schedule) lock(n int) {
	s.scratch = s.scratch[:0]
	first, regular, total := -1, 0, time.Duration(0)
	for i := 1; i < len(s.held); i++ {
		interval := s.held[i].Start - s.held[i-1].Start
		s.scratch = append(s.scratch, interval)
		if (interval - s.given).Abs() <= s.given/4 {
			regular, total = regular+1, total+interval
			if first < 0 {
				first = i - 1
			}
		}
	}
	if regular < 3 || 2*regular <= len(s.scratch) || (total/time.Duration(regular)-s.given).Abs() > s.given/20 {
		if len(s.scratch) > 0 {
			s.thread.pipeline.Interval = quantile(s.scratch, 0.5)
		}
		s.thread.pipeline.OffPeriod += int64(n)
		s.release(n)
		return
	}
	s.thread.pipeline.OffPeriod += int64(first)
	s.release(first)
	s.locked, s.adrift, s.early, s.period = true, true, 0, float64(total)/float64(regular)
	frames := s.held
	s.held, s.calls = nil, nil
	for i := range frames {
		s.judge(&frames[i], &frames[max(i-1, 0)])
	}
	s.locked, s.early = true, 0
}

func (s *schedule) tick(now time.Duration) {
	if len(s.held) > 0 && now-s.held[len(s.held)-1].End > 2*patience+2*s.given ||
		len(s.held) > 1 && !s.locked && s.held[len(s.held)-1].Start-s.held[0].Start > 2*lockFrames*s.given+patience {
		s.flush()
	}
}

func (s *schedule) flush() {
	if !s.locked && len(s.held) > 0 {
		s.lock(len(s.held))
	}
	s.resolve(never)
}

// interrupt says that frames may have been lost here, which were not missing.
func (s *schedule) interrupt() {
	s.flush()
	s.adrift, s.previous = true, Frame{}
}

func (s *schedule) hold(f *Frame) {
	n := min(len(f.Calls), max(s.thread.cutter.callQuota()-len(s.calls), 0))
	s.calls = append(s.calls, f.Calls[:n]...)
	s.held = append(s.held, *f)
	held := &s.held[len(s.held)-1]
	held.Calls, held.Omitted = s.calls[len(s.calls)-n:], f.Omitted+int64(len(f.Calls)-n)
}

func (s *schedule) release(n int) {
	used := 0
	for i := range s.held {
		f := &s.held[i]
		if size := len(f.Calls); i < n {
			s.emit(f)
		} else { // the others' calls move to the front
			f.Calls = s.calls[used : used+copy(s.calls[used:], f.Calls)]
			used += size
		}
	}
	s.held, s.calls = slices.Delete(s.held, 0, n), s.calls[:used]
}

func (s *schedule) emit(f *Frame) {
	s.out = *f // so that f can stay on the stack
	s.thread.cutter.emit(&s.out)
}
