package convert

import (
	"testing"

	"jetlag/internal/record"
	"jetlag/pipeline"
)

func TestInstantsBecomeSpans(t *testing.T) {
	got := Frame(&pipeline.Frame{
		Index: 7, Warmup: true, Events: 200, Excess: 3,
		Host:    pipeline.HostTimes{Due: 1000, Start: 1010, Staged: 1030, Submitted: 1070, Done: 1200},
		Stamped: true,
		Device:  pipeline.DeviceTimes{Span: 90, CopyIn: 11, Kernels: 60, CopyOut: 19, Running: 55},
	})
	want := record.Frame{
		Index: 7, Warmup: true, Events: 200, Excess: 3, Flags: record.Stamped,
		Due: 1000, Wake: 10, Work: 190, Split: true, Stage: 20, Submit: 40,
		Device: 90, CopyIn: 11, Kernels: 60, CopyOut: 19, Running: 55,
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFrameOfTheCPUIsNeitherSplitNorStamped(t *testing.T) {
	got := Frame(&pipeline.Frame{Host: pipeline.HostTimes{Due: 1000, Start: 1010, Done: 1200}})
	if got != (record.Frame{Due: 1000, Wake: 10, Work: 190}) {
		t.Errorf("got %+v", got)
	}
}

func TestOneStreamIsLeftOutOfAStrategy(t *testing.T) {
	for streams, stored := range map[int]int{0: 0, 1: 0, 2: 2} {
		got := Strategy(pipeline.Strategy{
			Memory: pipeline.Pinned, Submit: pipeline.SubmitStream, Wait: pipeline.WaitEvent, Sched: pipeline.Block,
			Streams: streams,
		})
		want := record.Strategy{Memory: "pinned", Submit: "stream", Wait: "event", Sched: "block", Streams: stored}
		if *got != want {
			t.Errorf("got %+v, want %+v", *got, want)
		}
	}
}
