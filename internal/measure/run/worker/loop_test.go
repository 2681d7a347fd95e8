package worker

import (
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

func TestOnlyAFrameThatWaitedPastItsDueTimeIsStarved(t *testing.T) {
	rings, err := createRings(Plan{})
	if err != nil {
		t.Fatal(err)
	}
	parent := &Process{rings: rings}
	l := newLoop(Plan{Pipeline: pipeline.Config{Period: time.Millisecond}, Frames: 3, Budget: time.Hour}, rings)
	defer func() { _ = parent.detach() }()
	for _, c := range []struct {
		feedAfter, dueIn time.Duration
		want             record.Flags
	}{
		{0, -time.Second, 0},
		{200 * time.Millisecond, 0, record.Starved},
		{10 * time.Millisecond, time.Hour, 0},
	} {
		fed := make(chan bool, 1)
		feed := func() { fed <- parent.Feed(pipeline.Input{Start: 7, Events: make([]pipeline.Event, 3)}) }
		due := mono.Now() + c.dueIn
		if c.feedAfter == 0 {
			feed()
		} else {
			time.AfterFunc(c.feedAfter, feed)
		}
		in, err := l.Next()
		if !<-fed || err != nil || in.Start != 7 || len(in.Events) != 3 {
			t.Fatalf("got %+v, %v", in, err)
		}
		_ = l.publish(&pipeline.Frame{Host: pipeline.HostTimes{Due: due, Start: due, Done: due}})
		if got := parent.Samples(make([]Sample, 2)); len(got) != 1 || got[0].Frame.Flags != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
