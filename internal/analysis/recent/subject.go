package recent

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// leeway is how long a recorder may hold a frame back, before the frame's absence means anything.
const leeway = 2 * time.Second

// A subject is a pipeline or a chain. Its times count from the run's origin.
type subject struct {
	analysis.Terms
	name, owner string
	chain       *record.Chain // its description, if it is a chain that has one
	isDescribed bool
	otherRate   bool
	period      time.Duration
	// missingAtEnd counts the periods after its last frame, as its latest description has them.
	missingAtEnd int64

	window      window
	uncounted   uncounted
	hasMeasured bool
	lastEnd     time.Duration // of any frame, also of the warm-up
	knownFrom   time.Duration // of the first standing that had it
	lastWork    time.Duration
	// inARow counts the latest frames that each began soon after the one before, as they do back to back.
	inARow int

	// These are of its latest silence that no miss and no missing period stands for.
	pause, pauseEnd time.Duration
	nextIndex       int64

	lastFault  time.Duration // zero is never
	cause, hop string
	// causeFrom is a chain's first message since any went missing. The cause of an earlier miss is not the last.
	causeFrom int64
}

func fromUS(us float64) time.Duration { return time.Duration(us * float64(time.Microsecond)) }

// rounded keeps a figure short in JSON.
func rounded(value float64) float64 { return math.Round(value*100) / 100 }

func seconds(d time.Duration) float64 { return max(d, 0).Round(100 * time.Millisecond).Seconds() }

// add takes a frame, or a message as one, and the number of its batch.
func (s *subject) add(f *record.Frame, seq uint64) {
	end := f.End()
	if end > s.lastEnd {
		s.notePause(f)
		s.inARow++
		if f.Due-s.lastEnd > f.Work/4 {
			s.inARow = 0
		}
		s.lastEnd = end
		s.lastWork = f.Work
	}
	if f.Warmup {
		return
	}
	s.hasMeasured = true
	s.uncounted.add(f)
	s.uncounted.framesSeq = max(s.uncounted.framesSeq, seq)
	s.window.add(end, f.Latency(), f.Has(record.Miss))
	if f.Has(record.Miss) {
		s.lastFault = max(s.lastFault, end)
	}
	if f.Missing > 0 && s.CountsMissing {
		s.window.addMissing(f.Missing, s.period, f.Due)
		s.lastFault = max(s.lastFault, f.Due)
	}
}

// notePause takes the latest frame. A loop whose period was only learnt may stand still, and catch up with no miss.
func (s *subject) notePause(f *record.Frame) {
	if f.Warmup {
		return
	}
	follows := s.hasMeasured && f.Index == s.nextIndex
	s.nextIndex = f.Index + 1
	isCounted := f.Missing > 0 || f.Has(record.Miss)
	if start := f.Due + f.Wake; follows && !isCounted && s.period > 0 && !s.MayStop && s.isQuiet(start) {
		s.pause = start - s.lastEnd
		s.pauseEnd = start
	}
}

// doubt returns the first that it has now, or nil.
func (s *subject) doubt(now time.Duration) *record.Doubt {
	switch {
	case len(s.Doubts) > 0:
		return &s.Doubts[0]
	case s.pause > 0 && now-s.pauseEnd <= Span:
		return &record.Doubt{
			ID:   "paused",
			Text: fmt.Sprintf("%s stalled for %.1f s, which no count includes", s.name, s.pause.Seconds()),
			Next: "Give it a period in the budgets file, so that its late frames miss.",
		}
	}
	return nil
}

// quietFrom is as early as its silence is known to have begun. Its last frame may have come before the agent did.
func (s *subject) quietFrom() time.Duration { return cmp.Or(s.lastEnd, s.knownFrom) }

// isQuiet reports whether its next frame is overdue by a moment, up to which its recorder has written all.
func (s *subject) isQuiet(told time.Duration) bool {
	interval := cmp.Or(s.period, s.lastWork)
	return told-s.quietFrom() > 3*interval+fromUS(s.BudgetUS)+leeway
}

// hasRhythm tells one whose silence is a fault from one that works on demand.
func (s *subject) hasRhythm() bool {
	const enough = 30
	return s.period > 0 || s.inARow >= enough
}

// row tells how it stands now, in a run whose recorder has written all up to an earlier moment.
// Of a run that has ended, the recorder itself has told what followed the last frame.
func (s *subject) row(told, now time.Duration, ended bool) Row {
	r := Row{Name: s.name, BudgetUS: s.BudgetUS, State: OK, Doubt: s.doubt(now)}
	if s.lastFault > 0 {
		r.FaultAgoS = new(seconds(now - s.lastFault))
		r.Cause = s.cause
		r.Hop = s.hop
	}
	w := s.window // The periods of a silence are counted in a copy, since the next frame will bring them again.
	if ended && s.missingAtEnd > 0 && !s.MayStop {
		w.addMissing(s.missingAtEnd, s.period, min(s.lastEnd+time.Duration(s.missingAtEnd)*s.period, told))
		r.Cause = ""
		r.Hop = ""
	}
	switch quiet := s.isQuiet(told); {
	case quiet && s.hasRhythm() && !s.MayStop && !ended:
		r.State = Silent
		r.Cause = ""
		r.Hop = ""
		if s.period > 0 {
			w.addMissing(int64((told-s.quietFrom()-fromUS(s.BudgetUS))/s.period), s.period, told)
		}
	case quiet:
		r.State = Idle
	case !s.hasMeasured:
		r.State = Starting
	default:
		r.RateHz = w.rate(s.lastEnd)
		r.P99US = w.p99(now)
		if !s.isDescribed {
			r.State = Unknown
		} else if s.BudgetUS <= 0 {
			r.State = Unjudged
		}
	}
	if r.State == Silent || r.State == Idle {
		r.QuietS = seconds(now - s.quietFrom())
	}
	r.Minute = w.sum(minuteSlots, now)
	r.FiveMinutes = w.sum(spanSlots, now)
	r.History = w.history(fromUS(s.BudgetUS), now)
	if r.State != Silent {
		r.State = cmp.Or(r.fault(), r.State)
	}
	return r
}

// fault returns the state that its counts or its doubt call for, or else none.
func (r *Row) fault() State {
	switch {
	case r.Minute.Faults() > 0:
		return Failing
	case r.Doubt != nil:
		return InDoubt
	case r.FiveMinutes.Faults() > 0:
		return Missed
	}
	return ""
}
