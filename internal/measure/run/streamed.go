package run

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"jetlag/internal/measure/run/stream"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline"
)

// The verifier keeps a stream's pieces until it has checked their frames. There is room for a whole frame
// of single events.
const (
	keptEvents = 1 << 22
	keptPieces = 2 * pipeline.MaxEvents
)

// streamed is the supply of a stream, which can be read only once.
type streamed struct {
	stream   *stream.Stream
	plan     worker.Plan
	window   time.Duration
	verifier *verifier
	worker   *worker.Process
	relay    *stream.Relay

	kept       chan *pipeline.Input
	keptEvents atomic.Int64
	skipped    atomic.Int64 // checks

	latest atomic.Pointer[worker.Piece] // that the loop was given, without its events
	served worker.Sample                // the latest
}

func newStreamed(o Options, plan worker.Plan, v *verifier) *streamed {
	s := &streamed{
		stream:   o.Input.stream,
		plan:     plan,
		window:   o.Window(),
		verifier: v,
		kept:     make(chan *pipeline.Input, keptPieces),
	}
	s.served.Start = -s.window.Microseconds()
	s.relay = s.stream.NewRelay(s.offer)
	return s
}

func (s *streamed) attach(w *worker.Process) { s.worker = w }

func (s *streamed) feed(ctx context.Context) error {
	s.relay.Run(ctx)
	return nil // A fault of the stream counts once the loop has reached it.
}

func (s *streamed) offer(piece worker.Piece) bool {
	if s.isKeeping(1) || !s.worker.FeedPiece(piece) {
		return false
	}
	if len(piece.Events) > 0 {
		s.keptEvents.Add(int64(len(piece.Events)))
		s.kept <- new(piece.Input)
	}
	s.latest.Store(&worker.Piece{Input: pipeline.Input{Start: piece.Start}, Timing: piece.Timing})
	return true
}

// isKeeping reports whether the pieces that are kept take this share of their room.
func (s *streamed) isKeeping(share float64) bool {
	return float64(s.keptEvents.Load()) >= share*keptEvents || float64(len(s.kept)) >= share*keptPieces
}

func (s *streamed) hasInput(int64) bool {
	latest := s.latest.Load()
	switch {
	case latest == nil:
		return false
	case latest.Kind == worker.Recorded:
		return latest.Start > s.served.Start+s.window.Microseconds() // Only a later piece completes a frame.
	}
	return latest.Kind == worker.End || s.plan.Pipeline.Period > 0 || latest.Start > s.served.Start
}

func (s *streamed) take(sample *worker.Sample, check bool) {
	f := &sample.Frame
	if s.served.EndPiece == 0 {
		s.relay.Begun(f.Due)
	}
	s.served = *sample
	f.Excess += s.relay.TakeDropped()
	c := claim{
		frame:      f.Index,
		digest:     sample.Digest,
		check:      check,
		firstPiece: sample.FirstPiece,
		endPiece:   sample.EndPiece,
		isLive:     f.Has(record.Live),
	}
	select {
	case s.verifier.claims <- c:
	default:
		if check {
			s.skipped.Add(1)
		}
	}
}

// verify makes each frame again of the very pieces that the loop took for it.
func (s *streamed) verify(ctx context.Context, reference *pipeline.Reference) error {
	r := replay{streamed: s, buffer: make([]pipeline.Event, 0, pipeline.MaxEvents)}
	var next int64
	for c := range s.verifier.claims {
		// Of frames whose samples were lost, only their number and all their events matter to those that follow.
		for ; next < c.frame && ctx.Err() == nil; next++ {
			reference.Skip(r.frame(c.firstPiece))
		}
		if ctx.Err() != nil {
			continue
		}
		next++
		in := r.frame(c.endPiece)
		// A camera cannot be held back, and leaving a check out is better than losing its events.
		isBehind := c.isLive && s.isKeeping(0.75) && len(s.verifier.claims) > 0
		if c.check && !isBehind {
			s.verifier.count(c.frame, reference.Digest(in) == c.digest)
			continue
		}
		if c.check {
			s.skipped.Add(1)
		}
		reference.Skip(in)
	}
	return nil
}

// A replay joins the pieces that were kept.
type replay struct {
	*streamed
	buffer []pipeline.Event
	head   *pipeline.Input
	taken  int64
}

// frame joins as many as fit of the pieces before this one.
func (r *replay) frame(endPiece int64) pipeline.Input {
	in := pipeline.Input{Events: r.buffer}
	for ; r.taken < endPiece; r.taken++ {
		if r.head == nil {
			r.head = <-r.kept
		}
		if !in.CanJoin(r.head.Start, len(r.head.Events)) {
			break
		}
		in.Join(*r.head)
		r.keptEvents.Add(-int64(len(r.head.Events)))
		r.head = nil
	}
	return in
}

func (s *streamed) notes() []string { return s.relay.TakeNotes() }

func (s *streamed) conclude(ending worker.Ending) (c conclusion) {
	if n := s.skipped.Load(); n > 0 {
		c.notes = append(c.notes, fmt.Sprintf(
			"the CPU could not keep up with the source, so the checks of %s frames were left out", termtext.Count(n)))
	}
	if first := ending.CatchUp; first.Wait > record.StallAge(s.window) {
		c.notes = append(c.notes, fmt.Sprintf(
			"the first %s frames caught up with events that came while jetlag started; "+
				"those had waited for up to %s, on top of input_age",
			termtext.Count(first.Frames), termtext.Span(record.Microseconds(first.Wait))))
	}
	c.notes = append(c.notes, s.relay.UntoldWarnings()...)
	decoded, skipped := s.stream.Progress()
	c.doubts = misreading(decoded, skipped, s.stream.Warnings)
	if !ending.InputEnded {
		return c
	}
	isCut, fault := s.relay.Ending()
	c.fault = fault
	doubt := record.Doubt{
		ID:   record.DoubtCutShort,
		Next: "Find out from the writer's own log why the stream ended.",
	}
	switch {
	case fault != nil:
		return c
	case s.plan.Frames != endless && ending.Served < s.plan.Frames:
		doubt.Text = fmt.Sprintf("the stream ended after %s of the %s frames that were planned",
			termtext.Count(ending.Served), termtext.Count(s.plan.Frames))
	case s.plan.Frames == endless && s.plan.CutOff > 0:
		doubt.Text = "the stream ended before --for ran out"
	case isCut:
		doubt.Text = "the stream broke off in the middle of a record"
	default:
		return c
	}
	c.doubts = append(c.doubts, doubt)
	return c
}

func (s *streamed) close() { s.stream.Close() }
