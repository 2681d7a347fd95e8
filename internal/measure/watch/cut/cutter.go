package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

const (
	// These bound the memory of all threads together: the events that wait to be cut, and the calls kept with frames.
	maxEvents     = 48 << 10
	maxKeptCalls  = 24 << 10
	maxTurnCalls  = 8 << 10
	maxSpareCalls = 2 << 10
)

// Options configure a Cutter.
type Options struct {
	Rule           Rule
	Period, Budget time.Duration // zero if there is none
	// Budgets may give pipelines their own of these.
	Budgets *record.Budgets
	// CountStartUp treats a pipeline's first frames like all others.
	CountStartUp bool
	// MayEnd lets a pipeline that has no entry in the budgets end with its process, and begin again in another.
	MayEnd bool
}

// Cutter cuts the calls of all threads into frames. It is not safe for concurrent use.
type Cutter struct {
	// TooMany says that frames were left out, since there were more pipelines than a run file holds.
	TooMany bool

	options   Options
	emit      func(*Frame)
	processes []*process
	threads   map[*calls.Thread]*thread
	latest    *thread // calls come in bursts of one thread
	pipelines []*Pipeline
	names     map[string]rangeName
	uncut     map[string]Uncut

	events, keptCalls int
	spare             []*turn
	spareCalls        int // the room that those take
	periodIsKept      bool
	closing           bool
	latenessFrom      time.Duration
}

// New returns a Cutter that passes each frame to emit, from within Advance and Close. The frame is valid only during
// that call. Frames come some seconds late while a pattern is being learnt or a backlog lasts, so those of different
// pipelines are not in order of time.
func New(o Options, emit func(*Frame)) *Cutter {
	return &Cutter{
		options: o,
		emit:    emit,
		threads: map[*calls.Thread]*thread{},
		names:   map[string]rangeName{},
		uncut:   map[string]Uncut{},
	}
}

// Add takes the next call of its thread. It keeps no reference to the call.
func (c *Cutter) Add(call *calls.Call) {
	if call.Kind == calls.ProcessExit {
		c.processOf(call.Thread.Process).exitedAt = max(call.End, 1)
		return
	}
	if call.Kind == calls.Spell {
		c.processOf(call.Thread.Process).sequels.add(call)
		return
	}
	if c.latest == nil || c.latest.id != call.Thread {
		c.latest = c.threadOf(call.Thread)
	}
	c.latest.route(call)
}

func (c *Cutter) processOf(id *calls.Process) *process {
	for _, p := range c.processes {
		if p.id == id {
			return p
		}
	}
	p := &process{id: id, cutter: c, streams: newStreams(), ranges: map[uint64]*work{}, kernels: map[uint64]bool{}}
	p.callbacks = map[calls.Endpoint]*thread{}
	p.waitUses = map[uint64]waitUse{}
	p.sequels.takers = map[int]*taker{}
	p.sequels.restless = map[int]*restless{}
	c.processes = append(c.processes, p)
	return p
}

func (c *Cutter) threadOf(id *calls.Thread) *thread {
	t := c.threads[id]
	if t == nil {
		t = &thread{id: id, process: c.processOf(id.Process), lastWork: -1}
		t.rule = c.ruleFor(t)
		t.process.threads = append(t.process.threads, t)
		c.threads[id] = t
	}
	return t
}

// Advance cuts what it can, given that all calls which ended before the horizon have been added.
// Call it several times a second.
func (c *Cutter) Advance(horizon time.Duration) { c.advance(horizon, false) }

// Close lets out the last frames, and notes those that were left unfinished when the recording ended.
func (c *Cutter) Close(end time.Duration) {
	c.advance(end, true)
	c.FindCrashes(end)
}

// FindCrashes sets [Pipeline.Crashed] for the processes that have ended badly by now.
func (c *Cutter) FindCrashes(end time.Duration) {
	for _, p := range c.pipelines {
		p.noteCrash(end)
	}
}

func (c *Cutter) advance(now time.Duration, closing bool) {
	c.latest = nil
	c.events = 0
	for _, t := range c.threads {
		c.events += len(t.events)
	}
	for _, p := range c.processes {
		if closing || p.exitedAt > 0 {
			p.link(never)
		}
		p.sequels.advance(p.endsAt(now), closing || p.exitedAt > 0)
		p.advance(now, closing || p.exitedAt > 0)
	}
	// A pipeline's last frames may decide whether it keeps the period, which matters to those before it.
	for range 2 {
		for _, p := range c.pipelines {
			c.closing = closing || p.process.exitedAt > 0
			p.release(now, c.closing)
		}
	}
	c.processes = slices.DeleteFunc(c.processes, func(p *process) bool { return closing || p.exitedAt > 0 })
}

