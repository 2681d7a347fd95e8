package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// byKernel begins a frame at each launch of the rule's kernel.
type byKernel struct {
	backlog
	begun bool  // the first pending step begins a frame
	waits int64 // in the frame before
}

func (k *byKernel) add(c *calls.Call) {
	before := k.open.calls
	finished := k.push(c)
	switch begins := k.open.calls == 1 && (finished > 0 || before == 0) && k.words.chosen(k.open.seam.after); {
	case begins && c.Kind < calls.RangeBegin:
		k.finish(k.waitCount, k.open.dropped)
		k.begun = true
		if k.thread.how == "" {
			k.thread.how = "from each " + k.words.words(
				k.open.seam.after,
			) + " to the last wait before the next, or to the last call if there is none"
		}
	case k.full():
		k.forget()
	}
}

// finish ends the frame with the thread's wait of this number, or with all steps if it has no wait.
func (k *byKernel) finish(wait int64, dropped bool) {
	if steps := k.pending(); k.begun && len(steps) > 0 {
		k.waits = wait - steps[0].wait0
		n := len(steps)
		for k.waits > 0 && steps[n-1].wait0 >= wait {
			n--
		}
		total := sum(steps[:n])
		total.dropped = dropped || sum(steps).dropped
		k.thread.found(total.frame(total.start, total.end, k.take(n)))
	}
	k.discard(len(k.pending()))
	k.compact()
}

// tick does nothing: only the next launch shows that a frame has had its last wait.
func (k *byKernel) tick(time.Duration) {}

func (k *byKernel) forget() { k.giveUp(false) }

func (k *byKernel) giveUp(last bool) {
	k.seal()
	if k.begun {
		k.thread.abandon(k.pending()[0].start, last)
	}
	k.begun = false
	k.backlog.forget()
	k.thread.schedule.interrupt()
}

// close takes the last frame to have as many waits as the one before: later ones are the shutdown's.
func (k *byKernel) close() {
	k.seal()
	if !k.begun || k.waitCount < k.pending()[0].wait0+k.waits {
		k.giveUp(true)
		return
	}
	k.finish(k.pending()[0].wait0+k.waits, k.dropped || k.thread.lost)
}
