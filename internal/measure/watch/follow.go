package watch

import (
	"context"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/chain"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// burst is a number of calls at once that may be the start of more than a ring holds.
const burst = 2500

// follow takes in calls until the program or the context ends, or until enough says so.
func (w *Watcher) follow(ctx context.Context, enough func() bool) {
	busy := true
	var room headroom
	defer room.release()
	drainedAt := mono.Now()
	for !enough() && ctx.Err() == nil {
		pause := w.pause(busy)
		mono.Sleep(ctx, mono.UntilBeat(pause))
		if w.source.Ended() {
			return
		}
		taken, horizon := w.drain()
		room.adjust(taken > burst/2 && time.Duration(taken)*floodGap > horizon-drainedAt, horizon)
		drainedAt = horizon
		w.cutter.Advance(horizon)
		w.follower.Advance(horizon)
		now := mono.Now()
		w.followedAt = now
		busy = taken > int(pause/(10*time.Microsecond))
		if taken > burst {
			w.changedAt = now
		}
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
	return 20 * time.Millisecond // a ring lasts 40 ms at the most calls that a driver can take
}

func (w *Watcher) drain() (taken int, horizon time.Duration) {
	horizon = w.source.Drain(func(c *calls.Call) {
		taken++
		if w.current != nil {
			w.current.count(c)
		}
		w.cutter.Add(c)
		w.follower.Add(c)
		switch c.Kind {
		case calls.Launch, calls.GraphLaunch:
			w.sampling.launched = true
		case calls.ProcessExit:
			w.changedAt = mono.Now()
		case calls.Birth:
			if c.Thread.TID == c.Thread.Process.PID {
				w.changedAt = mono.Now()
			}
		}
	})
	return taken, horizon
}

// close ends the cutting with the last calls, and returns when that was.
func (w *Watcher) close(latest time.Duration) (end time.Duration) {
	w.source.Stop()
	w.drain()
	end = min(latest, mono.Now())
	w.cutter.Close(end)
	w.follower.Close(end)
	return end
}

func (w *Watcher) takeFrame(f *cut.Frame) {
	if !w.hasFrames && !f.StartUp {
		w.hasFrames = true
		w.changedAt = mono.Now()
	}
	if w.current != nil {
		w.current.add(f)
	}
}

func (w *Watcher) takeMessage(c *chain.Chain, m *record.Message) {
	w.hasFrames = w.hasFrames || !m.Warmup
	if w.current != nil {
		w.current.addMessage(c, m)
	}
}