const never = time.Duration(1<<63 - 1)

// endsAt returns when the process ended, or else now.
func (p *process) endsAt(now time.Duration) time.Duration {
	if p.exitedAt > 0 {
		return min(p.exitedAt, now)
	}
	return now
}

func (c *Cutter) isFull() bool { return c.events > maxEvents }

// Pipelines lists the pipelines by ID. One whose only frame never ended has no frames.
func (c *Cutter) Pipelines() []*Pipeline { return slices.Clone(c.pipelines) }

// CountLatenessFrom has each pipeline forget how late its frames were, and leave out those that begin before a time.
// What happened under the clocks of a sweep's earlier rounds says nothing about the next.
func (c *Cutter) CountLatenessFrom(at time.Duration) {
	c.latenessFrom = at
	for _, p := range c.pipelines {
		p.SlowestLate = 0
		p.FarBehind = 0
		p.Asking = Asking{}
		p.Downstream = Downstream{}
		p.Upstream = Upstream{Pipeline: p.Upstream.Pipeline}
	}
}

// enrol gives a thread its pipeline: that of its pool, that of a namesake whose process has ended, or else a new one.
// It returns nil if there are too many.
func (c *Cutter) enrol(t *thread, start time.Duration) *Pipeline {
	if t.pool == nil {
		t.pool = t
	}
	if t.pool.pipeline == nil {
		t.pool.pipeline = c.pipelineFor(t, start)
	}
	t.pipeline = t.pool.pipeline
	if t.pipeline != nil {
		t.pipeline.threads = append(t.pipeline.threads, t)
	}
	return t.pipeline
}

func (c *Cutter) pipelineFor(t *thread, start time.Duration) *Pipeline {
	l := labelOf(t)
	for _, p := range c.pipelines {
		if p.label == l && p.process.exitedAt > 0 && p.process != t.process && p.Active < start {
			p.noteCrash(never)
			if p.HasEnded() && p.process.id.Ending == calls.Finished {
				p.schedule.interrupt()
			} else {
				p.Restarts++
			}
			p.process = t.process
			return p
		}
	}
	if len(c.pipelines) == record.MaxSeries {
		c.TooMany = true
		return nil
	}
	p := &Pipeline{ID: len(c.pipelines), Process: t.id.Process, TID: t.id.TID, Active: start}
	p.cutter = c
	p.process = t.process
	p.label = l
	p.Owner = l.base
	p.Rule = t.rule
	p.firstTID = t.id.TID
	p.schedule.pipeline = p
	c.pipelines = append(c.pipelines, p)
	c.rename(l.base)
	return p
}

func (c *Cutter) newTurn(t *thread, start time.Duration) *turn {
	var made *turn
	if last := len(c.spare) - 1; last >= 0 {
		made = c.spare[last]
		c.spare = c.spare[:last]
		c.spareCalls -= cap(made.Calls) + 1
	} else {
		made = new(turn)
	}
	*made = turn{thread: t, pattern: t.pattern, works: made.works[:0], Frame: Frame{Calls: made.Calls[:0]}}
	made.TID = t.id.TID
	made.Start = start
	made.SyncCost = record.NotMeasured
	made.WaitCPU = record.NotMeasured
	return made
}

// keepCall lists a call in its frame, as long as all before it are listed and there is room.
func (c *Cutter) keepCall(t *turn, call *calls.Call) {
	if t.Omitted > 0 || len(t.Calls) == maxTurnCalls || c.keptCalls >= maxKeptCalls {
		t.Omitted++
		return
	}
	t.Calls = append(t.Calls, *call)
	c.keptCalls++
}

// discard gives up turns, and keeps some for their memory.
func (c *Cutter) discard(turns ...*turn) {
	for _, t := range turns {
		if t == nil {
			continue
		}
		c.keptCalls -= len(t.Calls)
		if c.spareCalls < maxSpareCalls {
			clear(t.works)
			c.spare = append(c.spare, t)
			c.spareCalls += cap(t.Calls) + 1
		}
	}
}
