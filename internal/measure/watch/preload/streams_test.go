package preload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
)

func TestStreamsEventsAndContexts(t *testing.T) {
	var script string
	var want []string
	for line := range strings.Lines(`cuLaunchKernel 7 1 1 1 1 1 1 0 5 => 7 on 5 in 0
		cuLaunchKernel 7                                             => 7 on 1 in 1
		cuCtxSetCurrent 9; cuLaunchKernel_ptsz 7                     => 7 on 2 in 9
		cuCtxPushCurrent_v2 8; cuLaunchKernel 7                      => 7 on 1 in 8
		cuStreamCreateWithPriority &s 1 0                            => 0 on 42 in 8 non-blocking
		cuStreamCreate &s 0                                          => 0 on 42 in 8
		cuEventRecord 30 5                                           => 30 on 5 in 0
		cuEventRecordWithFlags_ptsz 30 0                             => 30 on 2 in 8
		cuStreamWaitEvent 6 30                                       => 30 on 6 in 0
		cuEventSynchronize 30                                        => 30 on 1 in 8
		cuEventQuery 30 result=600                                   => 30 on 1 in 8 of-event
		cuEventQuery 31 result=600                                   => 31 on 1 in 8 of-event
		cuStreamQuery 6                                              => 0 on 6 in 0
		cuStreamSynchronize_ptsz 0                                   => 0 on 2 in 8
		cuCtxSynchronize_v2 4                                        => 0 on 1 in 4
		cuCtxSynchronize                                             => 0 on 1 in 8
		cuGraphicsMapResources 1 0 6                                 => 0 on 6 in 0
		cuEGLStreamConsumerAcquireFrame 1 0 [ 6 ]                    => 0 on 6 in 0
		cuWaitExternalSemaphoresAsync 0 0 1 6                        => 0 on 6 in 0
		cuStreamWriteValue64_v2 6 device                             => 0 on 6 in 0
		cuMemPrefetchAsync device 8 0 6                              => 0 on 6 in 0
		cuMemPrefetchAsync_v2 device 8 0 0 6                         => 0 on 6 in 0`) {
		statement, call, _ := strings.Cut(line, "=>")
		script += statement + ";"
		want = append(want, strings.TrimSpace(call))
	}
	w := plainWatch(t)
	w.run(preloadtest.ProcAddress2, script)
	var got []string
	for _, c := range w.calls[:len(w.calls)-1] {
		line := fmt.Sprint(c.Object, " on ", c.Stream, " in ", c.Context)
		if c.Has(calls.NonBlocking) {
			line += " non-blocking"
		}
		if c.Has(calls.OfEvent) {
			line += " of-event"
		}
		got = append(got, line)
	}
	equal(t, got, want)
}

func TestPollsByTurnsDoNotFillTheRing(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, "repeat 20000 { cuEventQuery 1 result=600; cuEventQuery 2 result=600 }; cuEventQuery 1")
	equal(t, w.Dropped(), 0)
	last := w.calls[len(w.calls)-2]
	equal(t, last.Waits() && last.Object == 1, true)
}

func TestCallbacksRepeatTheirTickets(t *testing.T) {
	w := plainWatch(t)
	printed := w.run(preloadtest.Dlsym, `cuLaunchHostFunc 5 function 11; cuLaunchHostFunc_v2 5 function 12 1
		cuStreamAddCallback 6 callback 13; cuLaunchHostFunc 5 function 14 result=1`)
	equal(t, printed, "called 11\ncalled 12\ncalled 13 on 6 with 0\n")
	asked := w.ofKind(calls.HostFunc)
	called := w.ofKind(calls.Callback)
	equal(t, len(called), 3)
	for i, c := range called {
		if c.Object != asked[i].Object || c.Object == asked[i+1].Object || c.Thread == asked[i].Thread {
			t.Errorf("%+v answers %+v", c, asked[i])
		}
	}
}

func stampingWatch(t *testing.T) *watch {
	return newWatch(t, Options{Stamps: true}, preloadtest.Options{})
}

// stampedAfter returns what each stamp follows.
func (w *watch) stampedAfter() (summaries []string) {
	last := map[*calls.Thread]string{}
	for _, c := range w.all {
		if c.Kind == calls.Stamp {
			summaries = append(summaries, last[c.Thread])
		} else if c.IsDrivers() {
			last[c.Thread] = summary(&c)
		}
	}
	return summaries
}

const (
	layers  = "cuLaunchKernel kernel:a 1 1 1 1 1 1 0 5 times=3; "
	lastOne = "cuLaunchKernel kernel:z 1 1 1 1 1 1 0 5 gpu=3000 on=5; "
)

