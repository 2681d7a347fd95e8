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
