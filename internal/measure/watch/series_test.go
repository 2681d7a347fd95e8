package watch

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

func TestWithNoBudgetAFrameHangsWhenItFarOutlastsTheOthers(t *testing.T) {
	const second = time.Second
	for _, c := range []struct {
		usual, stuck time.Duration
		want         bool
	}{
		{usual: 4 * time.Millisecond, stuck: second, want: true},
		{usual: second, stuck: 2 * second},
		{usual: 4 * second, stuck: 6 * second, want: true},
		{stuck: 4 * second}, // It is the first, and may be loading.
		{stuck: 6 * second, want: true},
	} {
		pipeline := &cut.Pipeline{Process: new(calls.Process), StuckSince: time.Minute}
		s := &series{source: pipeline}
		if c.usual > 0 {
			s.take(&cut.Frame{Pipeline: pipeline, Start: second, End: second + c.usual}, 0)
		}
		if s.hasHung(time.Minute+c.stuck) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
