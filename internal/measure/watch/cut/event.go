package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// An event is a call, with what its process's streams say of it.
type event struct {
	calls.Call
	// work is the call's own. For a block, it is the work that the thread had queued last.
	work  *work
	proof *proof // of a wait
	// reached is the last work that a wait for a stream or an event was for, whoever covered it first.
	reached *work
	// claims says that this wait is the claim of some work.
	claims bool
	// helped says that a block was ended by a thread that does this one's copies, or waits for its work.
	helped bool
	// afterFellow says that a wait for a lock ended just after a thread that waits for the same things had woken.
	afterFellow bool
}

// key tells one sort of work from another. Sizes and streams are left out, since they may change from frame to frame.
func (e *event) key() uint64 {
	key := uint64(e.Kind)<<16 | uint64(e.Flags&(calls.ToDevice|calls.ToHost))
	if e.isLaunch() {
		key = mix(key, e.Object)
	}
	return key
}

func mix(a, b uint64) uint64 { return (a^b)*0x9e3779b97f4a7c15 + a>>32 }

func (e *event) isLaunch() bool { return e.Kind <= calls.GraphLaunch }

// hasResult reports whether anything could be waiting for what a submission does.
// A memset or an upload at the end of a frame prepares the next.
func (e *event) hasResult() bool { return e.Kind != calls.Memset && !e.Has(calls.ToDevice) }

// isRealWait reports whether the call waited for the GPU. A query that proved nothing only checked a handle.
func (e *event) isRealWait() bool {
	return e.Waits() && (e.Kind != calls.Query || len(e.proof.works) > 0 || e.proof.foreign || e.Took() > shortestWait)
}

// isWaitFor reports whether the call waited for work that its own thread had queued before, even if that had a cover.
func (e *event) isWaitFor(w *work) bool {
	switch {
	case e.proof == nil:
		return false
	case e.Kind == calls.SyncDevice:
		return sameContext(w.stream.context, e.Context)
	}
	isReached := e.reached != nil && e.reached.stream == w.stream && e.reached.place >= w.place
	return isReached || w.proofs[byCover] == e.proof
}

// handsOver reports whether the call marks the end of some work, for another call to wait for.
func (e *event) handsOver() bool {
	return e.Ran() && (e.Kind == calls.RecordEvent || e.Kind == calls.HostFunc)
}

// shortestWait is more than a call takes that has nothing to wait for.
const shortestWait = 50 * time.Microsecond

// blocked reports whether the thread really waited in a block.
func (e *event) blocked() bool { return e.Kind == calls.Block && !e.Has(calls.Immediate) }

// waitsForGPU reports whether the block at i seems a way of waiting for the thread's own GPU work:
// it surely is, or it ended just as another thread learnt that the work had.
func waitsForGPU(events []event, i int) bool {
	const handOver = 500 * time.Microsecond
	e := &events[i]
	cover := e.coverWithin()
	return surelyWaitsForGPU(events, i) || cover != nil && (e.End-cover.end).Abs() < handOver
}

// surelyWaitsForGPU reports whether the block at i is a pause between two polls, or was ended by the thread that
// learnt that this one's work had.
func surelyWaitsForGPU(events []event, i int) bool {
	const longestPause = 5 * time.Millisecond
	e := &events[i]
	if e.On == record.BlockedSleep {
		polled := i > 0 && events[i-1].Has(calls.NotReady)
		return polled && e.Took() < longestPause && (i+1 == len(events) || events[i+1].Kind == calls.Query)
	}
	cover := e.coverWithin()
	return e.helped || cover != nil && e.Waker == cover.thread.id.TID
}

// coverWithin returns another thread's cover of the work that was pending when a block began, or nil.
func (e *event) coverWithin() *proof {
	if e.Kind != calls.Block || e.On == record.BlockedSleep || e.work == nil {
		return nil
	}
	cover := e.work.proofs[byCover]
	if cover == nil || cover.thread == e.work.thread || cover.end <= e.Start || e.work.inPassing {
		return nil
	}
	return cover
}

// unseenSleep returns a block for the time before a call in which its thread slept where no wrapper saw it.
// The thread's CPU time is taken to come after the sleep.
func unseenSleep(c *calls.Call, since time.Duration) (block event, ok bool) {
	const shortest = 300 * time.Microsecond
	gap := c.Start - c.Held - since
	asleep := gap - c.CPUBefore
	if since == 0 || c.CPUBefore < 0 || c.Preempted || asleep < max(shortest, gap/4) {
		return block, false
	}
	block.Call = calls.Call{
		Thread: c.Thread, Kind: calls.Block, On: record.BlockedUnknown, API: "unseen wait",
		Start: since, End: since + asleep, CPU: record.NotMeasured, Device: record.NotMeasured,
	}
	if c.Faulted {
		block.On = record.BlockedDisk
		block.API = "page fault"
	}
	return block, true
}
