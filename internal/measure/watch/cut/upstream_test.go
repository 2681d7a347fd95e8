package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/cut"
)

func TestPipelinesThatHandFramesOnAreHeldToTheBudgetTogether(t *testing.T) {
	for name, pick := range map[string]func(i int) (worker int, takes bool){
		"to a pool":         func(i int) (int, bool) { return i % 2, true },
		"every other frame": func(i int) (int, bool) { return 0, i%2 == 0 },
	} {
		for _, budget := range []time.Duration{work * 3 / 2, 3 * work} {
			r := newRobot(1)
			first := r.thread(epoch)
			workers := []*simThread{r.thread(epoch), r.thread(epoch)}
			var want int64
			for i := range frames {
				start := first.sleepUntil(slot(i))
				first.infer(work)
				if number, takes := pick(i); takes {
					worker := workers[number]
					worker.take(first.id.TID, first.now)
					worker.model(2, work)
					worker.sync()
					if worker.now-start > budget {
						want++
					}
				}
			}
			var got int64
			for _, p := range watch(cut.Options{Budget: budget}, r).Pipelines() {
				got += p.Upstream.Overruns
			}
			if got > want || got < want-3 {
				t.Errorf("%s, %v: %d overruns, want %d", name, budget, got, want)
			}
		}
	}
}