func TestFramesThatNobodyWaitsForAreAllStamped(t *testing.T) {
	for name, c := range map[string]struct{ frame, after string }{
		"two kernels":   {layers + lastOne + "sleep 300", "launch z"},
		"one kernel":    {layers + "sleep 300", "launch a"},
		"an event":      {layers + "cuEventRecord 1 5; sleep 300", "record"},
		"a new thread":  {"thread { " + layers + lastOne + "}; join", "launch z"},
		"always late":   {layers + "tick 0", "launch a"},
		"another waits": {layers + "cuStreamSynchronize 6; sleep 300", "launch a"},
	} {
		t.Run(name, func(t *testing.T) {
			w := stampingWatch(t)
			w.run(preloadtest.Dlsym, "repeat 20 { "+c.frame+" }")
			equal(t, w.stampedAfter(), slices.Repeat([]string{c.after}, 19))
		})
	}
}

func TestAFrameThatRepeatsItsLastCallsIsStampedAtItsEnd(t *testing.T) {
	w := stampingWatch(t)
	w.run(preloadtest.Dlsym, "repeat 10 { repeat 20 { "+layers+lastOne+"}; sleep 300 }")
	var launches, atEnds int
	for _, c := range w.all {
		if c.Kind == calls.Launch {
			launches++
		}
		if c.Kind == calls.Stamp && launches%80 == 0 {
			atEnds++
		}
	}
	equal(t, atEnds, 9)
}

func TestAWrongPredictionFades(t *testing.T) {
	w := stampingWatch(t)
	w.run(preloadtest.Dlsym, layers+"sleep 300; repeat 20 { "+layers+lastOne+"sleep 300 }")
	wrong := slices.DeleteFunc(w.stampedAfter(), func(after string) bool { return after == "launch z" })
	equal(t, len(wrong), 8)
}

func TestFramesThatAreWaitedForAreSampled(t *testing.T) {
	for _, wait := range []string{
		"cuStreamSynchronize 5", "cuEventRecord 1 5; cuStreamWaitEvent 6 1; cuStreamSynchronize 6",
	} {
		w := stampingWatch(t)
		w.run(preloadtest.Dlsym, "repeat 1000 { "+layers+wait+"; tick 0 }")
		// The frames take no time, so a stamp is much of one however fast the machine is.
		if stamps := len(w.ofKind(calls.Stamp)); stamps == 0 || stamps > 900 {
			t.Errorf("%d stamps before %s", stamps, wait)
		}
	}
}

func TestStampedTellsWhenTheGPUFinished(t *testing.T) {
	for _, ending := range []string{"exit 0", "cuCtxDestroy_v2; quit 0"} {
		w := stampingWatch(t)
		printed := w.run(preloadtest.Dlsym, "realtime; repeat 20 { "+layers+lastOne+
			"done 5; sleep 4000 }; cuStreamSynchronize 5; "+ending)
		stamps := w.ofKind(calls.Stamp)
		stamped := w.ofKind(calls.Stamped)
		equal(t, len(stamped), 19)
		for i, line := range strings.Fields(printed)[1:] {
			done, err := time.ParseDuration(line + "ns")
			must(t, err)
			// A stamp that was held up until after the work is passed when it is placed. No tie is wider than 200 µs.
			const slack = 100 * time.Microsecond
			at := stamped[i].At
			if stamped[i].Object != stamps[i].Object || at < done-slack || at > max(done, stamps[i].End)+slack {
				t.Errorf("the work of %+v ended at %v, but %+v", stamps[i], done, stamped[i])
			}
		}
	}
}

// The fake aborts if an event or a stream leaks, or is used after its context or during a capture.
func TestStampsAreSafe(t *testing.T) {
	w := stampingWatch(t)
	for _, script := range []string{
		"repeat 2000 { cuLaunchKernel; tick 0; cuDevicePrimaryCtxRelease_v2 }",
		"repeat 3000 { cuLaunchKernel; tick 0 }",
		"repeat 9 { cuLaunchKernel; tick 0 }; cuStreamBeginCapture_v2 5; cuLaunchKernel",
		"repeat 9 { cuLaunchKernel; tick 0 }; fork { cuLaunchKernel; tick 0 }; wait",
		`realtime; repeat 3 { thread { repeat 2000 { cuLaunchKernel; tick 0 } } }
			repeat 500 { cuStreamBeginCapture_v2 5; spin 5; cuStreamEndCapture 5; spin 5; cuCtxDestroy_v2; spin 50 }`,
	} {
		w.all = nil
		w.run(preloadtest.Dlsym, script)
		equal(t, len(w.ofKind(calls.Stamp)) > 0, true)
	}
	equal(t, w.Dropped(), 0)
}

func TestStampsNeedTheirOption(t *testing.T) {
	equal(t, plainWatch(t).run(preloadtest.Dlsym, "repeat 5 { cuLaunchKernel; sleep 300 }; extras"), "0\n")
}
