package watch

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
)

// A loop that has only just begun may make 300,000 calls a second, which fill a ring in 55 ms.
func TestTheRingsAreReadOftenAfterTheFirstFrame(t *testing.T) {
	w := Watcher{}
	w.takeFrame(&cut.Frame{Pipeline: new(cut.Pipeline)})
	if w.pause(false) > 25*time.Millisecond {
		t.Errorf("it pauses for %v", w.pause(false))
	}
	w.changedAt -= 2 * time.Minute
	if w.pause(false) <= 25*time.Millisecond {
		t.Error("a steady program is read as often as a new one")
	}
}

// script is a program that has made all its calls, and has exited.
type script struct{ calls []calls.Call }

func (s *script) Drain(deliver func(*calls.Call)) time.Duration {
	for i := range s.calls {
		deliver(&s.calls[i])
	}
	s.calls = nil
	return mono.Now()
}

func (*script) Dropped() int64              { return 0 }
func (*script) SampleDevice(bool)           {}
func (*script) Stop()                       {}
func (*script) Notes() []string             { return nil }
func (*script) Doubts() []record.Doubt      { return nil }
func (*script) Start() error                { return nil }
func (*script) Members() proctree.Members   { return proctree.Members{} }
func (*script) PID() int                    { return 1 }
func (*script) Ended() bool                 { return true }
func (*script) Interrupted() bool           { return false }
func (*script) Ending() record.Program      { return record.Program{ExitCode: new(0)} }
func (*script) Describe(m *record.Manifest) { m.Input.Name = "script" }

func TestAnySourceOfCallsIsRecorded(t *testing.T) {
	const ms = time.Millisecond
	thread := &calls.Thread{Process: &calls.Process{PID: 1, Name: "robot"}, TID: 1}
	source := new(script)
	start := mono.Now() - time.Second
	for i, length := range []time.Duration{2 * ms, 9 * ms, 3 * ms} {
		at := start + time.Duration(i)*20*ms
		source.calls = append(source.calls,
			calls.Call{Thread: thread, Kind: calls.RangeBegin, Name: "frame", Start: at, End: at},
			calls.Call{Thread: thread, Kind: calls.RangeEnd, Start: at + length, End: at + length})
	}
	rule, _ := cut.ParseRule("nvtx:frame")
	w := New(Options{Options: recorder.Options{Resolution: time.Microsecond}, Rule: rule, Budget: 5 * ms}, source)
	var got []string
	err := w.Record(t.Context(), nil, recorder.Output{Write: func(b *record.Batch) error {
		if b.Frames != nil {
			for f := range b.Frames.All() {
				got = append(got, fmt.Sprint(f.Work, " ", f.Has(record.Miss)))
			}
		}
		if b.End != nil {
			got = append(got, b.Manifest.Input.Name)
		}
		return nil
	}})
	if want := []string{"2ms false", "9ms true", "3ms false", "script"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

// overflowing is a program that goes on, with a frame for each drain. The next drain finds what its ring has lost.
type overflowing struct {
	script
	thread      *calls.Thread
	lost, found int64
}

func (s *overflowing) Drain(deliver func(*calls.Call)) time.Duration {
	s.found = s.lost
	now := mono.Now()
	deliver(&calls.Call{Thread: s.thread, Kind: calls.RangeBegin, Name: "frame", Start: now, End: now})
	deliver(&calls.Call{Thread: s.thread, Kind: calls.RangeEnd, Start: now + 1, End: now + 1})
	return mono.Now()
}

func (s *overflowing) Dropped() int64 { return s.found }
func (*overflowing) Ended() bool      { return false }

func TestCallsThatAreLostBetweenRoundsAreNoRoundsLoss(t *testing.T) {
	source := &overflowing{thread: &calls.Thread{Process: &calls.Process{PID: 1, Name: "robot"}, TID: 1}}
	rule, _ := cut.ParseRule("nvtx:frame")
	w := New(Options{Options: recorder.Options{Resolution: time.Microsecond}, Rule: rule, For: time.Second}, source)
	// The program loses 1,000 calls before each round, and seven within it.
	for round := range 2 {
		source.lost += 1000
		var dropped int64
		err := w.Round(t.Context(), nil, recorder.Output{Write: func(b *record.Batch) error {
			if b.Kind == record.KindManifest {
				source.lost += 7
			}
			if b.End != nil {
				dropped = b.Tally.Dropped
			}
			return nil
		}})
		if err != nil || dropped != 7 {
			t.Errorf("round %d lost %d calls: %v", round, dropped, err)
		}
	}
}
