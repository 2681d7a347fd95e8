package worker

import (
	"cmp"
	"context"
	"io"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

// A Piece is events of a stream that arrived together, and lie within one period of the camera's clock.
// Its Start is that period's. The loop makes frames of pieces.
type Piece struct {
	pipeline.Input
	Timing
}

// Timing says when a piece is to be served.
type Timing struct {
	Kind    PieceKind
	Arrival time.Duration // on the monotonic clock
	Age     time.Duration // of its first event on arrival; negative if that is not known
	Lump    time.Duration // for how long the source had been gathering events
	Waited  time.Duration // how long the stream's reader had been waiting for it
}

// PieceKind says what a piece is.
type PieceKind int

// The kinds of piece.
const (
	Recorded PieceKind = iota // it goes into the frame of its own period
	Live                      // it goes into the first frame that is due after its arrival
	End                       // it has no events, and none follow
)

const (
	// catchUpSpeed is how many periods' events a frame takes of those that gathered while the loop started.
	catchUpSpeed = 2
	// Catching up may take so many times as long as the start did, or else at least so long.
	// What waits after that is late.
	catchUpAllowance = 10
	leastCatchUp     = 10 * time.Second
)

// CatchUp tells of the first frames of a live stream, whose events came while the loop started.
type CatchUp struct {
	Frames int64
	Wait   time.Duration // the longest from an arrival until its frame was due
}

// streamLoop is a loop whose input is pieces.
type streamLoop struct {
	*loop
	window time.Duration

	head     header // the next piece, whose events are still in their ring
	hasHead  bool
	taken    int64 // pieces with events, so far
	start    int64 // of the latest frame
	ended    bool
	recorded bool // once a stream is, it stays so

	catchUp      CatchUp
	catchUpUntil time.Duration // zero once the loop has caught up
	wasFull      bool          // whether the latest frame left pieces for lack of room

	// These are of the present frame.
	first     int64
	flags     record.Flags
	age, lump time.Duration
}

func newStreamLoop(l *loop) *streamLoop {
	return &streamLoop{loop: l, window: cmp.Or(l.plan.Pipeline.Period, time.Millisecond)}
}

func (l *streamLoop) run(ctx context.Context, ending *Ending) error {
	err := l.Run(ctx, l, l.publish)
	l.describe(ending)
	ending.InputEnded = l.ended
	ending.CatchUp = l.catchUp
	return err
}

// Next gives a recording's whole frame. A live frame is empty until it is due.
func (l *streamLoop) Next() (pipeline.Input, error) {
	l.fedAt = 0
	l.first = l.taken
	l.flags = 0
	l.age = 0
	l.lump = 0
	if l.ended || l.over() {
		return pipeline.Input{}, io.EOF
	}
	// The schedule begins with the first event. Back to back, each frame is due once it has any.
	hasSchedule := l.served > 0 && l.plan.Pipeline.Period > 0
	if !hasSchedule && !l.awaitPiece() {
		return pipeline.Input{}, io.EOF
	}
	switch {
	case l.recorded:
		l.start += l.window.Microseconds()
		return l.recordedFrame()
	case l.peek() && l.head.Kind == Recorded:
		l.recorded = true
		l.start = l.head.start
		return l.recordedFrame()
	case l.served == 0 && l.head.Kind == End:
		l.ended = true
		return pipeline.Input{}, io.EOF
	case l.served == 0:
		now := mono.Now()
		l.catchUpUntil = now + max(catchUpAllowance*(now-l.head.Arrival), leastCatchUp)
	}
	l.fedAt = 0 // A live frame is never behind its input.
	l.flags = record.Live
	return pipeline.Input{Start: l.start, Events: l.buffer[:0]}, nil
}

// recordedFrame waits until a later piece shows that the frame is whole.
func (l *streamLoop) recordedFrame() (pipeline.Input, error) {
	in := pipeline.Input{Start: l.start, Events: l.buffer[:0]}
	for l.awaitPiece() {
		l.ended = l.head.Kind == End
		if l.ended || l.head.start > l.start {
			return in, nil
		}
		l.take(&in)
	}
	return pipeline.Input{}, io.EOF
}

// TopUp fills a live frame with the pieces that had arrived when it fell due. Those that do not fit wait for the next.
func (l *streamLoop) TopUp(in pipeline.Input, due time.Duration) pipeline.Input {
	if l.recorded {
		return in
	}
	catchingUp := due < l.catchUpUntil
	var latest Timing
	for l.hasArrived(due) && in.CanJoin(l.head.start, l.head.count) {
		// A lump stays whole, so that its frame is like those that follow.
		sameLump := l.head.Age >= 0 && l.head.Arrival == latest.Arrival
		isBeyond := len(in.Events) > 0 && l.head.start >= in.Start+catchUpSpeed*l.window.Microseconds()
		if catchingUp && isBeyond && !sameLump {
			break
		}
		latest = l.head.Timing
		l.noteAge(due, catchingUp)
		l.take(&in)
	}
	hasLeftSome := l.hasArrived(due)
	l.wasFull = hasLeftSome && !in.CanJoin(l.head.start, l.head.count)
	if !hasLeftSome && due-latest.Arrival < record.StallAge(l.window) {
		l.catchUpUntil = 0
	}
	l.ended = l.hasHead && l.head.Kind == End && l.head.Arrival <= due
	l.start = in.Start
	return in
}

// noteAge takes the age of the next piece into the frame's.
func (l *streamLoop) noteAge(due time.Duration, catchingUp bool) {
	age := l.head.Age
	// Waiting for the next frame to be due is normal. Any longer wait is jetlag's doing.
	switch heldUp := due - l.head.Arrival - l.window; {
	case heldUp <= l.window:
	case catchingUp:
		l.catchUp = CatchUp{Frames: l.served + 1, Wait: max(l.catchUp.Wait, due-l.head.Arrival)}
	default:
		isLong := heldUp > record.StallAge(l.window)
		if isLong || !l.wasFull {
			l.flags |= record.Starved
		}
		if isLong {
			age = max(age, 0) + heldUp
		}
	}
	if age < 0 {
		return
	}
	l.flags |= record.Aged
	l.age = max(l.age, age)
	l.lump = max(l.lump, l.head.Lump)
	if age > record.StallAge(l.window) {
		l.flags |= record.LateInput
	}
}

func (l *streamLoop) hasArrived(due time.Duration) bool {
	return l.peek() && l.head.Kind == Live && l.head.Arrival <= due
}

// peek reports whether there is a next piece.
func (l *streamLoop) peek() bool {
	if !l.hasHead {
		var next [1]header
		l.hasHead = len(l.headers.Read(next[:])) == 1
		l.head = next[0]
	}
	return l.hasHead
}

// awaitPiece reports whether there is a next piece before the run is over.
func (l *streamLoop) awaitPiece() bool {
	for !l.over() {
		if l.peek() {
			return true
		}
		l.awaitInput()
	}
	l.starvedAtEnd = !l.peek()
	return false
}

func (l *streamLoop) take(in *pipeline.Input) {
	list := l.events.Read(l.buffer[len(in.Events):][:l.head.count])
	in.Join(pipeline.Input{Start: l.head.start, Events: list, Excess: l.head.excess})
	l.hasHead = false
	if len(list) > 0 {
		l.taken++
	}
}

func (l *streamLoop) publish(f *pipeline.Frame) error {
	s := l.judge(f)
	if !f.Warmup {
		l.label(&s.Frame)
		s.FirstPiece = l.first
		s.EndPiece = l.taken
	}
	l.handOver(&s, f)
	return nil
}

func (l *streamLoop) label(f *record.Frame) {
	// If the reader was itself waiting for the piece that completed a recording's frame, the source was the slow one.
	if l.recorded && f.Has(record.Starved) && l.head.Waited > f.Wake/2 {
		f.Flags = f.Flags&^record.Starved | record.LateInput
	}
	// Catching up gives a frame more than its share.
	if !l.recorded && f.Has(record.Miss) && f.Due < l.catchUpUntil {
		f.Flags |= record.Starved
	}
	f.Flags |= l.flags
	f.InputAge = l.age
	f.InputLump = l.lump
}
