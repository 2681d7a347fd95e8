package worker

import (
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

const ms = time.Millisecond

// A rig is a stream's loop with no pipeline, whose frames fall due when the test says.
type rig struct {
	t      *testing.T
	parent *Process
	loop   *streamLoop
	zero   time.Duration
}

func newRig(t *testing.T) *rig {
	plan := Plan{Pipeline: pipeline.Config{Period: ms}, Frames: 1 << 40, Budget: time.Hour, Stream: true}
	rings, err := createRings(plan)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rings.detach() })
	return &rig{t: t, parent: &Process{rings: rings}, loop: newStreamLoop(newLoop(plan, rings)), zero: mono.Now()}
}

// feed gives the events of the camera's period with this number.
func (r *rig) feed(kind PieceKind, period int64, events int, arrival, age time.Duration) {
	r.parent.FeedPiece(Piece{
		Input:  pipeline.Input{Start: 1000 * period, Events: make([]pipeline.Event, events)},
		Timing: Timing{Kind: kind, Arrival: r.zero + arrival, Age: age},
	})
}

// serve runs frames from 1 ms on, to the stream's end, and returns their events and their samples.
func (r *rig) serve() (events []int, frames []record.Frame) {
	for due := r.zero + ms; ; due += ms {
		in, err := r.loop.Next()
		if errors.Is(err, io.EOF) {
			return events, frames
		}
		events = append(events, len(r.loop.TopUp(in, due).Events))
		_ = r.loop.publish(&pipeline.Frame{Host: pipeline.HostTimes{Due: due, Start: due, Done: due}})
		frames = append(frames, r.parent.Samples(make([]Sample, 1))[0].Frame)
	}
}

func TestALiveFrameHoldsWhatHadArrivedWhenItFellDue(t *testing.T) {
	r := newRig(t)
	r.feed(Live, 0, 1, 0, record.NotMeasured)
	for period := range int64(4) {
		r.feed(Live, 1+period, 10, 3500*time.Microsecond, time.Duration(4-period)*ms)
	}
	r.feed(Live, 5, 100_000, 5*ms, 30*ms)
	r.feed(Live, 6, 100_000, 5*ms, ms)
	r.feed(End, 0, 0, 5*ms, 0)
	events, frames := r.serve()
	if want := []int{1, 0, 0, 40, 100_000, 100_000}; !slices.Equal(events, want) {
		t.Fatalf("got %v, want %v", events, want)
	}
	const live, aged = record.Live, record.Live | record.Aged
	for i, want := range []record.Flags{live, live, live, aged, aged | record.LateInput, aged} {
		if frames[i].Flags != want {
			t.Errorf("frame %d has the flags %b, want %b", i, frames[i].Flags, want)
		}
	}
	if frames[3].InputAge != 4*ms {
		t.Errorf("the lump's age is %v", frames[3].InputAge)
	}
}

func TestWhatCameBeforeTheFirstFrameIsServedAtTwiceItsSpeed(t *testing.T) {
	r := newRig(t)
	for period := range int64(6) {
		r.feed(Live, period, 10, time.Duration(period)*ms-time.Second, ms)
	}
	r.feed(End, 0, 0, 0, 0)
	events, frames := r.serve()
	last := frames[len(frames)-1]
	if !slices.Equal(events, []int{20, 20, 20}) || last.Flags != record.Live|record.Aged || last.InputAge != ms {
		t.Errorf("got %v, and %+v", events, frames)
	}
	if got, want := r.loop.catchUp, (CatchUp{Frames: 3, Wait: time.Second + ms}); got != want {
		t.Errorf("it tells of %+v, want %+v", got, want)
	}
}

func TestARecordingsFramesGoByItsOwnTimes(t *testing.T) {
	r := newRig(t)
	r.feed(Live, 0, 1, 0, record.NotMeasured) // It seemed live at first.
	for _, period := range []int64{1, 1, 4, 5} {
		r.feed(Recorded, period, 10, 0, record.NotMeasured)
	}
	r.feed(End, 0, 0, 0, 0)
	if events, _ := r.serve(); !slices.Equal(events, []int{1, 20, 0, 0, 10, 10}) {
		t.Errorf("got %v", events)
	}
}

func TestEventsThatWaitLongWithinJetlagAreLateByItsDoing(t *testing.T) {
	r := newRig(t)
	r.feed(Live, 0, 1, 0, record.NotMeasured)
	r.feed(Live, 1, 1, 51*ms, ms)
	r.feed(Live, 2, 1, 10*ms, ms) // It has been behind that one since it arrived.
	r.feed(End, 0, 0, 0, 0)
	_, frames := r.serve()
	last := frames[len(frames)-1]
	if !last.Has(record.LateInput) || !last.Has(record.Starved) || last.InputAge != 41*ms {
		t.Errorf("got %+v", last)
	}
}
