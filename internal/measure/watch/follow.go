package watch

import (
	"context"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/sys/mono"
)

// burst is a number of calls at once that may be the start of more than a ring holds.
const burst = 2500

// follow takes in calls until the program or the context ends, or until enough says so.
func (w *Watcher) follow(ctx context.Context, enough func() bool) {
	busy := true
	for !enough() && ctx.Err() == nil {
		pause := w.pause(busy)
		w.cutter.SleepCost = w.sleepCost.sleep(pause)
		if w.source.Ended() {
			w.drain()
			return
		}
		taken := w.drain()
		now := mono.Now()
		busy = taken > int(pause/(10*time.Microsecond))
		if taken > burst {
			w.changedAt = now
		}
		w.cutter.Tick(now)
		w.source.SampleDevice(w.sampling.isOpen(now))
		if w.current != nil {
			w.current.tick(now)
		}
	}
}

// pause says how long to leave the source alone. Waking up is most of what watching a steady program costs.
func (w *Watcher) pause(busy bool) time.Duration {
	steady := w.hasFrames && mono.Now()-w.changedAt > time.Minute
	switch {
	case busy:
		return 5 * time.Millisecond
	case steady && !w.sampling.inWindow():
		return 100 * time.Millisecond
	}
	return 25 * time.Millisecond // a ring lasts 40 ms at the most calls that a driver can take
}

func (w *Watcher) drain() (taken int) {
	w.source.Drain(func(c *calls.Call) {
		taken++
		if isOld := c.Kind <= calls.Query || c.Kind >= calls.RangeBegin && c.Kind <= calls.Mark || c.Kind == calls.Exit; !isOld ||
			c.Kind == calls.External || c.Has(calls.Unfinished) {
			return
		}
		if w.current != nil {
			w.current.count(c)
		}
		w.cutter.Add(c)
		switch c.Kind {
		case calls.Launch, calls.GraphLaunch:
			w.sampling.launched = true
		case calls.Exit:
			w.noteExit(c.Thread)
		}
	})
	return taken
}

func (w *Watcher) noteExit(thread *calls.Thread) {
	w.changedAt = mono.Now()
	for _, p := range w.cutter.Pipelines() {
		if p.TID == thread.TID {
			w.gone[p.ID] = mono.Now()
		}
	}
}

func (w *Watcher) takeFrame(f *cut.Frame) {
	id := f.Pipeline.ID
	delete(w.gone, id) // another thread may have taken it over
	w.rhythms[id] = w.rhythms[id].with(f.Start)
	if !w.hasFrames {
		w.hasFrames = true
		w.changedAt = mono.Now()
	}
	if w.current != nil {
		w.current.add(f)
	}
}
