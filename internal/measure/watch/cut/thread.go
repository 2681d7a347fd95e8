package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// maxTime is 18 years of uptime, and leaves room to add times up.
const maxTime = time.Duration(1 << 59)

// method is a way to cut one thread's calls, which reach it in order of time.
type method interface {
	add(*calls.Call)
	tick(now time.Duration)
	// forget gives up what is pending, as its times are in doubt.
	forget()
	close()
}

// thread checks a thread's calls on their way to its method, and delivers the frames.
type thread struct {
	cutter   *Cutter
	id       *calls.Thread
	method   method
	schedule schedule
	turns    turns
	pipeline *Pipeline
	how      string

	call             calls.Call
	last             time.Duration
	lost             bool // calls were lost since the last good one
	launched, waited bool
	uncut            int64
}

func newThread(c *Cutter, id *calls.Thread) *thread {
	t := &thread{cutter: c, id: id}
	t.schedule = schedule{thread: t, given: min(c.options.Period, maxTime>>10)}
	switch rule := c.options.Rule; {
	case rule.nvtx != "":
		t.method = &ranges{thread: t}
	case rule.kernel != "":
		t.method = &byKernel{backlog: backlog{thread: t}}
	default:
		t.method = &repeats{backlog: backlog{thread: t}}
	}
	return t
}

func (t *thread) add(call *calls.Call) {
	if call.Kind > calls.Exit || call.Start < 0 || call.End < call.Start || call.End > maxTime {
		t.lost = true
		t.uncut++
		return
	}
	if call.End < t.last { // either this call's time is wrong, or an earlier one's
		t.method.forget()
		t.schedule.interrupt()
		t.last, t.lost = call.Start, true
	}
	c := &t.call
	*c = *call
	c.Start = max(c.Start, t.last)
	if t.lost {
		c.Dropped = max(c.Dropped, 1)
	}
	t.last, t.lost = c.End, false

	switch {
	case launches(c):
		t.launched = true
		t.noteLaunch(c)
	case c.Waits():
		t.waited = true
	case (c.Kind == calls.RangeBegin || c.Kind == calls.Mark) && c.Name != "" && len(t.cutter.names) < maxNames:
		t.cutter.names[unnumbered(c.Name)] = struct{}{}
	}
	t.method.add(c)
}

// claim reports whether the thread has a pipeline, having tried to get one.
func (t *thread) claim(start time.Duration) bool {
	if t.pipeline == nil {
		if t.pipeline = t.cutter.pipelineFor(t.label(), start); t.pipeline == nil {
			return false
		}
		t.pipeline.taken = true
		t.pipeline.PID = t.id.Process.PID
		t.pipeline.TID = t.id.TID
		t.pipeline.Launched = t.turns.launched
	}
	t.pipeline.How = t.how
	return true
}

func (t *thread) found(f Frame) {
	if !t.claim(f.Start) {
		t.uncut += int64(len(f.Calls)) + f.Omitted
		return
	}
	f.Pipeline, f.Index = t.pipeline, t.pipeline.Frames
	t.pipeline.Frames++
	t.pipeline.end = f.End
	t.schedule.add(&f)
}

// abandon notes a frame that began at start and will not end. It is the last if the thread ends in it.
func (t *thread) abandon(start time.Duration, last bool) {
	if t.claim(start) {
		t.pipeline.Unfinished++
		if last {
			t.pipeline.OpenSince = start
		}
	}
}

func (t *thread) label() string {
	switch {
	case t.id.Name == "" || t.id.Name == t.id.Process.Name || t.id.TID == t.id.Process.PID:
		return t.id.Process.Name
	default:
		return t.id.Process.Name + "/" + t.id.Name
	}
}

func (t *thread) addLeftover(all map[string]Leftover) {
	name := t.label()
	if _, known := all[name]; !known && len(all) >= maxNames {
		name = "other threads"
	}
	l, known := all[name]
	if why := t.whyNoFrames(); !known || why == "" || l.Why != "" && t.uncut > l.Calls {
		l.Why = why
	}
	l.Name, l.Calls = name, l.Calls+t.uncut
	all[name] = l
}

func (t *thread) whyNoFrames() string {
	const advice = "; mark frames with NVTX, or use --frame"
	switch rule := t.cutter.options.Rule; {
	case t.pipeline != nil:
		return ""
	case t.how != "" && len(t.cutter.pipelines) == maxPipelines:
		return "there are too many pipelines"
	case rule != Rule{}:
		return "--frame " + rule.String() + " found no frame in it"
	case !t.launched:
		return "it launches nothing"
	case !t.waited:
		return "could not cut: it never waits for the GPU" + advice
	}
	return "could not cut: its calls do not repeat" + advice
}
