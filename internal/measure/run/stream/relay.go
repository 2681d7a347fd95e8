package stream

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/internal/sys/mono"
)

// mostNotes keeps a clock that steps all the time from filling the run file.
const mostNotes = 20

// A Relay takes a stream's events to the loop. One goroutine runs it, and another may ask how it stands.
type Relay struct {
	stream *Stream
	cutter cutter
	offer  func(worker.Piece) bool
	first  time.Duration // the first arrival

	begunAt atomic.Int64 // when the loop's first frame was due
	dropped atomic.Int64

	mu     sync.Mutex
	notes  []string
	noted  int
	ending *ending
}

// NewRelay returns the stream's relay. Offer passes a piece on, if there is room for it.
func (s *Stream) NewRelay(offer func(worker.Piece) bool) *Relay {
	r := &Relay{stream: s, offer: offer}
	r.cutter = cutter{kind: s.kind, window: s.window.Microseconds(), note: r.note}
	return r
}

// Run relays until the stream or the context ends.
func (r *Relay) Run(ctx context.Context) {
	heard := r.listen(ctx)
	for ctx.Err() == nil {
		var d *delivery
		if len(heard) > 0 {
			d = heard[0]
			heard[0] = nil // Its events must not outlive it.
			heard = heard[1:]
		} else {
			select {
			case d = <-r.stream.queue:
			case <-ctx.Done():
				return
			}
		}
		if d.end != nil {
			r.end(ctx, d)
			return
		}
		r.relay(ctx, d)
	}
}

// listen settles the kind of source, and returns the deliveries that this took.
func (r *Relay) listen(ctx context.Context) (heard []*delivery) {
	c := &r.cutter
	if c.kind == Live || c.kind == Recorded {
		c.settledAt = longestSpan // The user's word stands.
		return nil
	}
	var l listener
	defer func() { c.settledAt = l.latest }()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for c.kind = Auto; c.kind == Auto && ctx.Err() == nil; {
		select {
		case d := <-r.stream.queue:
			heard = append(heard, d)
			if c.kind = l.kindAt(d.arrival, d.waited); c.kind != Auto {
				break
			}
			l.add(d)
			if d.end != nil {
				c.kind = l.kindAtEnd()
			} else if len(heard) == queuedDeliveries {
				c.kind = l.kindWhenFull()
			}
		case <-ticker.C:
			switch {
			case len(r.stream.queue) > 0:
			case r.stream.isFullerThan(1):
				c.kind = l.kindWhenFull()
			default:
				now := mono.Now()
				c.kind = l.kindAt(now, r.stream.intake.waitingAt(now))
			}
		}
	}
	return heard
}

func (r *Relay) relay(ctx context.Context, d *delivery) {
	if r.first == 0 {
		r.first = d.arrival
	}
	// What jetlag held back while it started is no fault of the source's.
	if d.heldBack && (r.isStarting() || r.cutter.isBeforeResuming()) {
		r.cutter.resumedAt = d.arrival
	}
	for _, piece := range r.cutter.cut(d) {
		r.pass(ctx, piece)
	}
	r.stream.queued.Add(-int64(len(d.events)))
}

// pass waits for room. A camera cannot wait, so its piece is dropped before the queue behind it fills.
func (r *Relay) pass(ctx context.Context, piece worker.Piece) {
	for !r.offer(piece) && ctx.Err() == nil {
		if piece.Kind == worker.Live && r.stream.isFullerThan(0.5) && !r.isStarting() {
			r.dropped.Add(int64(len(piece.Events) + piece.Excess))
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// isStarting reports whether the loop may still be catching up with what came before its first frame.
func (r *Relay) isStarting() bool {
	begunAt := time.Duration(r.begunAt.Load())
	return begunAt == 0 || mono.Now()-begunAt < begunAt-r.first
}

func (r *Relay) end(ctx context.Context, d *delivery) {
	end := *d.end
	if end.fault == nil && !r.cutter.begun {
		end.fault = fmt.Errorf("%s ended before its first event", r.stream.Name)
	}
	for _, warning := range end.warnings {
		r.note(warning)
	}
	r.mu.Lock()
	r.ending = &end
	r.mu.Unlock()
	r.pass(ctx, worker.Piece{Timing: worker.Timing{Kind: worker.End, Arrival: d.arrival, Waited: d.waited}})
}

func (r *Relay) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noted++
	if r.noted <= mostNotes {
		r.notes = append(r.notes, text)
	}
	if r.noted == mostNotes+1 {
		r.notes = append(r.notes, "further notes about the stream are left out")
	}
}

// Begun says when the loop's first frame was due.
func (r *Relay) Begun(due time.Duration) { r.begunAt.Store(int64(due)) }

// TakeDropped returns how many events have found no room since the last call.
func (r *Relay) TakeDropped() int64 { return r.dropped.Swap(0) }

// TakeNotes returns what has happened since the last call that the user should know.
func (r *Relay) TakeNotes() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	notes := r.notes
	r.notes = nil
	return notes
}

// UntoldWarnings is for a run that ends before its stream does, as a camera's runs do. Otherwise they are in the notes.
func (r *Relay) UntoldWarnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending != nil {
		return nil
	}
	_, skipped := r.stream.Progress()
	return skipped.Warnings()
}

// Ending says whether the stream has broken off within a record, or why it could not be read on.
func (r *Relay) Ending() (isCut bool, fault error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending == nil {
		return false, nil
	}
	return r.ending.isCut, r.ending.fault
}
