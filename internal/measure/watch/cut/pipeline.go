package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// Pipeline is one loop of the program, on however many threads it runs. Its fields change as the run goes on.
type Pipeline struct {
	ID    int    // counts from 0
	Name  string // unique; it changes if a namesake turns up
	Owner string // its ROS 2 node, or else its name before it had namesakes
	Limits
	Rule    Rule
	Process *calls.Process
	TID     int    // of its latest frame
	How     string // how its latest frames were cut, in words for the user

	// Period is what its frames are held to: the given period, or a rhythm that was learnt. It is zero on demand.
	Period time.Duration
	// Sleeps says that its latest frames were paced by one timed sleep each. A loop that polls sleeps many times.
	Sleeps bool
	// OtherRate says that it has another rate than the given period, which another pipeline keeps.
	OtherRate bool
	// SlowestLate is the longest that a frame took from its slot in a rhythm that was learnt, of those that began late.
	SlowestLate time.Duration
	// FarBehind counts those that began so late that it must have stood still, and then caught up.
	FarBehind int64
	// Active is when its latest frame or its latest unfinished one began.
	Active time.Duration
	// Restarts counts the times that it went on in another process, and Crashed is the first that did not end well.
	Restarts  int
	Crashed   *calls.Process
	CrashedAt time.Duration
	// UnknownEnds counts the frames of which nothing showed when their GPU work ended.
	UnknownEnds int64
	// MayBeUsedLate counts the frames whose results may have waited for later frames. See [headStart].
	MayBeUsedLate int64
	// StuckSince is when a frame began that its thread never finished, or zero.
	StuckSince time.Duration
	// Unawaited says that its latest frames were ended by the stand-in's stamps, since nothing waited for them.
	Unawaited  bool
	Upstream   Upstream
	Asking     Asking
	Downstream Downstream

	cutter       *Cutter
	process      *process
	label        label
	firstTID     int
	hadStartUp   bool
	serves       bool          // It has had a request that followed nothing of its own.
	pollsAnother bool          // It finds its inputs just after the results of another.
	emptyAt      time.Duration // when the latest input for which it had to wait got under way
	threads      []*thread
	aftermath    aftermath // of the threads that have left
	pending      []*turn   // by their starts
	steady       bool      // its start-up is over
	opening      []*turn   // its first frames, until it is clear which of them belong to the start-up
	schedule     schedule
	arrears      arrears
	headStart    headStart
	results      results
}

const (
	maxPending = 4096
	// stuckAfter is how long past the budget a thread may be waiting within a frame when the recording ends.
	stuckAfter = 250 * time.Millisecond
	// manyTurns is more than any program keeps in flight on purpose.
	manyTurns = 16
	// deepestPipelining is the most that programs usually do.
	deepestPipelining = 4
)

func (p *Pipeline) hasLiveThread() bool {
	return slices.ContainsFunc(p.threads, func(t *thread) bool { return t.exitedAt == 0 })
}

func (p *Pipeline) add(t *turn) {
	i := len(p.pending)
	for i > 0 && p.pending[i-1].Start > t.Start {
		i--
	}
	p.pending = slices.Insert(p.pending, i, t)
	p.Active = max(p.Active, t.Start)
	p.noteServing(t)
}

// release makes frames of the turns whose ends are known, in the order in which they began.
func (p *Pipeline) release(now time.Duration, closing bool) {
	n := 0
	for ; n < len(p.pending); n++ {
		t := p.pending[n]
		forced := closing || len(p.pending)-n > maxPending
		if !forced && p.mayPrecede(t, now) {
			break
		}
		ending := p.end(p.pending[n:], now, forced)
		if ending == notYet {
			break
		}
		if ending == ended {
			p.open(t)
		} else {
			p.lose(t, len(p.pending)-n-1, ending, now)
		}
	}
	p.pending = slices.Delete(p.pending, 0, n)
	if closing || len(p.opening) > 0 && now-p.opening[0].Start > slowLearning {
		p.finishOpening()
	}
	p.schedule.tick(now, closing)
	if closing {
		p.judgeResults(never)
	} else {
		p.judgeResults(now - p.Budget - overdue*3/2)
	}
}

// mayPrecede reports whether another thread of a pool may yet bring a turn that began earlier.
func (p *Pipeline) mayPrecede(t *turn, now time.Duration) bool {
	if !t.pattern.pooled || now-t.Start > learningTime {
		return false
	}
	return now-t.Start < idleTime || slices.ContainsFunc(p.threads, func(other *thread) bool {
		return other.open != nil && other.open.Start < t.Start || len(other.doubtful) > 0
	})
}

func (p *Pipeline) emit(t *turn) {
	p.TID = t.TID
	p.Process = t.thread.process.id
	p.How = t.pattern.how
	p.Sleeps = t.pattern.input.on == record.BlockedSleep && t.pattern.once
	t.Pipeline = p
	t.Device = t.deviceTime()
	// Without a period, latency starts when the thread takes its input.
	if t.Late > 0 && p.schedule.given() == 0 {
		p.countLate(t)
		t.Late = 0
	}
	p.countOverrun(t)
	p.countAsking(t)
	p.keepResult(t)
	p.cutter.emit(&t.Frame)
	p.cutter.discard(t)
}

func (p *Pipeline) countLate(t *turn) {
	if t.Start < p.cutter.latenessFrom {
		return
	}
	p.SlowestLate = max(p.SlowestLate, t.Late+t.Length())
	if record.IsFarBehind(t.Late, p.Budget, p.Period) && !t.StartUp {
		p.FarBehind++
	}
}

// noteCrash looks at how the pipeline's process has ended, if it has, where end is that of the recording.
// A program that is ending often stops its other processes by a signal.
func (p *Pipeline) noteCrash(end time.Duration) {
	ending := p.process.id.Ending
	early := p.process.exitedAt > 0 && end-p.process.exitedAt > leeway
	if p.Crashed == nil && (ending == calls.Failed || early && (ending == calls.Stopped || ending == calls.Vanished)) {
		p.Crashed = p.process.id
		p.CrashedAt = p.process.exitedAt
	}
}
